# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Steps that cases of several subjects share."""

from typing import Any

import wire
from frame import Framing
from peer import Outgoing, Peer, elapsed, pattern
from verbs import State, Work
from verdict import need, same
from wire import Packet


def still_works(peer: Peer, word: Outgoing | None = None) -> None:
    word = word or peer.word()
    peer.deliver(word)
    peer.placed(word)
    same(peer.app.state(), State.RTS, "the QP's state")


def discarded(peer: Peer, datagram: bytes, word: Outgoing) -> None:
    """The datagram, a spoilt form of `word`, leaves no trace."""
    peer.put(datagram)
    peer.silence()
    peer.placed(word, False)
    still_works(peer, word)


def gets_nak(peer: Peer, packet: Outgoing, *statuses: int) -> Packet:
    peer.emit(packet)
    while (nak := peer.next("ack")).is_cumulative:
        need(not nak.acknowledges(packet.fsn), f"the packet was accepted by {nak}")
    need(nak.kind in statuses, f"the answer was {nak}, not status {statuses[0]:#x}")
    return nak


def gets_brnr(peer: Peer, packet: Outgoing, **changes: int) -> Packet:
    ack = peer.exchange(packet, **changes)
    need(ack.kind == wire.BRNR and packet.fsn in ack.refused and not ack.acknowledges(packet.fsn),
         f"FSN {packet.fsn} had no receive, and was answered with {ack}")
    return ack


def writes_out(peer: Peer, count: int, **request: Any) -> tuple[list[int], list[Packet]]:
    """The device sends this many messages of one packet. Gives their ids and the packets."""
    return [peer.app.post(**request) for _ in range(count)], peer.data(count)


def measure_rtt(peer: Peer, seconds: float, **fields: int) -> None:
    ids, (packet,) = writes_out(peer, 1)
    peer.ack(packet, rtt=seconds, **fields)
    peer.app.completes(*ids)


def fixed_rto(milliseconds: int) -> dict[str, int]:
    return dict(rto_min_us=1000 * milliseconds, rto_max_us=1000 * milliseconds)


def first_timeout(peer: Peer) -> float:
    """How long the device waits before it sends a new packet again."""
    _, (packet,) = writes_out(peer, 1)
    while (again := peer.next("timeout")).msn != packet.msn:
        pass
    return elapsed(packet, again)


def fsns(packets: list[Packet]) -> list[int]:
    return [packet.fsn for packet in packets]


def carries_everything(peer: Peer) -> list[Packet]:
    """Each kind of request, in both directions. Gives the device's packets of a full MTU."""
    data = pattern(2500)
    peer.connect()
    receive = peer.app.post_receive(4096, offset=4096)
    peer.deliver(*peer.write(0, data), *peer.send(data))
    same(peer.app.completes(receive).length, len(data), "the length received")
    for offset in (0, 4096):
        peer.app.holds(offset, data)
    peer.deliver(peer.read(0, len(data)))
    answered = peer.absorb(3)
    peer.deliver(peer.atomic(wire.FETCH_ADD, 8192, swap_add=1))
    same(peer.absorb(1)[0].original, 0, "the value before a FetchAdd")

    ids = [peer.app.post(work, len(data)) for work in (Work.WRITE, Work.SEND)]
    asked = peer.absorb(6)
    same(b"".join(packet.payload for packet in answered + asked), data * 3, "the data")
    ids.append(peer.app.post(Work.READ, len(data), offset=12288))
    peer.deliver(*peer.response(peer.absorb(1)[0], data))
    peer.app.completes(*ids)
    peer.app.holds(12288, data)
    return [packet for packet in answered + asked if packet.posn < 2]


def ignores_udp(peer: Peer) -> None:
    """Of a device that is set to another framing."""
    peer.connect()
    word = peer.word()
    peer.put(wire.seal(peer.encode(word)), framing=Framing.UDP)
    peer.silence("data", "ack")
    peer.placed(word, False)
    still_works(peer, word)
    peer.counted("wrong-framing", 1)
