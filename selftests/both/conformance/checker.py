# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Apply the rules of section 9.2 to frames, in the order in which they were seen."""

from collections import Counter
from collections.abc import Collection

import psp
import wire
from frame import Checksum, Frame, Framing
from rules import Scene, rules_for
from traffic import Traffic
from verdict import FAILED, PASSED, Verdict
from wire import Packet

# The rules that apply before a packet is dissected
FRAME_RULES = ("mcrc", "psp-icv", "psp-nonce")


class Checker:
    """It judges the packets of `senders`, or all packets if there are none."""

    def __init__(self, senders: Collection[str] = (), link_gbps: float | None = None) -> None:
        self.senders = senders
        self.link_gbps = link_gbps
        self.traffic = Traffic()
        self.judged = 0
        self.kept: Counter[str] = Counter()
        self.broken: Counter[str] = Counter()
        self.first_breach: dict[str, str] = {}
        self.malformed: list[str] = []
        self.nonces: dict[tuple[int, int], bytes] = {}      # the ICV that each SPI and IV had

    def record(self, key: str, holds: bool, frame: Frame, detail: object) -> None:
        (self.kept if holds else self.broken)[key] += 1
        if not holds and key not in self.first_breach:
            self.first_breach[key] = f"packet {frame.number} from {frame.source} {detail}"

    def judge(self, packet: Packet) -> None:
        scene = Scene(self.traffic, self.traffic.forward(packet), self.traffic.reverse(packet),
                      self.link_gbps, bool(self.senders))
        for key, rule in rules_for(packet.opcode):
            if (holds := rule(packet, scene)) is not None:
                self.record(key, holds, packet.frame, packet)

    def judge_psp(self, frame: Frame) -> None:
        """A nonce needs no key. A second copy of one packet does not use it again."""
        if frame.icv != Checksum.UNSEEN:
            self.record("psp-icv", frame.icv == Checksum.VALID, frame,
                        f"of {len(frame.wrapped)} bytes")
        if frame.icv != Checksum.WRONG:
            head, icv = psp.header_of(frame.wrapped), frame.wrapped[-psp.ICV_BYTES:]
            self.record("psp-nonce", self.nonces.setdefault((head.spi, head.iv), icv) == icv, frame,
                        f"with SPI {head.spi:#x} and IV {head.iv:#x}")

    def feed(self, item: Frame | Packet) -> None:
        frame = item.frame if isinstance(item, Packet) else item
        is_judged = not self.senders or frame.source in self.senders
        self.judged += is_judged
        is_intact = frame.framing != Framing.PSP or bool(frame.datagram)
        if frame.framing.has_mcrc:
            is_intact = wire.is_sealed(frame.datagram)
            if is_judged:
                self.record("mcrc", is_intact, frame, f"of {len(frame.datagram)} bytes")
        elif frame.framing == Framing.PSP and is_judged:
            self.judge_psp(frame)
        # No field of such a packet can be trusted.
        if not is_intact:
            return
        try:
            packet = item if isinstance(item, Packet) else Packet(frame)
        except wire.Malformed as error:
            if is_judged:
                self.malformed.append(f"packet {frame.number} from {frame.source}: {error}")
            return
        self.traffic.forget_if_reset(packet)
        if is_judged:
            self.judge(packet)
        self.traffic.forward(packet).learn(packet)

    def verdicts(self) -> dict[str, Verdict]:
        """Of the rules that some packet bore on."""
        return {key: Verdict(PASSED) for key in self.kept} | {
            key: Verdict(FAILED, f"{count} of {count + self.kept[key]} packets; the first is "
                         f"{self.first_breach[key]}") for key, count in self.broken.items()}
