# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What a link does to its packets, and the queueing disciplines that do it."""

from typing import NamedTuple


class Impairment(NamedTuple):
    rate: int = 0           # bit/s; 0 is unshaped
    delay: int = 0          # microseconds, one way
    loss: float = 0         # this and the next three are percentages
    reorder: float = 0
    duplicate: float = 0
    corrupt: float = 0
    ecn: int = 0            # queue length in packets at which marking starts
    limit: int = 1000       # queue length in packets at which dropping starts

    def check(self) -> None:
        if self.reorder and not self.delay:
            raise ValueError("--reorder needs --delay: a packet overtakes by skipping it")
        if self.ecn and not self.rate:
            raise ValueError("--ecn needs --rate: without one no queue builds up")
        if 3 * self.ecn > self.limit:
            raise ValueError("--limit must be at least three times --ecn")

    def qdiscs(self, link: str, mtu: int, generation: int) -> list[str]:
        """Return tc commands that replace whatever the link has.

        Replacing a netem under its own handle would keep some old settings,
        so each generation takes handles of its own.
        """
        if self == Impairment(loss=100):
            return [f"qdisc replace dev {link} root pfifo limit 0"]
        netem, tbf, red = (f"{1 + generation % 4096 * 3 + i:x}:" for i in range(3))
        root = (f"qdisc replace dev {link} root handle {netem} netem limit {self.limit} "
                f"delay {self.delay}us loss {self.loss:f}% reorder {self.reorder:f}% "
                f"duplicate {self.duplicate:f}% corrupt {self.corrupt:f}%")
        if not self.ecn:
            return [f"{root} rate {self.rate}bit"]

        # netem's own shaper queues where red cannot see it.
        limit = self.limit * mtu
        return [root,
                f"qdisc add dev {link} parent {netem}1 handle {tbf} tbf "
                f"rate {self.rate}bit burst {max(4 * mtu, self.rate // 8000)} limit {limit}",
                f"qdisc add dev {link} parent {tbf}1 handle {red} red ecn limit {limit} "
                f"min {self.ecn * mtu} max {3 * self.ecn * mtu} avpkt {mtu} "
                f"burst {self.ecn + 1} probability 1 bandwidth {self.rate}bit"]
