# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The figures of Documentation/congestion.md: their runs, and their targets."""

import operator
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import table
from algorithm import BUILT_IN
from run import Result, SimError, check, describe, simulate

SEEDS = (1, 2, 3)

# The baseline cannot pace, so its connections fail in these groups. Most others' would too.
ADAPTIVE_ONLY = ("crowd",)

RELATIONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le}

# Takes flags as on a command line.
Run = Callable[[str], Result]


class Figure(NamedTuple):
    title: str
    value: float
    target: str = ""    # a relation and a number, or "LEAST to MOST"
    digits: int = 1

    def met(self) -> bool:
        if " to " in self.target:
            least, most = map(float, self.target.split(" to "))
            return least <= self.value <= most
        relation, bound = self.target.split()
        return bool(RELATIONS[relation](self.value, float(bound)))


def kept(result: Result, loss_free: Result) -> float:
    return 100 * result["goodput_gbps"] / loss_free["goodput_gbps"]


def collectives(run: Run) -> Iterator[Figure]:
    for name, flags in (("all-reduce", "--workload allreduce --size 256MiB --time 2ms"),
                        ("all-to-all", "--workload alltoall --size 64MiB")):
        clean = run(flags)
        yield Figure(f"{name}, % of ideal", clean["of_ideal_percent"], ">= 90")
        yield Figure(f"{name}, times the rate of one flow",
                     kept(clean, run(f"{flags} --tx-flows 1 --fwnd-max 256")) / 100, "> 1", 3)
        for loss, target in ((1, ">= 97"), (10, ">= 85")):
            yield Figure(f"{name}, {loss}% loss, % of loss-free",
                         kept(run(f"{flags} --loss {loss}"), clean), target)


def incast(run: Run) -> Iterator[Figure]:
    for senders in (32, 63):
        for operation in ("write", "read"):
            name = f"{senders}-to-1 {operation}"
            results = [run(f"--workload incast --size 8MiB --senders {senders} "
                           f"--operation {operation} --seed {seed}") for seed in SEEDS]
            if any(result["unsettled_senders"] for result in results):
                raise SimError(f"{name}: a sender finished before its window was read")
            most = {key: max(result[key] for result in results) for key in results[0]}
            least = {key: min(result[key] for result in results) for key in results[0]}
            yield Figure(f"{name}, window error, packets", most["window_error_packets"], "<= 1", 2)
            yield Figure(f"{name}, early window error, packets", most["early_error_packets"], "", 2)
            yield Figure(f"{name}, last window read, us", most["settled_us"], "", 0)
            yield Figure(f"{name}, link busy, %", least["of_ideal_percent"], ">= 90")
            yield Figure(f"{name}, Jain index", least["jain"], ">= 0.98", 3)


def spine(run: Run) -> Iterator[Figure]:
    for name, speed in (("black-holed", 0), ("at a quarter", 25)):
        result = run(f"--spine-speed {speed} --fault-at 300us --warmup 300us --time 1ms")
        yield Figure(f"spine {name}, % of what remains", result["of_ideal_percent"], ">= 90")


def distance(run: Run) -> Iterator[Figure]:
    result = run("--nodes 2 --senders 1 --leaf-size 1 --rate 100G --rtt 10ms --loss 0.01 "
                 "--buffer 16MiB --tx-flows 256 --fwnd-max 256 --default-rtt-us 10000 "
                 "--message 4MiB --warmup 1s --time 1s")
    yield Figure("10 ms, 100 Gbit/s, 0.01% loss, % of ideal", result["of_ideal_percent"], ">= 90")


def memory(run: Run) -> Iterator[Figure]:
    pair = "--nodes 2 --senders 1 --leaf-size 1 --rate 25G --depth 4 --time 200ms"
    for name, flags in (("1% loss", f"{pair} --loss 1"),
                        ("a dead spine", f"{pair} --spine-speed 0"),
                        ("4-to-1 incast",
                         "--workload incast --nodes 5 --rate 100G --ecn off --time 100ms")):
        ordered, relaxed = (run(f"--profile host --message 64MiB {flags} --memory {kind}")
                            for kind in ("ordered", "relaxed"))
        yield Figure(f"ordered memory, {name}, % of relaxed", kept(ordered, relaxed), ">= 90")


def scale(run: Run) -> Iterator[Figure]:
    result = run("--nodes 1024 --leaf-size 16 --spines 16 --pod-size 8")
    yield Figure("1,024 nodes, % of ideal", result["of_ideal_percent"], ">= 90")
    yield Figure("1,024 nodes, CPU seconds to simulate", result["cpu_s"], "<= 300", 0)
    yield Figure("1,024 nodes, MiB to simulate", result["memory_mib"], "<= 4096", 0)


def planes(run: Run) -> Iterator[Figure]:
    pair = "--nodes 2 --senders 1 --leaf-size 1 --message 4MiB --warmup 1ms --time 1ms"
    one = run(pair)
    for count in (2, 4, 8):
        yield Figure(f"{count} planes, % of linear",
                     kept(run(f"{pair} --planes {count}"), one) / count, ">= 95")
    for cut in ("down", "silent"):
        result = run(f"{pair} --planes 4 --cut {cut} --fault-at 1ms")
        yield Figure(f"1 of 4 planes {cut}, % of what remains", result["of_ideal_percent"],
                     ">= 90")


def sharing(run: Run) -> Iterator[Figure]:
    # Without jitter, a full buffer would always drop the packets of the same senders.
    rivals = "--nodes 16 --rival baseline --stall 200ns --warmup 1ms --time 10ms --senders 8"
    for name, flags in (("last hop", "--workload incast --leaf-size 1"),
                        ("uplink", "--spines 1"),
                        ("4 uplinks", "--spines 4"),
                        ("uplink, 1% loss", "--spines 1 --loss 1"),
                        ("uplink, no ECN", "--spines 1 --ecn off"),
                        ("uplink, no ECN, 128 KiB", "--spines 1 --ecn off --buffer 128KiB")):
        yield Figure(f"baseline's share, {name}", run(f"{rivals} {flags}")["rival_share"],
                     "0.75 to 1.33", 2)


def latency(run: Run) -> Iterator[Figure]:
    pair = "--nodes 2 --senders 1 --leaf-size 1 --ping 64 --warmup 1ms --time 20ms"
    # At 25 Gbit/s, the queue at which marking starts is itself three round trips long.
    for rate, target in ((400, "<= 2"), (200, "<= 2"), (100, "<= 2"), (25, "")):
        result = run(f"{pair} --downlink-rate {rate}G")
        yield Figure(f"ping at {rate} Gbit/s, 99th percentile, round trips",
                     result["ping_p99_rtts"], target, 2)
        yield Figure(f"ping at {rate} Gbit/s, the bulk QP's % of ideal",
                     result["of_ideal_percent"], ">= 95")


def host(run: Run) -> Iterator[Figure]:
    link = ("--profile host --nodes 2 --senders 1 --leaf-size 1 --spines 4 --rate 10G "
            "--downlink-rate 100M --rtt 1ms --buffer 4MiB --ecn off --ack-priority off "
            "--message 64KiB --stall 2ms --warmup 1s --time 20s")
    clean = run(link)
    for loss, target in ((1, ">= 96"), (5, ">= 85"), (10, ">= 70")):
        yield Figure(f"host, {loss}% loss, % of loss-free",
                     kept(run(f"{link} --loss {loss}"), clean), target)
    yield Figure("host, paths of 1 to 7 ms, % of ideal",
                 run(f"{link} --skew 2ms")["of_ideal_percent"], ">= 95")


def crowd(run: Run) -> Iterator[Figure]:
    for ecn in ("on", "off"):
        result = run("--profile host --workload incast --nodes 1024 --rate 100M "
                     f"--warmup 10s --time 30s --ecn {ecn}")
        yield Figure(f"1,023 to 1, ECN {ecn}, % resent", result["resent_percent"], "<= 20")
        yield Figure(f"1,023 to 1, ECN {ecn}, Jain index", result["jain"], ">= 0.9", 3)
    link = ("--profile host --nodes 2 --senders 1 --leaf-size 1 --rate 10G --downlink-rate 100M "
            "--buffer 4MiB --ecn off")
    for name, flags in (("from 0.2 to 300 ms",
                         "--rtt 200us --new-rtt 300ms --fault-at 1s --warmup 6100ms --time 900ms"),
                        ("of 600 ms", "--rtt 600ms --warmup 10200ms --time 1800ms")):
        yield Figure(f"round trip {name}, % of ideal",
                     run(f"{link} {flags}")["of_ideal_percent"], ">= 50")


GROUPS = {group.__name__: group for group in
          (collectives, incast, spine, distance, memory, scale, planes, sharing, latency, crowd,
           host)}


def measure(group: str, algorithm: str, log: table.Table) -> list[Figure]:
    def run(text: str) -> Result:
        words = [*text.split(), "--algorithm", algorithm]
        flags = {name[2:]: value for name, value in zip(words[::2], words[1::2])}
        result = simulate(flags, f"run {len(log)}, {group}, {algorithm}")
        if result["failed_qps"]:
            raise SimError(f"a QP failed: {describe(flags)}")
        log.append([describe(flags), f"{result['goodput_gbps']:g}",
                    f"{result['of_ideal_percent']:g}"])
        return result

    return list(GROUPS[group](run))


def report(groups: list[str], others: list[str], output: Path) -> bool:
    """Return whether the default algorithm meets every target. Each of `others` adds a column."""
    columns = [*BUILT_IN, *others]
    for other in others:
        check({"algorithm": other})
    if groups == ["all"]:
        groups = list(GROUPS)
    for group in groups:
        if group not in GROUPS:
            raise SimError(f"--figures: '{group}' is not all, or one of {', '.join(GROUPS)}")

    log = [["flags", "goodput_gbps", "of_ideal_percent"]]
    rows = [["simulated", "target", *columns, "verdict"]]
    all_met = True
    for group in groups:
        algorithms = columns[:1] if group in ADAPTIVE_ONLY else columns
        for figures in zip(*(measure(group, algorithm, log) for algorithm in algorithms)):
            default = figures[0]
            verdict = ""
            if default.target:
                verdict = "met" if default.met() else "MISSED"
                all_met &= default.met()
            values = [f"{figure.value:.{figure.digits}f}" for figure in figures]
            values += [""] * (len(columns) - len(values))
            rows.append([default.title, default.target, *values, verdict])

    table.show(rows, 2)
    table.save(rows, output / "figures.csv")
    table.save(log, output / "figure-runs.csv")
    print(f"Wrote {output / 'figures.csv'}, {output / 'figure-runs.csv'}")
    return all_met
