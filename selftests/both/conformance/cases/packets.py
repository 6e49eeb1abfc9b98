# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What a receiver discards, and what it must put up with."""

import wire
from case import case
from checks import discarded, gets_nak, still_works, writes_out
from frame import ECT0
from link import Link
from peer import pattern
from verbs import Work
from verdict import same


@case("bad-crc #bad-crc")
def wrong_mcrc(p):
    p.connect()
    for at in (16 + 8, -8, -1):
        word = p.word()
        datagram = bytearray(wire.seal(p.encode(word)))
        datagram[at] ^= 0x10
        discarded(p, bytes(datagram), word)
    p.counted("bad-crc", 3)


@case("version #version")
def other_version(p):
    p.connect()
    for version in (1, 8):
        word = p.word()
        discarded(p, wire.seal(p.encode(word, version=version)), word)
    p.counted("version", 2)


@case("short #short")
def too_short(p):
    p.connect()
    for length in (8, 28, 44):
        word = p.word()
        discarded(p, wire.seal(p.encode(word)[:length]), word)
    _, (packet,) = writes_out(p, 1)
    p.put(wire.seal(wire.encode(wire.ACK, dest_qp=p.device_qp, source_qp=p.qp, flow=packet.flow,
                                cdmsn=packet.msn)[:28]))
    p.app.completes_nothing()
    p.counted("short", 4)


@case("wrong-source #wrong-source")
def wrong_source_qp(p):
    p.connect()
    word = p.word()
    discarded(p, wire.seal(p.encode(word, source_qp=p.qp + 1)), word)
    _, (packet,) = writes_out(p, 1)
    p.forge(packet, source_qp=p.qp + 1, cdmsn=packet.msn)
    p.app.completes_nothing()
    p.counted("wrong-source", 2)


@case("foreign-opcode")
def other_transport(p):
    p.connect()
    for opcode in (0x06, 0x66, 0xe6):
        word = p.word()
        discarded(p, wire.seal(bytes([opcode]) + p.encode(word)[1:]), word)


@case("reserved")
def reserved_fields_set(p):
    p.connect()
    word = p.word()
    p.deliver(word, reserved_base=0xff, reserved_flag=1)
    p.placed(word)
    ids, (packet,) = writes_out(p, 1)
    p.ack(packet, reserved_base=0xff, reserved_cnp=0xf, reserved_status=0xff, reserved_rate=0xffff)
    p.app.completes(*ids)


@case("pad-field")
def long_padding(p):
    p.connect()
    receive = p.app.post_receive()
    p.deliver(*p.send(pattern(5) + b"\xee" * 15, pad=15))
    same(p.app.completes(receive).length, 5, "the length received")
    p.app.holds(0, pattern(5) + bytes(15))


@case("hidden-padding")
def undeclared_padding_of_a_send(p):
    p.connect()
    receive = p.app.post_receive(5)
    p.deliver(*p.send(pattern(5) + b"\xee" * 3, pad=0))
    same(p.app.completes(receive).length, 5, "the length received")
    p.app.holds(0, pattern(5) + bytes(3))


@case("hidden-padding")
def undeclared_padding(p):
    p.connect()
    padded = pattern(5) + b"\xee" * 3
    p.deliver(*p.write(64, padded, length=5, pad=0))
    read = p.app.post(Work.READ, 5, offset=128)
    p.deliver(*p.response(p.absorb(1)[0], padded, pad=0))
    p.app.completes(read)
    for offset in (64, 128):
        p.app.holds(offset, pattern(5) + bytes(3))


@case("hidden-padding")
def four_bytes_are_not_padding(p):
    p.connect()
    gets_nak(p, p.write(0, pattern(12), length=8)[0], wire.NAK_INVALID)
    p.app.holds(8, bytes(4))


def talks(p):
    """In both directions, with no UDP checksum on ours."""
    p.connect()
    word = p.word()
    p.deliver(word, how={"checksum": False})
    p.placed(word)
    request = p.app.post(length=3000)
    same({packet.frame.tos & 3 for packet in p.absorb(3)}, {ECT0}, "the data's ECN field")
    p.app.completes(request)


@case("ipv6 zero-checksum ect")
def over_ipv6(p):
    p.path = p.path_where(lambda path: path.is_ipv6, "IPv6 addresses")
    talks(p)


@case("zero-checksum ect")
def over_ipv4(p):
    p.path = p.path_where(lambda path: not path.is_ipv6, "IPv4 addresses")
    talks(p)


OTHER_PORT = 12766


@case("udp-port", udp_port=OTHER_PORT)
def other_udp_port(p):
    usual, p.link = p.link, Link(p.link.paths, OTHER_PORT)
    try:
        talks(p)
    finally:
        p.link.close()
        p.link = usual


@case("any-address")
def from_another_address(p):
    other = p.second_path()
    p.connect()
    word = p.word()
    p.deliver(word, how={"path": other})
    p.placed(word)
    still_works(p)
