# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Who runs a case: the device, its peers over TCP, and the bare loop."""

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cases import GBITS, KIB, MIB, Case
from hosts import Hosts
from pair import TIMEOUT_SECONDS, Pair, RunError
from perftest import Endpoint, Perftest

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[2] / "build"
METAROCE = str(BUILD / "bin/metaroce")

# Gives the words that go before a program, from its netdev.
Wrapper = Callable[[str], list[str]]


class Setting(NamedTuple):
    words: str = ""         # variables, or options
    tcp: str = ""           # for Hosts.set_tcp()

    def __str__(self) -> str:
        return " ".join(filter(None, self)) or "its defaults"


class Player(NamedTuple):
    play: Callable[[Hosts, Case, Setting], float]
    settings: Callable[[Case], list[Setting]] = lambda case: [Setting()]


def figure(case: Case, messages_a_second: float) -> float:
    return messages_a_second * (8e-9 * case.size if case.unit == GBITS else 1e-6)


def number_in(pair: Pair, pattern: str) -> float:
    with pair:
        match = re.search(pattern, pair.finish(), re.M)
        if not match:
            raise pair.error("printed no result")
        return float(match[1])


def perftest(hosts: Hosts, case: Case, options: list[list[str]]) -> float:
    """On ordinary memory: perftest asks for relaxed ordering unless it is told not to."""
    command = [f"ib_{case.operation}_{'lat' if case.percentile else 'bw'}", "-s", str(case.size),
               "-n", str(max(case.messages // case.qps, 5)), "--disable_pcie_relaxed"]
    if not case.percentile:
        command += ["--noPeak", *(["-t", "1024"] if case.size < KIB else []),
                    *(f"-q {case.qps} -t 2 -Q 1".split() if case.qps > 1 else [])]
    ends = [Endpoint(side.prefix, "mru0", "mru0", 0, hosts.address, [METAROCE, "run", *own, "--"])
            for side, own in zip((hosts.client, hosts.server), options)]
    with Perftest(command, *ends) as run:
        columns = run.result()
    if case.percentile:
        return columns[4 if case.percentile == 50 else 7]
    return figure(case, columns[3] * MIB / case.size)


def on_sockets(hosts: Hosts, case: Case, setting: Setting) -> float:
    return perftest(hosts, case,
                    [["--netdev", side.netdev] for side in (hosts.client, hosts.server)])


def under_psp(hosts: Hosts, case: Case, setting: Setting) -> float:
    """On another port than PSP's own, which needs privilege."""
    options = ["--key", str(BUILD / "tools/bench/zero.key"),
               "--set", "encapsulation=psp,udp_port=2767"]
    return perftest(hosts, case,
                    [["--netdev", side.netdev, *options] for side in (hosts.client, hosts.server)])


def memif(directory: str, role: str) -> str:
    return (f"--no-huge --no-pci --vdev=net_memif0,role={role},socket={directory}/memif,"
            "socket-abstract=no,rsize=8")


def on_dpdk(hosts: Hosts, case: Case, setting: Setting) -> float:
    with tempfile.TemporaryDirectory() as directory:
        return perftest(hosts, case, [["--dpdk", memif(directory, role), "--address", address]
                                      for role, address in (("client", "10.9.0.1/24"),
                                                            ("server", "10.9.0.2/24"))])


def on_one_qp(player: Player) -> Player:
    return Player(lambda hosts, case, setting: player.play(hosts, case._replace(qps=1), setting))


def loop_pair(hosts: Hosts, case: Case) -> Pair:
    pair = Pair("bare-loop", hosts.server.prefix)
    pair.commands = [[*side.prefix, str(BUILD / "tools/bench/bare-loop"), str(case.size),
                      str(pair.port), address]
                     for side, address in ((hosts.server, "-"), (hosts.client, hosts.address))]
    return pair


def socket_loop(hosts: Hosts, case: Case, setting: Setting) -> float:
    return figure(case, number_in(loop_pair(hosts, case), r"^([\d.]+) messages"))


def dpdk_loop(hosts: Hosts, case: Case, setting: Setting) -> float:
    pair = loop_pair(hosts, case)
    with tempfile.TemporaryDirectory() as directory:
        for command, role in zip(pair.commands, ("server", "client")):
            command += [str(BUILD / "lib/metaroce/libmetaroce-dpdk.so"), memif(directory, role)]
        return figure(case, number_in(pair, r"^([\d.]+) messages"))


def ucx_variables(case: Case) -> list[str]:
    """By default, UCX cuts a message into segments of 8 KiB, and sends each one at once."""
    if case.size < KIB:
        return ["", *([] if case.percentile else ["UCX_TCP_NODELAY=n"])]
    return ["", *(f"UCX_TCP_TX_SEG_SIZE={segment} UCX_TCP_RX_SEG_SIZE={segment}{eager}"
                  for segment in ("256k", "2m") for eager in ("", " UCX_RNDV_THRESH=inf"))]


def ucx_settings(case: Case) -> list[Setting]:
    """Under loss, TCP gets the least timeout that we have, and each algorithm of this kernel."""
    if not case.loss:
        return [Setting(variables) for variables in ucx_variables(case)]
    algorithms = Path("/proc/sys/net/ipv4/tcp_available_congestion_control").read_text().split()
    return [Setting(ucx_variables(case)[2], f"rto_min 5ms congctl {algorithm}{acks}")
            for algorithm in algorithms for acks in ("", " quickack 1")]


def ucx_perftest(hosts: Hosts, case: Case, wrapper: Wrapper) -> float:
    kind = "lat" if case.percentile else "bw"
    test = {"write": f"ucp_put_{kind}", "send": f"tag_{kind}", "read": "ucp_get"}[case.operation]
    count = case.messages // (10 if case.size < KIB and not case.percentile else 1)
    pair = Pair("ucx_perftest", hosts.server.prefix)
    pair.commands = [[*side.prefix, *wrapper(side.netdev), "ucx_perftest", "-p", str(pair.port)]
                     for side in (hosts.server, hosts.client)]
    pair.commands[1] += [hosts.address, "-f", "-v", "-t", test, "-s", str(case.size),
                         "-n", str(count), "-w", str(count // 20 + 1),
                         *(["-R", str(case.percentile)] if case.percentile else []),
                         *(["-O", "16"] if case.operation == "read" else [])]
    # The columns: messages; a percentile, and two averages of the time for each; and more.
    if case.percentile:
        return number_in(pair, r"^ *\d+,([\d.]+),")
    return figure(case, 1e6 / number_in(pair, r"^ *\d+,[\d.]+,[\d.]+,([\d.]+),"))


def ucx_on_tcp(setting: Setting) -> Wrapper:
    return lambda netdev: ["env", "UCX_TLS=tcp,self", f"UCX_NET_DEVICES={netdev}",
                           *setting.words.split()]


def ucx_on_verbs(setting: Setting) -> Wrapper:
    return lambda netdev: ["env", "UCX_TLS=rc_v,ud_v,self", "UCX_NET_DEVICES=mru0:1",
                           *setting.words.split(), METAROCE, "run", "--netdev", netdev, "--"]


def ucx(hosts: Hosts, case: Case, setting: Setting) -> float:
    return ucx_perftest(hosts, case, ucx_on_tcp(setting))


def ucx_verbs(hosts: Hosts, case: Case, setting: Setting) -> float:
    return ucx_perftest(hosts, case, ucx_on_verbs(setting))


def libfabric(hosts: Hosts, case: Case, setting: Setting) -> float:
    """fi_pingpong is the only benchmark that it ships, and gives only a mean."""
    pair = Pair("fi_pingpong", hosts.server.prefix)
    pair.commands = [[*side.prefix, "env", f"FI_TCP_IFACE={side.netdev}", "fi_pingpong",
                      "-p", "tcp", "-e", "msg", "-S", str(case.size), "-I", str(case.messages),
                      *own]
                     for side, own in ((hosts.server, ["-B", str(pair.port)]),
                                       (hosts.client, ["-P", str(pair.port), hosts.address]))]
    return number_in(pair, r"^\d+ .* ([\d.]+) +[\d.]+$")


def all_reduce(hosts: Hosts, case: Case, options: str, wrapper: Wrapper) -> float:
    ranks = [[":", "-n", "1", "--host", host, *wrapper(side.netdev),
              str(BUILD / "tools/bench/collectives"), str(case.size), str(case.messages), "timed"]
             for side, host in ((hosts.client, "localhost"), (hosts.server, hosts.address))]
    command = [*hosts.client.prefix, "mpirun.openmpi", "--allow-run-as-root", "--bind-to", "none",
               "--mca", "plm_rsh_agent", shlex.quote(str(HERE / "rsh")), "--mca", "mtl",
               "^ofi,psm,psm2", "--mca", "osc", "^ucx,rdma", *options.split(),
               *ranks[0][1:], *ranks[1]]
    run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                         timeout=TIMEOUT_SECONDS,
                         env=os.environ | {"BENCH_SERVER": shlex.join(hosts.server.prefix)})
    match = re.search(r"^([\d.]+) s for each", run.stdout, re.M)
    if run.returncode or not match:
        raise RunError(f"mpirun failed\n{run.stdout[-1000:]}{run.stderr[-1000:]}")
    return figure(case, 1 / float(match[1]))


OVER_UCX = ("--mca pml ucx --mca btl self --mca opal_common_ucx_tls any "
            "--mca opal_common_ucx_devices any")
OVER_BTL = "--mca pml ob1 --mca btl self,tcp"


def mpi(hosts: Hosts, case: Case, setting: Setting) -> float:
    return all_reduce(hosts, case, OVER_UCX, ucx_on_verbs(setting))


def mpi_tcp(hosts: Hosts, case: Case, setting: Setting) -> float:
    if setting.words == OVER_BTL:
        return all_reduce(hosts, case, OVER_BTL,
                          lambda netdev: ["env", f"OMPI_MCA_btl_tcp_if_include={netdev}"])
    return all_reduce(hosts, case, OVER_UCX, ucx_on_tcp(setting))


PLAYERS = {
    "sockets": Player(on_sockets),
    "sockets-1qp": on_one_qp(Player(on_sockets)),
    "psp": Player(under_psp),
    "loop": Player(socket_loop),
    "dpdk": Player(on_dpdk),
    "dpdk-1qp": on_one_qp(Player(on_dpdk)),
    "dpdk-loop": Player(dpdk_loop),
    "ucx": Player(ucx, ucx_settings),
    "ucx-plain": Player(ucx),
    "ucx-verbs": Player(ucx_verbs),
    "libfabric": Player(libfabric),
    "mpi": Player(mpi),
    "mpi-tcp": Player(mpi_tcp, lambda case: [Setting(OVER_BTL), *ucx_settings(case)]),
    "mpi-tcp-plain": Player(mpi_tcp),
}
