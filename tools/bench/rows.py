# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the benchmark can measure."""

from typing import NamedTuple

from impairment import Impairment

# Of a full Write's frame, whose headers and mCRC take 94 bytes over IPv4.
PAYLOAD_SHARE = 4096 / (4096 + 94)


class Metric(NamedTuple):
    unit: str
    column: int = 0     # of perftest's result
    scale: float = 1
    less_is_better: bool = False
    probe: str = ""     # in place of that: one of probes.py, which only our driver can answer

    def of(self, columns: list[float]) -> float:
        return columns[self.column] * self.scale


# perftest's "MB/sec" are MiB/s.
BANDWIDTH = Metric("MiB/s", 3)
MESSAGE_RATE = Metric("k/s", 4, scale=1000)
MEDIAN_LATENCY = Metric("us", 4, less_is_better=True)
TAIL_LATENCY = Metric("us", 7, less_is_better=True)


class Variant(NamedTuple):
    """How the rows about planes are measured."""
    layout: str = "bond"
    version: int = 4        # of IP
    in_process: bool = False


class Row(NamedTuple):
    title: str
    command: str
    metric: Metric
    impairments: dict[str, Impairment] = {}     # by the lab's targets; "" is every host
    baseline: str = ""      # the row of which this one keeps a part, for each plane
    link: int = 0           # the bit/s of which it fills a part
    planes: int = 1
    spray: bool = False
    ours_only: bool = False
    lasting: bool = False   # one perftest serves all runs, because it is slow to start
    variant: Variant = Variant()

    @property
    def needs_lab(self) -> bool:
        return bool(self.impairments or self.metric.probe)


# perftest asks for relaxed ordering unless it is given this. Most programs do not ask.
ORDERED = " --disable_pcie_relaxed"


def stream(operation: str, size: int, seconds: int = 4) -> str:
    """The first and the last second are not counted."""
    return f"ib_{operation}_bw -s {size} -D {seconds + 2} -f 1"


def endless(size: int) -> str:
    return f"ib_write_bw -s {size} --run_infinitely"


def latency(operation: str, title: str, metric: Metric) -> Row:
    return Row(f"64 B {operation} latency, {title}", f"ib_{operation}_lat -s 64 -n 2000" + ORDERED,
               metric)


SLOW_LINK = Impairment(rate=100_000_000, delay=500)
SLOW_PLANE = Impairment(rate=12_000_000, delay=500, ecn=8)


def slow_link(loss: int) -> Row:
    return Row(f"64 KiB ordered write, 100 Mbit/s, 1 ms round trip, {loss}% loss each way",
               stream("write", 64 << 10) + ORDERED, BANDWIDTH, {"": SLOW_LINK._replace(loss=loss)},
               baseline="loss-0" if loss else "", link=0 if loss else SLOW_LINK.rate)


def planes(count: int) -> Row:
    """Eight of these links together are still slower than an emulated CPU."""
    return Row(f"64 KiB ordered write on {count} plane{'s' * (count > 1)} of 12 Mbit/s",
               stream("write", 64 << 10, 8) + ORDERED, BANDWIDTH,
               {"": SLOW_PLANE},
               baseline="planes-1" if count > 1 else "", planes=count, ours_only=True)


def cut(how: str, probe: str) -> Row:
    """With few messages posted, one that a dead plane holds up soon stops all."""
    return Row(f"1 of 4 planes of 30 Mbit/s cut by {how}: from 200 to 600 ms after it",
               endless(64 << 10) + ORDERED + " -t 12 -Q 1", Metric("% of the rest", probe=probe),
               {"": Impairment(rate=30_000_000, delay=500, ecn=8)}, planes=4, ours_only=True)


def beside_three(title: str, fourth: Impairment | None) -> Row:
    """With few messages posted, one that waits for a bad plane soon stops all."""
    return Row(f"64 KiB ordered write on 3 planes of 12 Mbit/s{title}",
               stream("write", 64 << 10) + ORDERED + " -t 4 -Q 1", BANDWIDTH,
               {"": SLOW_PLANE} | ({"plane0": fourth} if fourth else {}),
               baseline="three" if fourth else "", planes=4 if fourth else 3, ours_only=True)


UNEQUAL = Row("64 KiB ordered write, 100 Mbit/s, paths with round trips of 1, 2, 4 and 8 ms",
              stream("write", 64 << 10) + ORDERED, BANDWIDTH,
              {"": SLOW_LINK, **{f"p{path}": Impairment(delay=500 * (2**path - 1))
                                 for path in (1, 2, 3)}}, link=SLOW_LINK.rate)

FEW_POSTED = ORDERED + " -t 16 -Q 1"
ASLEEP = "ib_send_bw -s 1048576 --events -n 1000000" + FEW_POSTED
MANY_QPS = " -q 4000 -t 2 -Q 1"

ROWS = {
    "write": Row("64 KiB write", stream("write", 64 << 10) + ORDERED, BANDWIDTH),
    "send": Row("64 KiB send", stream("send", 64 << 10) + ORDERED, BANDWIDTH),
    "write-1m": Row("1 MiB write", stream("write", 1 << 20) + FEW_POSTED, BANDWIDTH),
    "send-1m": Row("1 MiB send", stream("send", 1 << 20) + FEW_POSTED, BANDWIDTH),
    "read": Row("64 KiB read", stream("read", 64 << 10) + ORDERED, BANDWIDTH),
    "ordered": Row("64 KiB write, as in the first row",
                   stream("write", 64 << 10) + ORDERED, BANDWIDTH),
    "relaxed": Row("64 KiB write into memory with relaxed ordering", stream("write", 64 << 10),
                   BANDWIDTH),
    "asleep": Row("1 MiB send, both programs asleep on completion channels", ASLEEP,
                  Metric("MiB/s", probe="all_cpus_and_one"), baseline="asleep-1", ours_only=True),
    "asleep-1": Row("The same, held to one CPU", ASLEEP,
                    Metric("MiB/s", 1, probe="all_cpus_and_one"), ours_only=True),
    "rate": Row("64 B write, message rate", stream("write", 64) + ORDERED, MESSAGE_RATE),
    "send-lat": latency("send", "median", MEDIAN_LATENCY),
    "send-p99": latency("send", "99th percentile", TAIL_LATENCY),
    "write-lat": latency("write", "median", MEDIAN_LATENCY),
    "write-p99": latency("write", "99th percentile", TAIL_LATENCY),
    **{f"loss-{loss}": slow_link(loss) for loss in (0, 1, 5, 10)},
    "unequal": UNEQUAL,
    "sprayed": UNEQUAL._replace(title="The same, on a switch that sprays each flow over all four",
                                spray=True, ours_only=True),
    "syscalls": Row("System calls for each 64 B write, saturated", endless(64),
                    Metric("calls", probe="system_calls"), ours_only=True),
    "qps-4000": Row("64 KiB write on 4,000 QPs, as it arrives", endless(64 << 10) + MANY_QPS,
                    Metric("MiB/s", probe="many_and_one"), baseline="qps-1", ours_only=True,
                    lasting=True),
    "qps-1": Row("The same on one QP, in turns with those", endless(64 << 10) + MANY_QPS,
                 Metric("MiB/s", 1, probe="many_and_one"), ours_only=True, lasting=True),
    "idle": Row("Timers and work items of ours in 3 s, with 4,000 idle connections",
                endless(64) + MANY_QPS, Metric("events", probe="idle_events"), ours_only=True,
                lasting=True),
    **{f"planes-{count}": planes(count) for count in (1, 2, 4, 8)},
    "link-down": cut("link-down", "after_link_down"),
    "silent": cut("silent drop", "after_silent_drop"),
    "three": beside_three("", None),
    "lossy": beside_three(", and one with 20% loss each way", SLOW_PLANE._replace(loss=20)),
    "distant": beside_three(", and one with ten times the delay", SLOW_PLANE._replace(delay=5000)),
}

ABOUT_PLANES = [name for name, row in ROWS.items() if row.planes > 1 or name == "planes-1"]
