# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The rules of section 9.2 that packets alone can decide.

Each gives True or False, or None for a packet that it does not bear on. Its name,
with hyphens, is its key in requirements.txt.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import wire
from frame import Checksum
from traffic import Direction, Traffic
from wire import Packet

HIDDEN_PADDING = 3
ECHO_ERRORS = (0, 1, 3, 4, 5, 6)


class Scene(NamedTuple):
    traffic: Traffic
    forward: Direction
    reverse: Direction
    link_gbps: float | None
    at_sender: bool     # so the network has neither reordered nor changed its packets


Rule = Callable[[Packet, Scene], bool | None]
RULES: dict[str, tuple[Rule, tuple[int, ...]]] = {}

DATA = tuple(opcode for opcode, layers in wire.HEADERS.items() if wire.METH in layers)


def rule(*opcodes: int) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES[function.__name__.replace("_", "-")] = function, opcodes
        return function
    return register


@functools.cache
def rules_for(opcode: int) -> list[tuple[str, Rule]]:
    return [(key, function) for key, (function, opcodes) in RULES.items()
            if not opcodes or opcode in opcodes]


@rule()
def reserved_zero(packet: Packet, scene: Scene) -> bool | None:
    return not any(value for name, value in packet.fields.items() if name.startswith("reserved"))


@rule()
def whole_words(packet: Packet, scene: Scene) -> bool | None:
    """An echo response has no choice: it must repeat what it was sent."""
    if is_echo(packet, wire.ECHO_RESPONSE) or packet.is_filled:
        return None
    return len(packet.body) % 4 == 0


@rule()
def least_frame(packet: Packet, scene: Scene) -> bool | None:
    least = packet.frame.framing.least_bytes
    return len(packet.body) >= least if least else None


@rule()
def version_zero(packet: Packet, scene: Scene) -> bool | None:
    return not packet.version


@rule(*DATA)
def plain_qps(packet: Packet, scene: Scene) -> bool | None:
    """A QP number may have 32 bits, so only one that changes with the tag is wrong."""
    return scene.traffic.numbers_first_seen(packet) == (packet.source_qp, packet.dest_qp)


@rule(wire.ACK, wire.CONTROL)
def swapped_qps(packet: Packet, scene: Scene) -> bool | None:
    if packet.opcode == wire.CONTROL and not is_echo(packet, wire.ECHO_RESPONSE):
        return None
    if scene.reverse.has_asked:
        return True
    wrong = scene.traffic.unswapped(packet)
    answers_it = (packet.timestamp in wrong.flows[packet.flow].stamped
                  if packet.opcode == wire.ACK else packet.identifier in wrong.controls)
    return False if answers_it else None


@rule(*wire.SENDS)
def last_is_last(packet: Packet, scene: Scene) -> bool | None:
    if not (message := scene.forward.message(packet)):
        return True if packet.opcode in wire.LAST_OF_SEND else None
    if message.last_posn is not None:
        return bool(packet.posn <= message.last_posn and
                    (packet.opcode in wire.LAST_OF_SEND) == (packet.posn == message.last_posn))
    return packet.posn >= message.highest_posn if packet.opcode in wire.LAST_OF_SEND else None


@rule(*DATA)
def una_behind(packet: Packet, scene: Scene) -> bool | None:
    return not wire.before(packet.fsn, packet.una)


@rule(*DATA)
def timeout_marks(packet: Packet, scene: Scene) -> bool | None:
    if not packet.retransmit:
        return False if packet.timeout else None
    original = scene.forward.flows[packet.flow].originals.get(packet.fsn)
    return original and all(packet.fields[name] == original.fields[name]
                            for name in ("opcode", "tag", "msn", "posn"))


@rule(*DATA)
def true_padding(packet: Packet, scene: Scene) -> bool | None:
    if not packet.pad:
        return None
    if packet.opcode in (*wire.READS, *wire.ATOMICS, wire.ATOMIC_RESPONSE):
        return bool(packet.pad == len(packet.rest))
    return bool(packet.pad <= len(packet.rest))


def request_of(response: Packet, scene: Scene) -> Packet | None:
    message = scene.reverse.message(response)
    return message.first if message else None


@rule(*wire.RESPONSES)
def response_msn(packet: Packet, scene: Scene) -> bool | None:
    if request := request_of(packet, scene):
        return request.opcode in (wire.READS if packet.opcode == wire.READ_RESPONSE else
                                  wire.ATOMICS)
    # A flow that went idle before the capture began leaves no gap. A reply to it would.
    is_first = scene.forward.flows[packet.flow].next_fsn == packet.fsn and \
        not scene.forward.flows[packet.flow].has_gap
    return False if scene.reverse.is_whole and is_first and not packet.retransmit else None


@rule(wire.WRITE, wire.WRITE_IMM)
def write_payload(packet: Packet, scene: Scene) -> bool | None:
    return bool(packet.payload)


@rule(*DATA)
def rate_within_link(packet: Packet, scene: Scene) -> bool | None:
    return packet.rate <= scene.link_gbps if scene.link_gbps else None


@rule(*DATA)
def fresh_timestamp(packet: Packet, scene: Scene) -> bool | None:
    original = scene.forward.flows[packet.flow].originals.get(packet.fsn)
    return packet.timestamp != original.timestamp if original and packet.retransmit else None


@rule(*wire.WRITES)
def reth_constant(packet: Packet, scene: Scene) -> bool | None:
    message = scene.forward.message(packet)
    return message and all(packet.fields[name] == message.first.fields.get(name)
                           for name in ("address", "rkey", "length"))


def message_length(packet: Packet, scene: Scene) -> int | None:
    source = request_of(packet, scene) if packet.opcode == wire.READ_RESPONSE else packet
    return source.fields.get("length") if source else None


def overrun(packet: Packet, length: int, mtu: int) -> int:
    """How far the packet ends past its message, without any undeclared padding."""
    excess: int = packet.posn * mtu + len(packet.payload) - length
    return 0 if not packet.pad and 0 < excess <= HIDDEN_PADDING else excess


def fits(packet: Packet, length: int, mtu: int) -> bool:
    excess = overrun(packet, length, mtu)
    return len(packet.payload) <= mtu and (not excess or excess < 0 and len(packet.payload) == mtu)


@rule(*wire.WRITES)
def reth_whole(packet: Packet, scene: Scene) -> bool | None:
    return packet.length > len(packet.payload) if packet.posn else None


@rule(*wire.WRITES, wire.READ_RESPONSE)
def within_length(packet: Packet, scene: Scene) -> bool | None:
    """The MTU is not on the wire, so any that has fitted the connection so far will do."""
    if (length := message_length(packet, scene)) is None:
        return None
    return any(len(packet.payload) <= mtu and overrun(packet, length, mtu) <= 0
               for mtu in scene.forward.mtus)


@rule(*wire.WRITES, wire.READ_RESPONSE)
def ends_at_length(packet: Packet, scene: Scene) -> bool | None:
    length = message_length(packet, scene)
    if length is None or not within_length(packet, scene):
        return None
    if mtus := {mtu for mtu in scene.forward.mtus if fits(packet, length, mtu)}:
        scene.forward.mtus = mtus
    return bool(mtus)


@rule(*wire.WRITES)
def immediate_opcodes(packet: Packet, scene: Scene) -> bool | None:
    message = scene.forward.message(packet)
    if message and (message.first.opcode == wire.WRITE) != (packet.opcode == wire.WRITE):
        return False
    if packet.opcode != wire.WRITE_IMM:
        return True if packet.opcode == wire.WRITE_IMM_LAST else None
    return bool((packet.posn + 1) * len(packet.payload) < packet.length and
                len(packet.payload) in wire.MTUS)


@rule(wire.WRITE_IMM_LAST, wire.SEND_IMM)
def immediate_last(packet: Packet, scene: Scene) -> bool | None:
    if packet.opcode == wire.SEND_IMM:
        return last_is_last(packet, scene)
    return any(overrun(packet, packet.length, mtu) >= 0 for mtu in scene.forward.mtus)


@rule(*wire.ATOMICS, wire.ATOMIC_RESPONSE)
def atomic_single(packet: Packet, scene: Scene) -> bool | None:
    return not packet.posn


@rule(wire.FETCH_ADD)
def compare_zero(packet: Packet, scene: Scene) -> bool | None:
    return not packet.compare


def causes(ack: Packet, scene: Scene) -> list[Packet]:
    return scene.reverse.flows[ack.flow].stamped.get(ack.timestamp, [])


def is_nak(ack: Packet) -> bool:
    return not ack.is_cumulative


@rule(wire.ACK)
def ack_flow(packet: Packet, scene: Scene) -> bool | None:
    """Judged by the echo. A batch on several flows may share a timestamp."""
    if causes(packet, scene):
        return True
    flow = scene.reverse.flows[packet.flow]
    elsewhere = any(packet.timestamp in other.stamped for other in scene.reverse.flows.values())
    return False if elsewhere and scene.reverse.is_whole and not flow.has_gap else None


@rule(wire.ACK)
def cumulative_rises(packet: Packet, scene: Scene) -> bool | None:
    last = scene.forward.flows[packet.flow].last_ack
    if not last or is_nak(packet) or not scene.at_sender:
        return None
    return not wire.before(packet.cumulative, last.cumulative)


@rule(wire.ACK)
def max_ahead(packet: Packet, scene: Scene) -> bool | None:
    return not wire.before(packet.max_fsn, packet.cumulative)


def blamed(nak: Packet, scene: Scene) -> list[Packet]:
    return causes(nak, scene) if is_nak(nak) and not scene.reverse.has_unknown_opcode else []


@rule(wire.ACK)
def nak_names_packet(packet: Packet, scene: Scene) -> bool | None:
    if not (candidates := blamed(packet, scene)):
        return None
    # Section 8.5.3 lets a receiver without state answer UNA - 1.
    named = scene.reverse.flows[packet.flow].originals.get(packet.cumulative)
    stateless = any(packet.cumulative == cause.una - 1 & 0xffff for cause in candidates)
    return bool(packet.max_fsn == packet.cumulative and (stateless or any(
        cause.fsn == packet.cumulative and cause.tag == packet.tag
        for cause in (*candidates, *([named] if named else [])))))


@rule(wire.ACK)
def nak_names_message(packet: Packet, scene: Scene) -> bool | None:
    """A message can fail long after its packets came, and is then named through a later one."""
    named = [cause for cause in blamed(packet, scene) if cause.fsn == packet.cumulative]
    if not named:
        return None
    earlier = (packet.tag, packet.cdmsn) in scene.reverse.messages and packet.kind != wire.HRNR
    return packet.cdmsn == named[0].msn or (None if earlier else False)


@rule(wire.ACK)
def backoff_range(packet: Packet, scene: Scene) -> bool | None:
    return not packet.status & 0x10 if packet.kind in (wire.HRNR, wire.BRNR) else None


@rule(wire.ACK)
def cdmsn_cumulative(packet: Packet, scene: Scene) -> bool | None:
    last = scene.forward.flows[packet.flow].last_ack
    if not last or is_nak(packet) or last.tag != packet.tag or not scene.at_sender:
        return None
    return not wire.before(packet.cdmsn, last.cdmsn)


@rule(wire.ACK)
def nak_flow_count(packet: Packet, scene: Scene) -> bool | None:
    return 0 < packet.rate <= packet.flow if packet.status == wire.NAK_FLOW else None


@rule(wire.ACK)
def nak_no_rate(packet: Packet, scene: Scene) -> bool | None:
    return not packet.rate if is_nak(packet) and packet.status != wire.NAK_FLOW else None


@rule(wire.ACK)
def echoed_timestamp(packet: Packet, scene: Scene) -> bool | None:
    """Which packet was the latest to arrive, only the receiver knows."""
    if causes(packet, scene):
        return True
    flow = scene.reverse.flows[packet.flow]
    complete = flow.stamped and not flow.has_gap and packet.max_fsn in flow.originals
    return False if complete and not scene.reverse.has_unknown_opcode else None


@rule(wire.ACK)
def hrnr_bare(packet: Packet, scene: Scene) -> bool | None:
    return not packet.rest if packet.kind == wire.HRNR else None


@rule(wire.ACK)
def vector_present(packet: Packet, scene: Scene) -> bool | None:
    return bool(packet.rest) if packet.kind in (wire.SELECTIVE, wire.BRNR) else None


@rule(wire.ACK)
def vector_whole(packet: Packet, scene: Scene) -> bool | None:
    return len(packet.rest) >= wire.VECTOR_BYTES if packet.kind == wire.BRNR else None


@rule(wire.ACK)
def vectors_disjoint(packet: Packet, scene: Scene) -> bool | None:
    return set(packet.sacked).isdisjoint(packet.refused) if packet.kind == wire.BRNR else None


@rule(wire.ACK)
def bit_order(packet: Packet, scene: Scene) -> bool | None:
    """In any other order, the bit of MaxFSN would seldom be the last."""
    span = packet.max_fsn - packet.cumulative & 0xffff
    if not (packet.sacked or packet.refused) or not 0 < span <= 8 * wire.VECTOR_BYTES:
        return None
    return (packet.max_fsn in packet.sacked + packet.refused and
            not any(wire.before(packet.max_fsn, fsn) for fsn in packet.sacked))


@rule(wire.CANCEL)
def cancel_flows(packet: Packet, scene: Scene) -> bool | None:
    return bool(packet.flows)


def is_echo(packet: Packet, kind: int) -> bool:
    return bool(packet.opcode == wire.CONTROL and packet.type == kind)


def echo_request(packet: Packet, scene: Scene) -> Packet | None:
    is_response = is_echo(packet, wire.ECHO_RESPONSE)
    return scene.reverse.controls.get(packet.identifier) if is_response else None


@rule(wire.CONTROL)
def control_identifier(packet: Packet, scene: Scene) -> bool | None:
    if not is_echo(packet, wire.ECHO_RESPONSE) or echo_request(packet, scene):
        return is_echo(packet, wire.ECHO_RESPONSE) or None
    answers_another = any(request.timestamp == packet.timestamp
                          for request in scene.reverse.controls.values())
    return False if answers_another else None


@rule(wire.CONTROL)
def echo_repeats(packet: Packet, scene: Scene) -> bool | None:
    request = echo_request(packet, scene)
    return request and all(packet.fields[name] == request.fields[name]
                           for name in ("flow", "tag", "timestamp"))


@rule(wire.CONTROL)
def request_no_error(packet: Packet, scene: Scene) -> bool | None:
    return not packet.error if is_echo(packet, wire.ECHO_REQUEST) else None


@rule(wire.CONTROL)
def known_error(packet: Packet, scene: Scene) -> bool | None:
    return packet.error in ECHO_ERRORS if is_echo(packet, wire.ECHO_RESPONSE) else None


@rule(wire.CONTROL)
def echo_payload(packet: Packet, scene: Scene) -> bool | None:
    request = echo_request(packet, scene)
    return request and packet.rest == request.rest


@rule(*DATA)
def hop_limit(packet: Packet, scene: Scene) -> bool | None:
    """Marking is optional."""
    if not packet.frame.is_ipv6:
        return None
    if packet.frame.hop_limit < 0x80:
        return True
    if not packet.retransmit:
        return False
    port = scene.forward.flows[packet.flow].ports.get(packet.fsn)
    return None if port is None else packet.frame.source_port == port


@rule()
def udp_checksum(packet: Packet, scene: Scene) -> bool | None:
    return {Checksum.VALID: True, Checksum.WRONG: False}.get(packet.frame.checksum)
