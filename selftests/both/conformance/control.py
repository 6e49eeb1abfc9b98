# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The device's settings and counters, which verbs does not reach.

A vendor's program translates; Documentation/conformance.md has its protocol.
"""

from child import Child
from verdict import Failure, Untestable

SLOW_TIMERS = dict(rto_min_us=1_000_000, rto_max_us=1_000_000, default_rtt_us=1_000_000,
                   max_ack_age=127)

# One flow with room for any case, and the baseline algorithm.
PLAIN = SLOW_TIMERS | dict(
    baseline=1, tx_flows=1, rx_flows=64, fast_start_qwnd=64, fast_start_burst=64, fwnd_max=128,
    qwnd_min=1, epsilon=1, beta_permille=500, lambda_permille=1000, skip_slow_flows=0,
    sack_retransmit=1, sack_tolerance_permille=0, send_last=1)


class Control:
    def __init__(self, command: str | None) -> None:
        self.child = Child("control program", command) if command else None

    def ask(self, line: str, subject: str) -> list[str]:
        if not self.child:
            raise Untestable(f"needs {subject}, and there is no control program")
        outcome, *words = self.child.ask(line)
        if outcome == "unsupported":
            raise Untestable(f"the control program does not know {' '.join(words) or subject}")
        if outcome == "error":
            raise Failure(f"cannot use {subject}: {' '.join(words)}")
        return words

    def configure(self, base: dict[str, int], settings: dict[str, int]) -> None:
        """For the next QP. What is not named returns to the device's own value."""
        if settings or self.child:
            values = base | settings
            self.ask(" ".join(["configure", *(f"{name}={values[name]}" for name in values)]),
                     f"the settings {', '.join(settings or values)}")

    def set_links(self, mask: int) -> None:
        """Until the next configure(), which leaves only the first port's link up."""
        self.ask(f"links {mask}", "the ports' links")

    def use_profile(self, name: str, **settings: int) -> None:
        """For every destination, until the next configure()."""
        self.ask(" ".join(["profile", name, *(f"{key}={settings[key]}" for key in settings)]),
                 f"the profile {name}")

    def counter(self, name: str) -> int:
        words = self.ask(f"counter {name}", f"the counter {name}")
        if len(words) != 1 or not words[0].isdigit():
            raise Failure(f"the counter {name} reads '{' '.join(words)}'")
        return int(words[0])

    def close(self) -> None:
        if self.child:
            self.child.close()
