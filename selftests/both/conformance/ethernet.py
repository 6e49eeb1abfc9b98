# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The two framings without IP: bare Ethernet and ESUN."""

import struct

import wire
from frame import Frame, Framing

ETHERTYPES = {Framing.ETHERNET: 0x88b6, Framing.ESUN: 0xfc0e}
FRAMINGS = {ethertype: framing for framing, ethertype in ETHERTYPES.items()}

ESUN = struct.Struct("!BHB")
LABEL_VALID = 0x20
ESUN_TTL = 7
PAD_AT = 17


def seal(framing: Framing, packet: bytes) -> bytes:
    """Fills a short packet. Only on bare Ethernet does a data packet count that as padding."""
    fill = max(framing.least_bytes - len(packet), 0)
    filled = bytearray(packet + bytes(fill))
    if framing == Framing.ESUN:
        return wire.seal(bytes(filled))
    if wire.METH in wire.HEADERS.get(packet[0], ()):
        filled[PAD_AT] += fill
    return bytes(filled)


def wrap(frame: Frame) -> bytes:
    """What follows the EtherType."""
    if frame.framing != Framing.ESUN:
        return frame.datagram
    first = LABEL_VALID | frame.tos >> 5 << 2 | frame.tos & 3
    return ESUN.pack(first, frame.source_port, ESUN_TTL << 4) + frame.datagram


def unwrap(framing: Framing, source: str, destination: str, wrapped: bytes) -> Frame:
    if framing != Framing.ESUN:
        return Frame(source, destination, 0, wrapped, framing=framing)
    first, label, last = ESUN.unpack_from(wrapped.ljust(ESUN.size, b"\0"))
    return Frame(source, destination, label if first & LABEL_VALID else 0, wrapped[ESUN.size:],
                 (first >> 2 & 7) << 5 | first & 3, last >> 4, framing=framing, wrapped=wrapped)
