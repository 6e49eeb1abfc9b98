# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""How a case is declared, and how one is run."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from checker import Checker
from control import PLAIN, Control
from frame import Framing
from link import Link
from peer import Peer
from verbs import Application
from verdict import FAILED, PASSED, UNTESTABLE, Failure, Late, Missing, Untestable, Verdict
from wire import Packet

ATTEMPTS = 4
SHOWN_PACKETS = 12

Script = Callable[[Peer], None]


@dataclass
class Case:
    name: str
    script: Script
    keys: list[str]
    timed: bool
    framings: tuple[Framing, ...]
    base: dict[str, int]
    settings: dict[str, int]


@dataclass
class Outcome:
    verdict: Verdict = Verdict(PASSED)
    counters: dict[str, Verdict] = field(default_factory=dict)      # by key
    rules: dict[str, Verdict] = field(default_factory=dict)
    last_packets: list[Packet] = field(default_factory=list)
    is_doubtful: bool = False


CASES: list[Case] = []


def case(keys: str, timed: bool = False, base: dict[str, int] = PLAIN,
         framings: tuple[Framing, ...] = (Framing.UDP,),
         **settings: int) -> Callable[[Script], Script]:
    """Declares a case for these keys of requirements.txt.

    It cannot run without its settings. Those of `base` apply if there is a control program.
    A `timed` case has upper bounds on time, and needs hosts that are not overloaded.
    It runs only against a device that is set to one of its `framings`.
    """
    def register(script: Script) -> Script:
        name = f"{script.__module__.split('.')[-1]}.{script.__name__}"
        CASES.append(Case(name, script, keys.split(), timed, framings, base, settings))
        return script
    return register


def load() -> list[Case]:
    for path in sorted(Path(__file__).with_name("cases").glob("*.py")):
        importlib.import_module(f"cases.{path.stem}")
    return CASES


def verdict_of(error: Exception) -> Verdict:
    return Verdict(UNTESTABLE if isinstance(error, Untestable) else FAILED, str(error))


def apply_rules(peer: Peer) -> dict[str, Verdict]:
    checker = Checker(peer.device_addresses, peer.app.link_gbps)
    for number, item in enumerate(peer.history, 1):
        (item.frame if isinstance(item, Packet) else item).number = number
        checker.feed(item)
    return checker.verdicts()


def attempt(case: Case, peer: Peer) -> Outcome:
    outcome = Outcome()
    waited_in_vain = False
    counters = [key for key in case.keys if key.startswith("#")]
    try:
        peer.control.configure(case.base, case.settings)
        for key in counters:
            try:
                peer.counts_before[key[1:]] = peer.control.counter(key[1:])
            except (Untestable, Failure) as error:
                outcome.counters[key] = verdict_of(error)
        case.script(peer)
        if peer.malformed:
            raise Failure(f"the device sent a malformed packet: {peer.malformed[0]}")
    except (Untestable, Failure) as error:
        outcome.verdict = verdict_of(error)
        outcome.is_doubtful = isinstance(error, Late)
        waited_in_vain = isinstance(error, Missing)
    finally:
        peer.finish()

    for key in counters:
        unread = outcome.verdict if outcome.verdict.state == UNTESTABLE else \
            Verdict(UNTESTABLE, f"{case.name} ended before reading it")
        outcome.counters.setdefault(key, peer.counter_verdicts.get(key[1:]) or unread)
    # A long wait brings timeouts of its own, which are no excuse for it.
    if peer.was_too_slow:
        excuse = Verdict(UNTESTABLE, "the device timed out before the peer could answer")
        for key, verdict in outcome.counters.items():
            if verdict.state == FAILED:
                outcome.counters[key], outcome.is_doubtful = excuse, True
        if outcome.verdict.state == FAILED and not waited_in_vain:
            outcome.verdict, outcome.is_doubtful = excuse, True
        outcome.is_doubtful |= outcome.verdict.state == FAILED
    outcome.rules = apply_rules(peer)
    outcome.last_packets = peer.received()[-SHOWN_PACKETS:]
    return outcome


def run(case: Case, link: Link, app: Application, control: Control) -> Outcome:
    """Only a failure that slowness can explain gets another attempt."""
    for _ in range(ATTEMPTS):
        outcome = attempt(case, Peer(link, app, control))
        if not outcome.is_doubtful:
            break
    return outcome
