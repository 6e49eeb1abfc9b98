# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Recognise the kernel's reports of its own faults in a console log."""

import re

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


def emulator_tripped(log: str) -> bool:
    """QEMU 7.2 can run a stale copy of code that another CPU has patched.

    The first report is then of a breakpoint, and its dump of the code has none.
    """
    report = (first_report(log) or "").splitlines()[LINES_BEFORE:]
    code = re.search(r"Code: .*?(\w\w) <\w\w>", "\n".join(report))
    return bool(report and "Oops: int3" in report[0] and code and code[1] != "cc")


def first_report(log: str) -> str | None:
    """Return the first report and the lines around it, if there is one."""
    lines = log.splitlines()
    for number, line in enumerate(lines):
        if REPORT.search(line) and not ADVISORY.search(line):
            start = max(number - LINES_BEFORE, 0)
            return "\n".join(lines[start:start + LINES_SHOWN])
    return None
