# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A lab that is up: build it, impair it, read its counters, remove it.

Starting a process is slow under emulation, so commands go in batches.
"""

import json
import os
import re
import subprocess
from collections.abc import Iterable
from typing import NamedTuple

import routed
import topology
from host import USER_DEVICE, Host, LabError, inside
from impairment import Impairment

DIRECTORY = "/run/lab"
STATE = f"{DIRECTORY}/state.json"
ENVIRONMENT = f"{DIRECTORY}/env"

DEFAULT_MTU = 4200
OFFLOADS = ["tx-udp-segmentation", "tx-gso-list", "tso", "gso"]


class Traffic(NamedTuple):
    packets: int
    octets: int


def total(parts: Iterable[Traffic]) -> Traffic:
    return Traffic(*map(sum, zip(*parts)))


class Link(NamedTuple):
    plane: int
    name: str


def run(namespace: str | None, *command: str, script: list[str] | None = None,
        check: bool = True) -> str:
    result = subprocess.run([*inside(namespace), *command], text=True, capture_output=True,
                            input="".join(f"{line}\n" for line in script or []))
    if check and result.returncode:
        complaint = result.stderr.strip()
        _, failed, number = complaint.rpartition("Command failed -:")
        if script and failed and number.isdecimal():
            complaint += f" ({script[int(number) - 1]})"
        raise LabError(f"'{' '.join(command)}' failed in "
                       f"{namespace or 'the initial namespace'}: {complaint}")
    return result.stdout


def ip(namespace: str | None, script: list[str], *options: str, check: bool = True) -> None:
    if not check:
        options += ("-force",)
    run(namespace, "ip", *options, "-batch", "-", script=script, check=check)


class Fabric:
    def __init__(self, drivers: list[str], paths: int, mtu: int = DEFAULT_MTU,
                 initial: bool = False, planes: int = 1, spray: bool = False,
                 layout: str = "bond", flat: bool = False) -> None:
        """Describe a lab with one host for each entry of drivers."""
        self.hosts = [Host(number, driver, initial, layout)
                      for number, driver in enumerate(drivers)]
        self.layout = layout
        self.paths = [f"p{number}" for number in range(paths)]
        self.switches = [topology.switch(plane) for plane in range(planes)]
        self.mtu = mtu
        self.spray = spray
        self.flat = flat
        self.impairments: dict[str, Impairment] = {}
        self.black_holes: set[str] = set()
        self.cuts: set[str] = set()
        self.generation = 0

    @staticmethod
    def load() -> "Fabric":
        try:
            with open(STATE) as file:
                state = json.load(file)
        except FileNotFoundError:
            raise LabError("no lab is up; start with 'tools/lab/lab up'") from None
        fabric = Fabric(state["drivers"], state["paths"], state["mtu"], state["initial"],
                        state["planes"], state["spray"], state["layout"], state["flat"])
        fabric.impairments = {target: Impairment(*fields)
                              for target, fields in state["impairments"].items()}
        fabric.black_holes = set(state["black_holes"])
        fabric.cuts = set(state["cuts"])
        fabric.generation = state["generation"]
        return fabric

    def save(self) -> None:
        os.makedirs(DIRECTORY, exist_ok=True)
        with open(STATE, "w") as file:
            json.dump({"drivers": [host.driver for host in self.hosts],
                       "paths": len(self.paths), "mtu": self.mtu,
                       "initial": self.hosts[0].initial, "planes": len(self.switches),
                       "impairments": self.impairments,
                       "black_holes": sorted(self.black_holes), "cuts": sorted(self.cuts),
                       "generation": self.generation, "spray": self.spray,
                       "layout": self.layout, "flat": self.flat}, file)

    def host(self, name: str) -> Host:
        for host in self.hosts:
            if host.name == name:
                return host
        raise LabError(f"no host '{name}'; the lab has h0 to {self.hosts[-1].name}")

    def namespaces(self) -> list[str]:
        return [host.name for host in self.hosts] + self.switches

    def detoured_hosts(self) -> list[Host]:
        return [host for host in self.hosts if not host.namespace]

    def up(self) -> None:
        """Build the lab, in place of any earlier one."""
        if self.detoured_hosts() and "METAROCE_GUEST" not in os.environ:
            raise LabError("hosts in the initial namespace change the machine's routing rules, "
                           "so they are built only in a guest of tools/vm/run")
        if self.detoured_hosts() and (len(self.switches) > 1 or self.layout != "bond"):
            raise LabError("a host in the initial namespace has only one plane, and no layout")
        if self.flat and (self.detoured_hosts() or self.layout != "bond" or self.spray):
            raise LabError("a flat lab has no layout, no spraying and no host in the initial "
                           "namespace")
        # Without the module, "rdma link add" would say only "Invalid argument".
        uses_siw = any(host.driver == "siw" for host in self.hosts)
        if uses_siw and not os.path.isdir("/sys/module/siw"):
            run(None, "modprobe", "siw")
        if os.path.exists(STATE):
            Fabric.load().down()
        for namespace in self.namespaces():
            if os.path.exists(f"/run/netns/{namespace}"):
                raise LabError(f"namespace {namespace} exists and is not the lab's")
        self.save()
        try:
            self.build_switches()
            self.build_hosts()
            if self.spray:
                self.start_spraying()
            self.write_environment()
        except LabError:
            self.down()
            raise

    def build_switches(self) -> None:
        # Loading it would otherwise add a bond0 to the initial namespace.
        if len(self.switches) > 1 and self.layout == "bond":
            run(None, "modprobe", "bonding", "max_bonds=0")
        ip(None, [f"netns add {switch}" for switch in self.switches] +
           [line for host in self.hosts
            for line in topology.links(host, self.mtu, len(self.switches))])
        rules = topology.switch_rules(self.hosts)
        for plane, switch in enumerate(self.switches):
            run(switch, "sysctl", "-qw", *topology.SWITCH_SYSCTLS)
            script = ["link set lo up"] + ([] if plane else ["link add control up type bridge"])
            for host in self.hosts:
                script += topology.switch_side(host, len(self.paths), self.mtu, plane)
            if self.flat:
                script += topology.bridging(self.hosts, self.mtu)
            ip(switch, script + rules)
            ip(switch, rules, "-6")

    def build_hosts(self) -> None:
        for host in self.hosts:
            if self.layout != "bond":
                # Or neighbour discovery, and a route's source, would have to wait for it.
                run(host.namespace, "sh", "-c", "for link in /proc/sys/net/ipv6/conf/*; do "
                    "echo 0 >$link/accept_dad; done")
            ip(host.namespace, topology.host_side(host, self.mtu, len(self.switches)))
            if self.flat:
                ip(host.namespace, topology.flat_routes(host, self.hosts))
            if host.device:
                run(host.namespace, "rdma", "link", "add", host.device,
                    "type", host.driver, "netdev", host.netdev)
            if host.driver == "metaroce" and self.layout != "bond":
                for command in routed.plane_commands(host, len(self.switches)):
                    run(host.namespace, *command)
        if detoured := self.detoured_hosts():
            run(None, "sysctl", "-qw",
                *(f"net.ipv4.conf.{host.netdev}.accept_local=1" for host in detoured))
            for version in (4, 6):
                script = [f"rule add {rule}" for rule in topology.detour_rules(detoured, version)]
                ip(None, script + ["rule del pref 0"], f"-{version}")

    def start_spraying(self) -> None:
        self.set_offloads(False)
        for switch in self.switches:
            run(switch, "tc", "-batch", "-", script=[
                line for host in self.hosts for line in topology.spraying(host, len(self.paths))])

    def write_environment(self) -> None:
        """Spare shell scripts a start of Python for every question."""
        with open(ENVIRONMENT, "w") as file:
            for host in self.hosts:
                name = host.name.upper()
                device = USER_DEVICE if host.driver == "user" else host.device
                print(f"{name}_DEVICE={device or ''}", file=file)
                print(f"{name}_NETDEV={host.netdev}", file=file)
                if self.layout != "bond":
                    print(f"{name}_PLANES={routed.plane_list(host, len(self.switches))}", file=file)
                print(f"{name}_CONTROL={host.control_address}", file=file)
                for version in (4, 6):
                    print(f"{name}_IP{version}={host.address(version)}", file=file)
                    if host.driver in ("metaroce", "rxe", "user"):
                        print(f"{name}_GID{version}={host.gid_index(version)}", file=file)

    def down(self) -> None:
        """Remove whatever is left of the lab."""
        for host in self.hosts:
            # A namespace dies in its own time, and device names are global.
            if host.device:
                run(host.namespace, "rdma", "link", "delete", host.device, check=False)
        detoured = self.detoured_hosts()
        for version in (4, 6) if detoured else ():
            script = [f"rule del {rule}" for rule in topology.detour_rules(detoured, version)]
            ip(None, ["rule add pref 0 lookup local"] + script, f"-{version}", check=False)
        ip(None, [f"link del {host.netdev}" for host in detoured] +
           [f"netns del {namespace}" for namespace in self.namespaces()], check=False)
        for path in (STATE, ENVIRONMENT):
            if os.path.exists(path):
                os.remove(path)

    def links(self, target: str) -> list[Link]:
        """The switches' links that make up a path, or that lead to hosts."""
        names = [host.name for host in self.hosts]
        planes = list(range(len(self.switches)))
        one_plane = re.fullmatch(r"(?:(h\d+)/)?plane(\d+)", target)
        if target in self.paths:
            names = [topology.path_link(host, self.paths.index(target)) for host in self.hosts]
        elif target in names:
            names = [target]
        elif one_plane and int(one_plane[2]) in planes and one_plane[1] in (None, *names):
            names, planes = [one_plane[1]] if one_plane[1] else names, [int(one_plane[2])]
        else:
            raise LabError(f"no host, path or plane '{target}'; the lab has h0 to {names[-1]}, "
                           f"p0 to {self.paths[-1]} and plane0 to plane{planes[-1]}")
        return [Link(plane, name) for plane in planes for name in names]

    def effects(self, impairments: dict[str, Impairment],
                black_holes: set[str]) -> dict[Link, Impairment]:
        """Where targets overlap, a black hole counts, or else the latest impairment."""
        given = [*impairments.items(), *((hole, Impairment(loss=100)) for hole in black_holes)]
        return {link: impairment for target, impairment in given for link in self.links(target)}

    def change(self, impairments: dict[str, Impairment], black_holes: set[str]) -> None:
        old = self.effects(self.impairments, self.black_holes)
        new = self.effects(impairments, black_holes)
        self.generation += 1
        scripts: dict[int, list[str]] = {}
        for link in old | new:
            if old.get(link) != new.get(link):
                scripts.setdefault(link.plane, []).extend(
                    new[link].qdiscs(link.name, self.mtu, self.generation) if link in new
                    else [f"qdisc del dev {link.name} root"])

        # Otherwise the switch would lose, or reorder, a whole batch at a time.
        if bool(impairments) != bool(self.impairments) and not self.spray:
            self.set_offloads(not impairments)
        for plane, script in scripts.items():
            run(self.switches[plane], "tc", "-batch", "-", script=script)
        self.impairments, self.black_holes = impairments, black_holes
        self.save()

    def set_cuts(self, cuts: set[str]) -> None:
        old, new = ({link for target in targets for link in self.links(target)}
                    for targets in (self.cuts, cuts))
        for plane, switch in enumerate(self.switches):
            script = [line for link in old ^ new if link.plane == plane for line in (
                [f"link set {link.name} down"] if link in new
                else topology.plug_in(self.host(link.name), plane))]
            if script:
                ip(switch, script)
        self.cuts = cuts
        self.save()

    def set_offloads(self, enabled: bool) -> None:
        settings = [word for name in OFFLOADS for word in (name, "on" if enabled else "off")]
        members = [f"plane{plane}" for plane in range(len(self.switches))]
        for host in self.hosts:
            for netdev in members if len(members) > 1 or self.layout != "bond" else [host.netdev]:
                run(host.namespace, "ethtool", "-K", netdev, *settings)

    def impair(self, impairment: Impairment, targets: list[str] | None = None) -> None:
        """By default on the link to every host, which each packet crosses once."""
        targets = targets or [host.name for host in self.hosts]
        self.change(self.without(targets) | dict.fromkeys(targets, impairment), self.black_holes)

    def without(self, targets: list[str]) -> dict[str, Impairment]:
        return {name: value for name, value in self.impairments.items() if name not in targets}

    def check(self, targets: list[str]) -> None:
        for target in targets:
            self.links(target)

    def clear(self, targets: list[str] | None = None) -> None:
        targets = targets or [*self.impairments, *self.black_holes, *self.cuts]
        self.check(targets)
        self.change(self.without(targets), self.black_holes.difference(targets))
        self.set_cuts(self.cuts.difference(targets))

    def black_hole(self, targets: list[str]) -> None:
        self.change(self.impairments, self.black_holes.union(targets))

    def cut(self, targets: list[str]) -> None:
        if set(targets) & set(self.paths):
            raise LabError("no host sees the link of a path; use blackhole")
        self.set_cuts(self.cuts.union(targets))

    def restore(self, targets: list[str]) -> None:
        self.check(targets)
        self.change(self.impairments, self.black_holes.difference(targets))
        self.set_cuts(self.cuts.difference(targets))

    def carried(self, senders: list[Host], plane: int) -> list[Traffic]:
        """What each path of a plane has carried from these hosts since the lab came up."""
        sent = {}
        for line in run(self.switches[plane], "cat", "/proc/net/dev").splitlines()[2:]:
            name, *fields = line.replace(":", " ").split()
            sent[name] = Traffic(packets=int(fields[9]), octets=int(fields[8]))
        return [total(sent[topology.path_link(host, path)] for host in senders)
                for path in range(len(self.paths))]

    def traffic(self, senders: list[Host]) -> list[Traffic]:
        """The same by path, over all planes."""
        planes = [self.carried(senders, plane) for plane in range(len(self.switches))]
        return [total(path) for path in zip(*planes)]

    def plane_traffic(self, senders: list[Host]) -> list[Traffic]:
        return [total(self.carried(senders, plane)) for plane in range(len(self.switches))]
