# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The list of requirements, and what several results make of each."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from verdict import FAILED, PASSED, UNTESTABLE, Verdict


class Requirement(NamedTuple):
    group: str
    keys: list[str]
    section: str
    text: str
    excuse: str = ""

    def verdict(self, results: Mapping[str, Sequence[Verdict]]) -> Verdict:
        """It passes only if everything that bears on it has passed."""
        absent = [Verdict(UNTESTABLE, self.excuse or "no packet of the run bears on it")]
        verdicts = [verdict for key in self.keys for verdict in results.get(key) or absent]
        return min(verdicts, key=lambda verdict: (FAILED, UNTESTABLE, PASSED).index(verdict.state))


def load() -> list[Requirement]:
    requirements = []
    for line in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            group = line.strip("[]")
        elif line and not line.startswith(";"):
            keys, *rest = line.split(" | ")
            requirements.append(Requirement(group, keys.split(), *rest))
    return requirements


def report(requirements: Sequence[Requirement], verdicts: Sequence[Verdict]) -> str:
    lines = []
    for index, (requirement, verdict) in enumerate(zip(requirements, verdicts)):
        if not index or requirement.group != requirements[index - 1].group:
            lines += ["", requirement.group]
        lines.append(f"  {verdict.state:12}  §{requirement.section:7} {requirement.text}" +
                     (f": {verdict.reason}" if verdict.reason else ""))
    states = [verdict.state for verdict in verdicts]
    totals = ", ".join(f"{states.count(state)} {state}" for state in (PASSED, FAILED, UNTESTABLE))
    return "\n".join([*lines[1:], "", totals])
