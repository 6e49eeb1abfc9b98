# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The ways in which a case, or the whole run, can end."""

from typing import NamedTuple

PASSED, FAILED, UNTESTABLE = "passed", "failed", "not testable"


class Verdict(NamedTuple):
    state: str
    reason: str = ""


class Failure(Exception):
    """The device broke the requirement."""


class Late(Failure):
    """A failure that a stall of either host could also cause, so the case runs again."""


class Missing(Failure):
    """What had to happen did not, for far longer than it should take."""


class Untestable(Exception):
    """The device or the set-up lacks what the case needs."""


class Fatal(Exception):
    """The run cannot go on."""


def need(condition: object, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


def same(actual: object, expected: object, what: str) -> None:
    if actual != expected:
        raise Failure(f"{what}: got {actual!r:.200}, expected {expected!r:.200}")


def lasted(seconds: float, least: float, most: float, what: str) -> None:
    """A stall can only lengthen an interval."""
    complaint = f"{what} took {seconds * 1e3:.0f} ms, not {least * 1e3:.0f} to {most * 1e3:.0f}"
    need(seconds >= least, complaint)
    if seconds > most:
        raise Late(complaint)
