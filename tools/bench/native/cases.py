# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the native benchmark can measure."""

from typing import NamedTuple

KIB, MIB = 1 << 10, 1 << 20

UCX = ["ucx", "ucx-plain"]


class Unit(NamedTuple):
    name: str
    less_is_better: bool = False


GBITS = Unit("Gbit/s")
MILLIONS = Unit("M/s")
MICROSECONDS = Unit("us", less_is_better=True)


class Case(NamedTuple):
    title: str
    operation: str          # write, send, read or all-reduce
    size: int
    messages: int           # about a second's worth
    players: list[str]      # ours first
    unit: Unit = GBITS
    percentile: int = 0     # of the latency
    loss: int = 0           # percent, each way
    qps: int = 1


def stream(operation: str, size: int, *players: str) -> Case:
    return Case(f"{size // KIB} KiB {operation}" if size < MIB else f"1 MiB {operation}",
                operation, size, 2500 * MIB // size, list(players))


def rate(*players: str) -> Case:
    return Case("64 B write or put, message rate", "write", 64, 2_000_000, list(players), MILLIONS)


def latency(operation: str, percentile: int, *players: str) -> Case:
    which = "median" if percentile == 50 else f"{percentile}th percentile"
    return Case(f"64 B {operation} latency, {which}", operation, 64, 40_000, list(players),
                MICROSECONDS, percentile)


def lossy(loss: int) -> Case:
    return Case(f"1 MiB send at {loss}% loss each way, offloads off", "send", MIB, 400 // loss,
                ["sockets", *UCX, "loop"], loss=loss)


def many(player: str) -> Case:
    return stream("write", 64 * KIB, player, f"{player}-1qp")._replace(
        title=f"64 KiB write on 4,000 QPs, {player}", qps=4000, messages=80_000)


CASES = {
    **{f"{operation}{suffix}": stream(operation, size, "sockets", *UCX, "loop")
       for operation in ("write", "send", "read")
       for suffix, size in (("", 64 * KIB), ("-1m", MIB))},
    "rate": rate("sockets", *UCX, "loop"),
    "send-rate": rate("sockets", *UCX, "loop")._replace(
        title="64 B send, message rate", operation="send"),
    "send-lat": latency("send", 50, "sockets", "ucx", "libfabric", "ucx-verbs"),
    "send-p99": latency("send", 99, "sockets", "ucx", "ucx-verbs"),
    "write-lat": latency("write", 50, "sockets", "ucx"),
    "write-p99": latency("write", 99, "sockets", "ucx"),
    "loss-1": lossy(1),
    "loss-5": lossy(5),
    "all-reduce": Case("MPI all-reduce of 16 MiB on 2 ranks", "all-reduce", 16 * MIB, 60,
                       ["mpi", "mpi-tcp", "mpi-tcp-plain"]),
    "qps": many("sockets"),
    "psp": stream("write", MIB, "psp", "sockets")._replace(title="1 MiB write under PSP"),
    "psp-lat": latency("send", 50, "psp", "sockets")._replace(
        title="64 B send latency under PSP, median"),
    "dpdk-write-1m": stream("write", MIB, "dpdk", "dpdk-loop")._replace(
        title="1 MiB write on memif"),
    "dpdk-rate": rate("dpdk", "dpdk-loop")._replace(title="64 B write on memif, message rate"),
    "dpdk-lat": latency("send", 50, "dpdk")._replace(title="64 B send latency on memif, median"),
    "dpdk-qps": many("dpdk"),
}
