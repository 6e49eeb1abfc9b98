# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Where the native benchmark runs: in two namespaces on a veth, or on two real hosts."""

import os
import shlex
import subprocess
import sys
import time
from typing import NamedTuple

MTU = 4200
SUBNET = "10.0.0"
OFFLOADS = ["tx-udp-segmentation", "tx-gso-list", "tso", "gso"]
MOUNT_SYSFS = "mount -t sysfs none /sys"


class Side(NamedTuple):
    prefix: list[str]       # the words that run a command there
    netdev: str

    def run(self, *command: str, script: str = "") -> None:
        subprocess.run([*self.prefix, *command], input=script, text=True, check=True)


class Hosts(NamedTuple):
    client: Side
    server: Side
    address: str            # the server's
    are_ours: bool          # namespaces that we have made, and may impair

    def set_loss(self, percent: int) -> None:
        """A batch would be lost as a whole, so with any loss packets cross one by one."""
        for side in (self.client, self.server):
            side.run("ethtool", "-K", side.netdev,
                     *(word for name in OFFLOADS for word in (name, "off" if percent else "on")))
            side.run("nft", "-f", "-", script="flush ruleset\n" + (f"""
                table inet bench {{
                    chain loss {{
                        type filter hook prerouting priority raw
                        iif {side.netdev} numgen random mod 100 < {percent} drop
                    }}
                }}""" if percent else ""))

    def set_tcp(self, options: str) -> None:
        """As ip-route takes them, for the route between the two."""
        for side in (self.client, self.server):
            side.run("ip", "route", "replace", f"{SUBNET}.0/24", "dev", side.netdev,
                     *options.split())


def enter_own_namespaces() -> None:
    """Run this program again, as the first process of namespaces that end with it."""
    if os.getpid() == 1 and "BENCH_NAMESPACES" in os.environ:
        return
    os.environ["BENCH_NAMESPACES"] = "1"
    os.execvp("unshare", ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child",
                          "--mount-proc", *(["--map-root-user"] if os.geteuid() else []),
                          *sys.argv])


def build_veth() -> Hosts:
    """Ours is the client's namespace. Each side has half of the CPUs."""
    cpus = sorted(os.sched_getaffinity(0))
    halves = cpus[:len(cpus) // 2] or cpus, cpus[len(cpus) // 2:]
    pinned = [["taskset", "--cpu-list", ",".join(map(str, half))] for half in halves]
    subprocess.run(shlex.split(MOUNT_SYSFS), check=True)
    holder = subprocess.Popen(
        ["unshare", "--net", "--mount", "--uts", "sh", "-ec",
         f"{MOUNT_SYSFS}; hostname server; echo; exec sleep infinity"], stdout=subprocess.PIPE)
    assert holder.stdout
    holder.stdout.readline()
    enter = ["nsenter", "--target", str(holder.pid), "--net", "--mount", "--uts"]
    hosts = Hosts(Side(pinned[0], "eth0"), Side([*enter, *pinned[1]], "eth0"), f"{SUBNET}.2", True)

    hosts.client.run(*f"ip link add eth0 mtu {MTU} type veth peer eth0 mtu {MTU} "
                     f"netns {holder.pid}".split())
    for number, side in enumerate((hosts.client, hosts.server), start=1):
        side.run("ip", "-batch", "-", script=f"address add {SUBNET}.{number}/24 dev eth0\n"
                 "link set lo up\nlink set eth0 up\n")
    # The kernel reports a veth's carrier up to a second late.
    time.sleep(1.5)
    return hosts
