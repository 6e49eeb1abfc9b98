# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The scripted peer of one case: its connection, its requests and its acks.

It does nothing unasked. It never retransmits, and acks only when the case says so.
"""

import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import greeting
import wire
from control import Control
from endpoint import ACK_DSCP, Endpoint
from link import FIRST_ENTROPY, Link, Path
from psp_link import PspLink
from verbs import PATIENCE, Application, Refused, State
from verdict import FAILED, PASSED, Untestable, Verdict, need
from wire import Packet

# Every echo is this much older than the truth, as on a long path. The device then tolerates
# the peer's own delays, which could otherwise exceed MaxAckAge.
PATH_SECONDS = 0.05
ECHO_AT = 28

timestamps = itertools.count(0x1000_0000, 0x101)


@dataclass
class Outgoing:
    opcode: int
    payload: bytes
    fields: dict[str, int]

    def __getattr__(self, name: str) -> int:
        return self.fields[name]


def pattern(length: int, seed: int = 0) -> bytes:
    """No byte is zero, and the period divides no MTU."""
    period = bytes(range(1, 252))
    return (period * (length // len(period) + 2))[seed * 37 % len(period):][:length]


def elapsed(first: Packet, second: Packet) -> float:
    """By the device's clock, which no delay on the way can disturb."""
    return float((second.timestamp - first.timestamp & 0xffffffff) / 1e9)


class Peer(Endpoint):
    def __init__(self, link: Link, app: Application, control: Control) -> None:
        super().__init__(link)
        self.app = app
        self.control = control
        self.mtu = 0
        self.token = 0      # under PSP
        self.counts_before: dict[str, int] = {}
        self.counter_verdicts: dict[str, Verdict] = {}

        # As requester: the next numbers
        self.fsn: Counter[int] = Counter()
        self.msn: Counter[int] = Counter()
        self.csn: Counter[int] = Counter()
        self.words = 0

        # As responder
        self.unacked: dict[int, dict[int, Packet]] = defaultdict(dict)
        self.seen: set[tuple[int, int]] = set()
        self.cumulative: dict[int, int] = defaultdict(lambda: 0xffff)
        self.cdmsn: dict[int, int] = defaultdict(lambda: 0xffff)
        self.delivered: dict[tuple[int, int], set[int]] = defaultdict(set)
        self.last_posn: dict[tuple[int, int], int] = {}

    # The connection

    def path_where(self, condition: Callable[[Path], bool], what: str) -> Path:
        for path in self.link.paths:
            if condition(path):
                return path
        raise Untestable(f"no --path has {what}")

    def second_path(self) -> Path:
        return self.path_where(lambda path: path.device == self.path.device and path != self.path,
                               "a second address of the peer for the first of the device")

    def add_tag(self, tag: int, on_srq: bool = False) -> None:
        try:
            self.app.call("create", tag, 0, int(on_srq))
        except Refused as refusal:
            raise Untestable(f"the device has no tag {tag}: {refusal}") from None

    def create(self, tags: Sequence[int] = (0,), cq: int = 512, srq: int = 0,
               private: Sequence[int] = ()) -> None:
        """Leaves the QP in INIT. With an SRQ, the `private` tags do not use it."""
        self.cq_size, = self.app.numbers("queues", cq, srq)
        self.app.region = self.app.register()
        self.device_qp, = self.app.numbers("create", 0, 0, int(srq and 0 not in private))
        for tag in tags[1:]:
            self.add_tag(tag, bool(srq) and tag not in private)
        self.app.modify("state access pkey port", State.INIT)

    def ready(self, mtu: int = 1024, rq_psn: Sequence[int] = (0,), sq_psn: Sequence[int] = (0,),
              timeout: int = 20, retry: int = 7, rnr_retry: int = 7, reads: int = 8,
              hop_limit: int = 64, greets: bool = True) -> None:
        """From INIT to RTS. The PSNs are those of tags 0, 1 and so on (section 10.3)."""
        self.mtu = mtu
        for tag, psn in enumerate(rq_psn):
            self.csn[tag], self.msn[tag] = divmod(psn, 1 << 16)
            if tag:
                self.app.modify("rq_psn", tag=tag, psn=psn)
        self.app.modify("state av mtu dest_qp rq_psn dest_reads rnr_timer", State.RTR,
                        psn=rq_psn[0], mtu=mtu, dest_qp=self.qp, source=self.path.device,
                        destination=self.path.peer, reads=reads, hop_limit=hop_limit)
        for tag, psn in enumerate(sq_psn):
            self.cdmsn[tag] = psn - 1 & 0xffff
            if tag:
                self.app.modify("sq_psn", tag=tag, psn=psn)
        self.app.modify("state timeout retry rnr_retry sq_psn reads", State.RTS, psn=sq_psn[0],
                        timeout=timeout, retry=retry, rnr_retry=rnr_retry, reads=reads)
        if greets and isinstance(self.link, PspLink):
            self.token = greeting.exchange(self, self.link)

    def connect(self, tags: Sequence[int] = (0,), cq: int = 512, srq: int = 0,
                private: Sequence[int] = (), **attributes: Any) -> None:
        self.create(tags, cq, srq, private)
        self.ready(**attributes)

    def finish(self) -> None:
        self.settle(0)
        self.app.reset()
        self.link.forget_senders()

    def counted(self, name: str, least: int, most: int | None = None) -> None:
        """Judges the counter alone: the case goes on, whatever it reads."""
        if name not in self.counts_before:
            return
        most = least if most is None else most
        deadline = time.monotonic() + PATIENCE
        while (change := self.control.counter(name) - self.counts_before[name]) < least and \
                time.monotonic() < deadline:
            time.sleep(0.01)
        expected = least if least == most else f"{least} to {most}"
        self.counter_verdicts[name] = (Verdict(PASSED) if least <= change <= most else
                                       Verdict(FAILED, f"it rose by {change}, not {expected}"))

    # As requester. A packet takes its numbers when it is made, and is sent by emit().

    def packet(self, opcode: int, payload: bytes = b"", flow: int = 0, **fields: int) -> Outgoing:
        if "fsn" not in fields:
            fields["fsn"] = self.fsn[flow] & 0xffff
            self.fsn[flow] += 1
        return Outgoing(opcode, payload, dict(flow=flow, ack_request=1) | fields)

    def renumbered(self, refused: Outgoing, flow: int = 0) -> Outgoing:
        """The same data under a new FSN, whose UNA gives up all earlier ones."""
        fields = {name: value for name, value in refused.fields.items()
                  if name not in ("flow", "fsn")}
        again = self.packet(refused.opcode, refused.payload, flow, **fields)
        again.fields["una"] = again.fsn
        return again

    def numbers(self, tag: int, takes_receive: bool) -> dict[str, int]:
        numbers = dict(tag=tag, msn=self.msn[tag] & 0xffff,
                       csn=self.csn[tag] & 0xffff if takes_receive else 0)
        self.msn[tag] += 1
        self.csn[tag] += takes_receive
        return numbers

    def split(self, data: bytes, opcode: int, last: int, common: dict[str, int],
              **on_last: int) -> list[Outgoing]:
        pieces = [data[at:at + self.mtu] for at in range(0, len(data), self.mtu)] or [b""]
        return [*(self.packet(opcode, piece, posn=posn, **common)
                  for posn, piece in enumerate(pieces[:-1])),
                self.packet(last, pieces[-1], posn=len(pieces) - 1, **common, **on_last)]

    def target(self, offset: int) -> dict[str, int]:
        return dict(address=self.app.region.address + offset, rkey=self.app.region.rkey)

    def send(self, data: bytes, last: int = wire.SEND_LAST, tag: int = 0, flow: int = 0,
             **on_last: int) -> list[Outgoing]:
        return self.split(data, wire.SEND, last, self.numbers(tag, True) | {"flow": flow},
                          **on_last)

    def write(self, offset: int, data: bytes, immediate: int | None = None, tag: int = 0,
              **fields: int) -> list[Outgoing]:
        common = (self.numbers(tag, immediate is not None) | self.target(offset) |
                  {"length": len(data)} | fields)
        if immediate is None:
            return self.split(data, wire.WRITE, wire.WRITE, common)
        return self.split(data, wire.WRITE_IMM, wire.WRITE_IMM_LAST, common, immediate=immediate)

    def word(self, **fields: int) -> Outgoing:
        """A Write of 8 bytes, to a place of its own."""
        self.words += 1
        return self.write(0x10000 + 8 * self.words, pattern(8, self.words), **fields)[0]

    def note(self, tag: int = 0, flow: int = 0) -> Outgoing:
        """A Send of 8 bytes of its own."""
        self.words += 1
        return self.send(pattern(8, self.words), tag=tag, flow=flow)[0]

    def read(self, offset: int, length: int, tag: int = 0, **fields: int) -> Outgoing:
        immediate = "immediate" in fields
        return self.packet(wire.READ_IMM if immediate else wire.READ, length=length,
                           **self.numbers(tag, immediate) | self.target(offset) | fields)

    def atomic(self, opcode: int, offset: int, **fields: int) -> Outgoing:
        return self.packet(opcode, **self.numbers(0, False) | self.target(offset) | fields)

    def response(self, request: Packet, data: bytes = b"", **fields: int) -> list[Outgoing]:
        opcode = wire.READ_RESPONSE if request.opcode in wire.READS else wire.ATOMIC_RESPONSE
        return self.split(data, opcode, opcode, dict(tag=request.tag, msn=request.msn) | fields)

    def encode(self, packet: Outgoing, **changes: int) -> bytes:
        """Without the mCRC."""
        return wire.encode(packet.opcode, packet.payload,
                           **dict(dest_qp=self.device_qp, source_qp=self.qp) | packet.fields |
                           changes)

    def emit(self, packet: Outgoing, how: dict[str, Any] | None = None, **changes: int) -> int:
        """`how` is for put(). Gives the packet's timestamp."""
        timestamp = next(timestamps) & 0xffffffff
        self.put(self.link.seal(self.encode(packet, timestamp=timestamp, **changes)),
                 **{"port": FIRST_ENTROPY + packet.flow} | (how or {}))
        return timestamp

    def exchange(self, packet: Outgoing, how: dict[str, Any] | None = None,
                 **changes: int) -> Packet:
        """Gives the ack or NAK that echoes the packet, and drops earlier ones."""
        timestamp = self.emit(packet, how, **changes)
        acks = self.inbox["ack"]
        self.until(lambda: any(ack.timestamp == timestamp for ack in acks),
                   f"an ack that echoes FSN {changes.get('fsn', packet.fsn)}")
        while (ack := acks.popleft()).timestamp != timestamp:
            pass
        return ack

    def deliver(self, *packets: Outgoing, how: dict[str, Any] | None = None,
                **changes: int) -> Packet:
        """Each must be acknowledged. Gives the last ack."""
        for packet in packets:
            ack = self.exchange(packet, how, **changes)
            need(ack.flow == packet.flow and ack.acknowledges(packet.fsn),
                 f"FSN {packet.fsn} of flow {packet.flow} was answered with {ack}")
        return ack

    def placed(self, write: Outgoing, is_placed: bool = True) -> None:
        offset = write.address - self.app.region.address + write.posn * self.mtu
        self.app.holds(offset, write.payload if is_placed else bytes(len(write.payload)))

    def cancel(self, posted_csn: int, tag: int = 0) -> float:
        return self.put(self.link.seal(wire.encode(
            wire.CANCEL, dest_qp=self.device_qp, source_qp=self.qp, tag=tag, flows=64,
            posted_csn=posted_csn)), dscp=ACK_DSCP).time

    # As responder

    def note_data(self, packet: Packet) -> None:
        super().note_data(packet)
        if (packet.flow, packet.fsn) not in self.seen:
            self.seen.add((packet.flow, packet.fsn))
            self.unacked[packet.flow][packet.fsn] = packet

    def data(self, count: int) -> list[Packet]:
        return self.take("data", count)

    def ends_message(self, packet: Packet) -> bool:
        if packet.opcode in wire.WRITES:
            return bool((packet.posn + 1) * self.mtu >= packet.length)
        return bool(packet.opcode != wire.SEND or len(packet.payload) < self.mtu)

    def account_for(self, packet: Packet) -> None:
        if packet.opcode in wire.RESPONSES:
            return
        self.delivered[packet.tag, packet.msn].add(packet.posn)
        if self.ends_message(packet):
            self.last_posn[packet.tag, packet.msn] = packet.posn
        while (message := (packet.tag, self.cdmsn[packet.tag] + 1 & 0xffff)) in self.last_posn \
                and len(self.delivered[message]) > self.last_posn[message]:
            self.cdmsn[packet.tag] = message[1]

    def forge(self, cause: Packet, vectors: bytes = b"", rtt: float | None = None,
              path_seconds: float = PATH_SECONDS, interface: int = 0, **fields: int) -> float:
        """Any ack at all, in answer to `cause`. Gives the time just before it left.

        With `rtt`, the device measures that round trip, plus the true time on the way.
        """
        body = wire.encode(wire.ACK, vectors, **dict(
            flow=cause.flow, dest_qp=self.device_qp, source_qp=self.qp, tag=cause.tag,
            cumulative=cause.fsn, max_fsn=fields.get("cumulative", cause.fsn),
            cdmsn=self.cdmsn[cause.tag]) | fields)

        def stamped() -> bytes:
            echo = (cause.timestamp - int(path_seconds * 1e9) if rtt is None else
                    self.device_clock() - int(rtt * 1e9))
            return self.link.seal(body[:ECHO_AT] + (echo & 0xffffffff).to_bytes(4, "big") + vectors)

        return self.put(stamped, port=FIRST_ENTROPY + cause.flow, dscp=ACK_DSCP,
                        interface=interface or cause.frame.interface).time

    def ack(self, through: Packet | None = None, sacked: Sequence[Packet] = (),
            refused: Sequence[Packet] = (), backoff: int = 15, vector_bytes: int | None = None,
            **fields: Any) -> float:
        """A true ack of one flow: all up to `through`, and single packets beyond it."""
        named = [*([through] if through else []), *sacked, *refused]
        cause = max(named, key=lambda packet: packet.fsn - named[0].fsn + 0x8000 & 0xffff)
        flow = cause.flow
        for candidate in (cause.una - 1 & 0xffff, *([through.fsn] if through else [])):
            if wire.before(self.cumulative[flow], candidate):
                self.cumulative[flow] = candidate
        cumulative = self.cumulative[flow]
        sacked_fsns = [packet.fsn for packet in sacked]
        refused_fsns = [packet.fsn for packet in refused]

        for fsn in refused_fsns:
            self.unacked[flow].pop(fsn, None)
        for fsn in list(self.unacked[flow]):
            if fsn in sacked_fsns or not wire.before(cumulative, fsn):
                self.account_for(self.unacked[flow].pop(fsn))

        status, vectors = wire.IN_ORDER, b""
        if sacked or refused:
            status, vectors = wire.SELECTIVE, wire.vector(cumulative, sacked_fsns)
        if refused:
            status, vectors = wire.BRNR | backoff, vectors + wire.vector(cumulative, refused_fsns)
        return self.forge(cause, vectors[:vector_bytes], **dict(
            cumulative=cumulative, max_fsn=cause.fsn, status=status) | fields)

    def nak(self, packet: Packet, status: int, **fields: Any) -> float:
        """An HRNR has the true echo, by which a sender may tell which copy it answers."""
        return self.forge(packet, status=status, cdmsn=packet.msn,
                          path_seconds=0 if status & 0xe0 == wire.HRNR else PATH_SECONDS, **fields)

    def absorb(self, count: int) -> list[Packet]:
        """Acks packets as they come. Gives them in the order of their messages."""
        packets: dict[tuple[int, int], Packet] = {}
        while len(packets) < count:
            batch = [self.next("data")]
            self.settle(0)
            batch += self.data(min(len(self.inbox["data"]), count - len(packets) - 1))
            new = {(packet.flow, packet.fsn): packet for packet in batch
                   if packet.fsn in self.unacked[packet.flow]}
            packets |= new
            for last in {packet.flow: packet for packet in new.values()}.values():
                self.ack(last)
        first = next(iter(packets.values()))
        return sorted(packets.values(), key=lambda packet: (
            packet.tag, packet.msn - first.msn + 0x8000 & 0xffff, packet.posn))
