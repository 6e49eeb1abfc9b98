# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Judge one test program by its TAP output and its exit status."""

import re

PLAN = re.compile(r"1\.\.(\d+)\s*(?:#\s*(.*))?")
RESULT = re.compile(r"(not )?ok\b\s*(\d+)?\s*(?:- )?([^#]*?)\s*(?:#\s*(.*))?")
SKIP = re.compile(r"skip\S*\s*(.*)", re.IGNORECASE)

KSFT_SKIP = 4
UNFINISHED = "did not finish"


class Verdict:
    def __init__(self) -> None:
        self.passed = 0
        self.failures: list[str] = []
        self.skips: list[str] = []
        self.planned: int | None = None
        self.seen = 0

    def feed(self, line: str) -> None:
        """Indented subtests and other lines are only diagnostics."""
        if plan := PLAN.fullmatch(line):
            self.plan(int(plan[1]), plan[2] or "")
        elif result := RESULT.fullmatch(line):
            self.result(not result[1], result[2], result[3], result[4] or "")
        elif line.startswith("Bail out!"):
            self.failures.append(line)

    def plan(self, count: int, directive: str) -> None:
        if self.planned is not None:
            self.failures.append("printed a second plan")
            return
        self.planned = count
        if count == 0:
            if skip := SKIP.fullmatch(directive):
                self.skips.append(f"everything ({skip[1] or 'no reason given'})")
            else:
                self.failures.append("planned no tests")

    def result(self, ok: bool, number: str | None, name: str, directive: str) -> None:
        self.seen += 1
        name = name or f"test {self.seen}"
        if not ok:
            self.failures.append(name)
        elif number and int(number) != self.seen:
            self.failures.append(f"{name} is numbered {number}, not {self.seen}")
        elif skip := SKIP.fullmatch(directive):
            self.skips.append(f"{name} ({skip[1] or 'no reason given'})")
        else:
            self.passed += 1

    def finish(self, status: int | None) -> None:
        """status is as a shell gives it under timeout(1); None if there was none."""
        if status is None:
            self.failures.append(UNFINISHED)
        elif status == 124:
            self.failures.append("timed out")
        elif status > 128:
            self.failures.append(f"was killed by signal {status - 128}")
        elif self.planned is None:
            self.failures.append(f"printed no plan (exit status {status})")
        elif self.planned != self.seen:
            self.failures.append(f"planned {self.planned} tests and ran {self.seen}")
        elif status and not self.failures and not (status == KSFT_SKIP and self.skips):
            self.failures.append(f"exited with status {status}")
