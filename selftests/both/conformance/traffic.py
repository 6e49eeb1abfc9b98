# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What earlier packets have shown, for the rules that span several.

A capture may begin late, hold one direction only, or miss packets. So what is not
known here is never held against a sender.
"""

from collections import defaultdict
from dataclasses import dataclass, field

import wire
from wire import Packet

# An MSN is used again after 65,536 messages, and must be forgotten before that.
REMEMBERED_MESSAGES = 8192


@dataclass
class Message:
    first: Packet
    highest_posn: int = 0
    last_posn: int | None = None        # as a last-packet opcode gave it


@dataclass
class Flow:
    originals: dict[int, Packet] = field(default_factory=dict)      # by FSN
    ports: dict[int, int] = field(default_factory=dict)             # each FSN's latest entropy
    stamped: dict[int, list[Packet]] = field(default_factory=lambda: defaultdict(list))
    next_fsn: int = 0
    has_gap: bool = False
    last_ack: Packet | None = None      # of the opposite direction's flow


class Direction:
    """What one QP has sent to the other."""

    def __init__(self) -> None:
        self.flows: dict[int, Flow] = defaultdict(Flow)
        self.messages: dict[tuple[int, int], Message] = {}
        self.controls: dict[int, Packet] = {}
        self.mtus = set(wire.MTUS)
        self.has_unknown_opcode = False
        self.has_asked = False

    def message(self, packet: Packet) -> Message | None:
        return self.messages.get((packet.tag, packet.msn))

    @property
    def is_whole(self) -> bool:
        """Has every flow been seen from its first FSN on?"""
        flows = [flow for flow in self.flows.values() if flow.next_fsn or flow.stamped]
        return bool(flows) and not any(flow.has_gap for flow in flows)

    def restarts_with(self, packet: Packet) -> bool:
        """After a reset, the same QP numbers begin again."""
        return bool(packet.is_data and not packet.retransmit and packet.fsn == packet.una == 0
                    and 0 in self.flows[packet.flow].originals)

    def learn_data(self, packet: Packet) -> None:
        flow = self.flows[packet.flow]
        flow.stamped[packet.timestamp].append(packet)
        flow.ports[packet.fsn] = packet.frame.source_port
        flow.has_gap |= wire.before(flow.next_fsn, packet.fsn) or (
            not flow.originals and packet.fsn != 0)
        if not wire.before(packet.fsn, flow.next_fsn):
            flow.next_fsn = packet.fsn + 1 & 0xffff
        if not packet.retransmit:
            flow.originals[packet.fsn] = packet
            flow.originals.pop(packet.fsn ^ 0x8000, None)
        if packet.opcode in wire.RESPONSES:
            return

        message = self.messages.setdefault((packet.tag, packet.msn), Message(packet))
        message.highest_posn = max(message.highest_posn, packet.posn)
        if packet.opcode in (*wire.LAST_OF_SEND, wire.WRITE_IMM_LAST):
            message.last_posn = packet.posn
        if len(self.messages) > REMEMBERED_MESSAGES:
            del self.messages[next(iter(self.messages))]

    def learn(self, packet: Packet) -> None:
        self.has_unknown_opcode |= packet.opcode not in wire.HEADERS
        self.has_asked |= packet.is_data or packet.opcode == wire.CONTROL and not packet.type
        if packet.is_data:
            self.learn_data(packet)
        elif packet.is_cumulative:
            self.flows[packet.flow].last_ack = packet
        elif packet.opcode == wire.CONTROL and packet.type == wire.ECHO_REQUEST:
            self.controls[packet.identifier] = packet


class Traffic:
    def __init__(self) -> None:
        self.directions: dict[tuple[str, str, int, int], Direction] = defaultdict(Direction)
        self.first_numbers: dict[tuple[str, int, int], tuple[int, int]] = {}

    def forward(self, packet: Packet) -> Direction:
        frame = packet.frame
        return self.directions[frame.source, frame.destination, packet.source_qp, packet.dest_qp]

    def reverse(self, packet: Packet) -> Direction:
        frame = packet.frame
        return self.directions[frame.destination, frame.source, packet.dest_qp, packet.source_qp]

    def unswapped(self, packet: Packet) -> Direction:
        frame = packet.frame
        return self.directions[frame.destination, frame.source, packet.source_qp, packet.dest_qp]

    def numbers_first_seen(self, packet: Packet) -> tuple[int, int]:
        """The QP fields of the first packet that had the same 24-bit numbers."""
        key = packet.frame.source, packet.source_qp & 0xffffff, packet.dest_qp & 0xffffff
        return self.first_numbers.setdefault(key, (packet.source_qp, packet.dest_qp))

    def forget_if_reset(self, packet: Packet) -> None:
        forward = self.forward(packet)
        if not forward.restarts_with(packet):
            return
        for direction in (forward, self.reverse(packet)):
            direction.messages.clear()
            direction.mtus = set(wire.MTUS)
            for flow in direction.flows.values():
                flow.originals.clear()
                flow.last_ack = None
                flow.has_gap = True
