# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Recognise the kernel's reports of its own faults in a console log."""

import re
import time
from typing import BinaryIO

REPORT = re.compile("|".join([
    r"\b(BUG|WARNING|Oops|UBSAN|KASAN|KFENCE)\b",
    r"Kernel panic",
    r"general protection fault",
    r"detected (expedited )?stalls?",
    r"blocked for more than \d+ seconds",
    r"trying to register non-static key",
    r"unregister_netdevice: waiting for",
    r"^unreferenced object",
]))

# What the kernel says about the host's CPU is not about us.
ADVISORY = re.compile(r"(Spectre V\d ?|RETBleed|Return Stack Overflow|ITS): ")

LINES_BEFORE = 5
LINES_SHOWN = 100

# A report is taken to be whole once the console has been quiet for the first of
# these. A kernel that never falls quiet gets the second.
QUIET_SECONDS = 2
REPORT_SECONDS = 15


def is_report(line: str) -> bool:
    return bool(REPORT.search(line)) and not ADVISORY.search(line)


class Watch:
    """Follow the console of a guest that is running."""

    def __init__(self, log: BinaryIO) -> None:
        self.log = log
        self.unfinished_line = b""
        self.last_output = 0.0
        self.first_report: float | None = None

    def has_whole_report(self) -> bool:
        now = time.monotonic()
        if output := self.log.read():
            self.last_output = now
            *lines, self.unfinished_line = (self.unfinished_line + output).split(b"\n")
            if self.first_report is None and any(is_report(line.decode(errors="replace"))
                                                 for line in lines):
                self.first_report = now
        return self.first_report is not None and (now - self.last_output > QUIET_SECONDS or
                                                  now - self.first_report > REPORT_SECONDS)


def emulator_tripped(log: str) -> bool:
    """QEMU 7.2 and 10.0 can run a stale copy of code that another CPU has patched.

    The first report is then of a breakpoint, and its dump of the code has none.
    """
    report = (first_report(log, lines_before=0) or "").splitlines()
    code = re.search(r"Code: .*?(\w\w) <\w\w>", "\n".join(report))
    return bool(report and "Oops: int3" in report[0] and code and code[1] != "cc")


def first_report(log: str, lines_before: int = LINES_BEFORE) -> str | None:
    """Return the first report and the lines around it, if there is one."""
    lines = log.splitlines()
    for number, line in enumerate(lines):
        if is_report(line):
            start = max(number - lines_before, 0)
            return "\n".join(lines[start:start + LINES_SHOWN])
    return None
