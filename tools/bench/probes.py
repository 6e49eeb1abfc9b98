# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Figures that perftest does not print, taken while it runs in the lab."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import topology
from fabric import Fabric, ip
from perftest import Perftest
from rows import MANY_QPS, PAYLOAD_SHARE, Row

TRACING = Path("/sys/kernel/tracing")
WARM_UP_SECONDS = 3
SECONDS = 3
CUT_PLANE = 0   # where each plane has a subnet, that of the address that perftest names


def received(perftest: Perftest) -> int:
    """Payload bytes that the server's device has accepted."""
    if perftest.server.driver == "user":
        # Asking the process would take too long. This also counts what arrives twice.
        links = Path(f"/proc/{perftest.processes[0].pid}/net/dev").read_text()
        return round(PAYLOAD_SHARE * sum(map(int, re.findall(r"plane\d+: *(\d+)", links))))
    counters = Path(f"/sys/class/infiniband/{perftest.server.device}/ports/1/hw_counters")
    return int((counters / "rx_bytes").read_text())


def warm_up(perftest: Perftest) -> None:
    before = received(perftest)
    while received(perftest) < before + 65536:
        perftest.pause(0.5)
    perftest.pause(WARM_UP_SECONDS)


def rate_over(perftest: Perftest, seconds: float) -> float:
    before, started = received(perftest), time.monotonic()
    perftest.pause(seconds)
    return (received(perftest) - before) / (time.monotonic() - started)


@contextmanager
def tracing(*events: str, pid: str = "") -> Iterator[None]:
    if not os.path.ismount(TRACING):
        subprocess.check_call(["mount", "-t", "tracefs", "none", TRACING])
    (TRACING / "trace").write_text("")
    (TRACING / "set_event_pid").write_text(pid)
    (TRACING / "set_event").write_text("\n".join(events))
    try:
        yield
    finally:
        (TRACING / "set_event").write_text("")


def events_traced() -> int:
    return sum(int(count) for stats in TRACING.glob("per_cpu/*/stats")
               for count in re.findall(r"^(?:entries|overrun): (\d+)", stats.read_text(), re.M))


def arrival_rate(perftest: Perftest) -> float:
    warm_up(perftest)
    return rate_over(perftest, SECONDS) / 2**20


def await_silence(perftest: Perftest) -> None:
    while rate_over(perftest, 2):
        pass


def many_and_one(perftest: Perftest, fabric: Fabric, row: Row) -> list[float]:
    """The many QPs are held still, while one alone takes its turn."""
    perftest.signal_client(signal.SIGCONT)
    many = arrival_rate(perftest)
    perftest.signal_client(signal.SIGSTOP)
    await_silence(perftest)
    with Perftest(row.command.removesuffix(MANY_QPS).split(), perftest.client,
                  perftest.server) as alone:
        return [many, arrival_rate(alone)]


@contextmanager
def other_cpus_offline() -> Iterator[None]:
    switches = list(Path("/sys/devices/system/cpu").glob("cpu[1-9]*/online"))
    try:
        for switch in switches:
            switch.write_text("0")
        yield
    finally:
        for switch in switches:
            switch.write_text("1")


def all_cpus_and_one(perftest: Perftest, fabric: Fabric, row: Row) -> list[float]:
    on_all = arrival_rate(perftest)
    with other_cpus_offline():
        return [on_all, arrival_rate(perftest)]


def system_calls(perftest: Perftest, fabric: Fabric, row: Row) -> list[float]:
    size = int(perftest.command[perftest.command.index("-s") + 1])
    warm_up(perftest)
    with tracing("raw_syscalls:sys_enter", pid=str(perftest.processes[-1].pid)):
        before = received(perftest)
        perftest.pause(SECONDS)
        requests = (received(perftest) - before) / size
    return [events_traced() / requests]


def idle_events(perftest: Perftest, fabric: Fabric, row: Row) -> list[float]:
    """The same count must see the device at work first, or its zero would say nothing."""
    def count(seconds: float, then: Callable[[], None] = lambda: None) -> int:
        with tracing("timer:hrtimer_expire_entry", "workqueue:workqueue_execute_start"):
            then()
            time.sleep(seconds)
        return (TRACING / "trace").read_text().count("[metaroce]")

    perftest.signal_client(signal.SIGCONT)
    warm_up(perftest)
    if not count(1, lambda: perftest.signal_client(signal.SIGSTOP)):
        raise perftest.error("caused no timer or work item that could be traced")
    await_silence(perftest)
    return [count(SECONDS)]


def after_cut(perftest: Perftest, fabric: Fabric, row: Row, tool: list[str], line: str) -> float:
    """The tool is started beforehand, so that the time of the cut is known."""
    with subprocess.Popen([*tool, "-batch", "-"], stdin=subprocess.PIPE, text=True) as batch:
        assert batch.stdin
        warm_up(perftest)
        print(line, file=batch.stdin, flush=True)
        time.sleep(0.2)
        rate = rate_over(perftest, 0.4)
    if batch.returncode:
        raise perftest.error(f"ran, but '{line}' failed")
    return 100 * 8 * rate / ((row.planes - 1) * row.impairments[""].rate * PAYLOAD_SHARE)


def after_link_down(perftest: Perftest, fabric: Fabric, row: Row) -> list[float]:
    """The receiver's, which the sender has to be told of."""
    switch = fabric.switches[CUT_PLANE]
    figure = after_cut(perftest, fabric, row, ["ip", "-n", switch], "link set h1 down")
    ip(switch, topology.plug_in(fabric.hosts[1], CUT_PLANE))
    return [figure]


def after_silent_drop(perftest: Perftest, fabric: Fabric, row: Row) -> list[float]:
    tool = ["ip", "-n", fabric.switches[CUT_PLANE], f"-{row.variant.version}"]
    figure = after_cut(perftest, fabric, row, tool, "rule add pref 1 iif h0 blackhole")
    subprocess.check_call([*tool, "rule", "del", "pref", "1"])
    return [figure]


PROBES = {probe.__name__: probe for probe in
          (many_and_one, all_cpus_and_one, system_calls, idle_events, after_link_down,
           after_silent_drop)}
