# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Bare Ethernet and ESUN."""

import ethernet
import wire
from case import case
from checks import carries_everything, discarded, fixed_rto, gets_nak, ignores_udp
from endpoint import ACK_DSCP, DATA_DSCP
from frame import ECT0, Framing
from peer import pattern
from verbs import Work
from verdict import need, same

BARE, ESUN = (Framing.ETHERNET,), (Framing.ESUN,)


def sends(p, length):
    p.app.store(0, pattern(16))
    request = p.app.post(Work.SEND, length)
    packet, = p.absorb(1)
    p.app.completes(request)
    return packet


def receives(p, length):
    receive = p.app.post_receive(offset=64 * length)
    ack = p.deliver(*p.send(pattern(length, length)))
    same(p.app.completes(receive).length, length, "the length received")
    p.app.holds(64 * length, pattern(length, length) + bytes(16))
    return ack


@case("ethernet-crc", framings=BARE)
def bare_ethernet(p):
    for packet in carries_everything(p):
        same(len(packet.frame.datagram), packet.size + p.mtu, "the length of a full packet")


@case("ethernet-size ethernet-padding", framings=BARE)
def fill_is_declared(p):
    p.connect()
    for length in (0, 1, 5, 12, 13, 16):
        packet = sends(p, length)
        need(len(packet.body) >= 46, f"{packet} has only {len(packet.body)} bytes")
        same(packet.payload, pattern(length), "the payload, by the Padding field")
    p.deliver(p.atomic(wire.FETCH_ADD, 0))
    same(p.absorb(1)[0].pad, 6, "the padding of an atomic's response")


@case("ethernet-size ethernet-padding", framings=BARE)
def fill_is_dropped(p):
    p.connect()
    for length in (0, 1, 5, 12, 13, 16):
        ack = receives(p, length)
    same(ack.body[ack.size:], bytes(14), "the fill of an ack")


@case("ethernet-excess", framings=BARE)
def undeclared_padding_is_an_error(p):
    p.connect()
    write, = p.write(0, pattern(8), length=5, pad=0)
    gets_nak(p, write, wire.NAK_INVALID)
    p.app.holds(5, bytes(3))


@case("esun", framings=ESUN)
def esun(p):
    carries_everything(p)
    for packet in p.received():
        first, _, last = ethernet.ESUN.unpack_from(packet.frame.wrapped)
        same((first >> 6, last & 3), (0, 0), "the revision and the reserved bits")
        need(packet.frame.hop_limit, "the TTL is zero")
        same(packet.frame.tos, (DATA_DSCP if packet.is_data else ACK_DSCP) >> 3 << 5 | ECT0,
             f"the class and ECN of {packet}")


@case("esun", framings=ESUN)
def esun_fill(p):
    """Like the reference, the peer does not declare its fill. So it cannot send an empty Send."""
    p.connect()
    for length in (0, 1, 3, 4, 5, 8):
        packet = sends(p, length)
        need(len(packet.body) >= 38, f"{packet} has only {len(packet.body)} bytes")
        same(packet.payload, pattern(length), "the payload")
    for length in (1, 3, 4, 5, 8):
        ack = receives(p, length)
    need(ack.is_filled and not ack.rest, f"an ack is filled with {ack.body[ack.size:].hex()}")


@case("esun-crc", framings=ESUN)
def esun_wrong_mcrc(p):
    p.connect()
    word = p.word()
    datagram = bytearray(p.link.seal(p.encode(word)))
    datagram[-8] ^= 0x10
    discarded(p, bytes(datagram), word)


@case("esun-ecn", framings=ESUN)
def esun_congestion_mark(p):
    p.connect()
    same([p.deliver(p.word(), how={"ce": ce}).cnp for ce in (False, True, False)], [0, 1, 0],
         "the CNP fields")


@case("esun-entropy", framings=ESUN, tx_flows=4, fast_start_burst=1, **fixed_rto(100))
def esun_label_is_the_entropy(p):
    p.connect()
    p.timeouts_expected = True
    p.app.post(length=4 * p.mtu)
    labels = {packet.flow: packet.frame.source_port for packet in p.data(4)}
    same(len(set(labels.values()) - {0}), 4, "the number of labels on four flows")
    again = p.next("timeout")
    need(again.frame.source_port != labels[again.flow], "a timeout did not change the label")


@case("one-framing #wrong-framing", framings=BARE + ESUN)
def udp_is_ignored(p):
    ignores_udp(p)
