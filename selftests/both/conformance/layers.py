# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""From a capture's records to the Meta-RoCE frames in them, through link, IP and UDP headers."""

import socket
import struct
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from scapy.utils import checksum

import ethernet
import psp
import wire
from capture import Record, Unusable
from frame import Checksum, Frame

ETHERNET, COOKED, COOKED_V2 = 1, 113, 276
RAW_IP = (12, 14, 101, 228, 229)
LINK_NAMES = {0: "BSD loopback", 105: "802.11", 127: "802.11 with radiotap", 197: "ERF",
              239: "NFLOG", 242: "IP over InfiniBand", 247: "InfiniBand", 253: "netlink"}

IPV4, IPV6 = 0x0800, 0x86dd
VLANS = (0x8100, 0x88a8, 0x9100)
ETHERTYPE_NAMES = {0x8915: "RoCEv1"}
IPV6_OPTIONS, IPV6_FRAGMENT = (0, 43, 60), 44
PORT_NAMES = {4791: " (RoCEv2)", 4789: " (VXLAN)"}

# zlib's CRC of any bytes followed by their own CRC
CRC_RESIDUE = 0x2144df1c
SHORTEST_PACKET = 24


class Foreign(Exception):
    """Another protocol's packet, which the message describes."""


class Network(NamedTuple):
    source: bytes
    destination: bytes
    tos: int
    hop_limit: int
    segment: bytes
    length: int         # of the segment, as the IP header has it
    is_fragment: bool


def strip_link(record: Record) -> tuple[int, bytes]:
    data = record.data
    if record.link_type in RAW_IP:
        return IPV6 if data[0] >> 4 == 6 else IPV4, data
    if record.link_type not in (ETHERNET, COOKED, COOKED_V2):
        name = LINK_NAMES.get(record.link_type, "unknown")
        raise Foreign(f"link type {record.link_type} ({name})")
    at, size = {ETHERNET: (12, 14), COOKED: (14, 16), COOKED_V2: (0, 20)}[record.link_type]
    ethertype, = struct.unpack_from("!H", data, at)
    while ethertype in VLANS:
        ethertype, = struct.unpack_from("!H", data, size + 2)
        size += 4
    return ethertype, data[size:]


def strip_ip(ethertype: int, data: bytes) -> Network:
    if ethertype == IPV4:
        first, tos, length, fragment, hops, protocol, source, destination = \
            struct.unpack_from("!BBH2xHBB2x4s4s", data)
        size, offset, more = (first & 15) * 4, fragment & 0x1fff, fragment & 0x2000
    elif ethertype == IPV6:
        first, length, protocol, hops, source, destination = struct.unpack_from("!IHBB16s16s", data)
        size, length, tos, offset, more = 40, length and length + 40, first >> 20 & 0xff, 0, 0
        while protocol in (*IPV6_OPTIONS, IPV6_FRAGMENT):
            following, words, fragment = struct.unpack_from("!BBH", data, size)
            if protocol == IPV6_FRAGMENT:
                offset, more = fragment >> 3, fragment & 1
            protocol, size = following, size + 8 * (words + 1)
    else:
        raise Foreign(ETHERTYPE_NAMES.get(ethertype, f"EtherType {ethertype:#06x}"))
    if offset:
        raise Foreign("IP fragments")
    if protocol != socket.IPPROTO_UDP:
        raise Foreign("TCP" if protocol == socket.IPPROTO_TCP else f"IP protocol {protocol}")
    # A batch that the network card will split can have a length of zero.
    length = length or len(data)
    return Network(source, destination, tos, hops, data[size:length], length - size, bool(more))


def judge_checksum(network: Network) -> Checksum:
    """With offload, the field holds only the sum of the pseudo-header."""
    field = int.from_bytes(network.segment[6:8], "big")
    pseudo = (network.source + network.destination +
              struct.pack("!HH", socket.IPPROTO_UDP, network.length))
    if not field or not checksum(pseudo + network.segment):
        return Checksum.VALID
    return Checksum.OFFLOADED if field == checksum(pseudo) ^ 0xffff else Checksum.WRONG


def first_of_batch(datagram: bytes) -> int | None:
    """The length of the first packet, if GSO or GRO has joined several."""
    crc = zlib.crc32(datagram[:SHORTEST_PACKET - 4])
    for end in range(SHORTEST_PACKET, len(datagram) - SHORTEST_PACKET + 1, 4):
        crc = zlib.crc32(datagram[end - 4:end], crc)
        if crc == CRC_RESIDUE and datagram[end] >> 5 == 0b110:
            return end
    return None


def batch(record: Record, size: int) -> Unusable:
    return Unusable(f"packet {record.number} is an offloaded batch of {size}-byte packets; "
                    "capture on a switch, or first run ethtool -K INTERFACE "
                    "tx-udp-segmentation off gso off gro off")


def without_ip(record: Record, ethertype: int, wrapped: bytes) -> Frame:
    if record.link_type != ETHERNET:
        raise Foreign("bare Ethernet or ESUN without both MACs (capture on one interface)")
    frame = ethernet.unwrap(ethernet.FRAMINGS[ethertype], record.data[6:12].hex(":"),
                            record.data[:6].hex(":"), wrapped)
    if not frame.datagram or frame.datagram[0] >> 5 != 0b110:
        raise Foreign(f"another protocol under EtherType {ethertype:#06x}")
    frame.number = record.number
    return frame


def under_psp(record: Record, outer: Frame, keys: Sequence[bytes]) -> Frame:
    """Where the start of the packet is in clear, its opcode tells Meta-RoCE from the rest."""
    wrapped = outer.datagram
    if not psp.is_psp(wrapped):
        raise Foreign(f"another protocol on UDP port {psp.UDP_PORT}")
    frame = psp.unwrap(outer, keys)
    if not frame.datagram and (size := wrapped.find(wrapped[:8], psp.HEADER_BYTES)) > 0:
        raise batch(record, size)
    head = psp.header_of(wrapped)
    start = frame.datagram or wrapped[8 + 8 * head.extension:
                                      psp.HEADER_BYTES + 4 * head.crypt_offset]
    if start and start[0] >> 5 != 0b110:
        raise Foreign("another protocol under PSP")
    return frame


def to_frame(record: Record, port: int, keys: Sequence[bytes]) -> Frame:
    is_cut = len(record.data) < record.length
    cut = Unusable(f"packet {record.number} is truncated to {len(record.data)} of its "
                   f"{record.length} bytes; capture whole packets, as with tcpdump -s 0")
    try:
        ethertype, data = strip_link(record)
        if ethertype in ethernet.FRAMINGS:
            if is_cut:
                raise cut
            return without_ip(record, ethertype, data)
        network = strip_ip(ethertype, data)
        source_port, destination_port, length = struct.unpack_from("!HHH2x", network.segment)
    except (struct.error, IndexError):
        raise cut if is_cut else Foreign("malformed headers") from None
    if destination_port not in (port, psp.UDP_PORT):
        raise Foreign(f"UDP port {destination_port}{PORT_NAMES.get(destination_port, '')}")
    if network.is_fragment:
        raise Unusable(f"packet {record.number} is an IP fragment; the link's MTU is too small")
    if len(network.segment) < network.length:
        raise cut if is_cut else Unusable(
            f"packet {record.number} is truncated: its IP header claims more than was captured")

    datagram = network.segment[8:length or None]
    family = socket.AF_INET if len(network.source) == 4 else socket.AF_INET6
    frame = Frame(socket.inet_ntop(family, network.source),
                  socket.inet_ntop(family, network.destination), source_port, datagram,
                  network.tos, network.hop_limit, judge_checksum(network), record.number)
    if destination_port != port:
        return under_psp(record, frame, keys)
    if not wire.is_sealed(datagram):
        if size := first_of_batch(network.segment[8:]):
            raise batch(record, size)
        if not datagram or datagram[0] >> 5 != 0b110:
            raise Foreign(f"another protocol on UDP port {port}")
    return frame


def frames(records: Iterable[Record], port: int, keys: Sequence[bytes],
           foreign: Counter[str]) -> Iterator[Frame]:
    """Counts in `foreign` what else there is."""
    for record in records:
        try:
            yield to_frame(record, port, keys)
        except Foreign as description:
            foreign[str(description)] += 1
