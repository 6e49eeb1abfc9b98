# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The headers of chapter 8 as Scapy layers, and whole packets made of them.

Packets are built and read by the layers' fields, without an instance of each layer.
That is many times faster, and the peer has to answer before the device times out.
"""

import functools
import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from scapy.fields import BitField, ByteField, IntField, LongField, ShortField
from scapy.packet import Packet as Layer

from frame import Frame, Framing

UDP_PORT = 2766
MTUS = (256, 512, 1024, 2048, 4096, 8192)
CRC_BYTES = 4
VECTOR_BYTES = 32

# Table 8.1
SEND, SEND_IMM, WRITE_IMM_LAST, SEND_INVALIDATE, SEND_LAST = range(0xc0, 0xc5)
WRITE, WRITE_IMM = 0xc6, 0xc7
READ, READ_IMM, READ_RESPONSE = 0xcc, 0xcd, 0xcf
CANCEL, ACK, ATOMIC_RESPONSE = 0xd0, 0xd1, 0xd2
FETCH_ADD, CMP_SWAP = 0xd4, 0xd5
RELIABLE_CONTROL, CONTROL = 0xde, 0xdf

LAST_OF_SEND = (SEND_IMM, SEND_INVALIDATE, SEND_LAST)
SENDS = (SEND, *LAST_OF_SEND)
WRITES = (WRITE, WRITE_IMM, WRITE_IMM_LAST)
READS = (READ, READ_IMM)
ATOMICS = tuple(range(0xd3, 0xd8))
RESPONSES = (READ_RESPONSE, ATOMIC_RESPONSE)

# Table 8.3
IN_ORDER, SELECTIVE, HRNR, BRNR = 0x00, 0x01, 0x20, 0x40
NAK_FLOW, NAK_INVALID, NAK_ADDRESS, NAK_OPERATION = range(0x60, 0x64)

ECHO_REQUEST, ECHO_RESPONSE = 0, 1


class Base(Layer):
    fields_desc = [ByteField("opcode", 0), ByteField("reserved_base", 0),
                   BitField("version", 0, 4), BitField("flow", 0, 12),
                   IntField("dest_qp", 0), IntField("source_qp", 0)]


class METH(Layer):
    fields_desc = [ShortField("fsn", 0), ShortField("una", 0), ByteField("tag", 0),
                   BitField("ack_request", 0, 1), BitField("retransmit", 0, 1),
                   BitField("timeout", 0, 1), BitField("reserved_flag", 0, 1),
                   BitField("pad", 0, 4), ShortField("posn", 0),
                   ShortField("csn", 0), ShortField("msn", 0),
                   IntField("rate", 0), IntField("timestamp", 0)]


class RETH(Layer):
    fields_desc = [LongField("address", 0), IntField("rkey", 0), IntField("length", 0)]


class ImmDt(Layer):
    fields_desc = [IntField("immediate", 0)]


class IETH(Layer):
    fields_desc = [IntField("rkey", 0)]


class AtomicETH(Layer):
    fields_desc = [LongField("address", 0), IntField("rkey", 0),
                   LongField("swap_add", 0), LongField("compare", 0)]


class AtomicAckETH(Layer):
    fields_desc = [LongField("original", 0)]


class SAETH(Layer):
    fields_desc = [BitField("reserved_cnp", 0, 4), BitField("cnp", 0, 4), ByteField("tag", 0),
                   ShortField("cumulative", 0), ShortField("max_fsn", 0),
                   ByteField("status", 0), ByteField("reserved_status", 0),
                   ShortField("cdmsn", 0), ShortField("ports", 0),
                   ShortField("reserved_rate", 0), ShortField("rate", 0),
                   IntField("timestamp", 0)]


class Cancel(Layer):
    fields_desc = [ByteField("flows", 0), ByteField("tag", 0), ShortField("posted_csn", 0),
                   ShortField("reserved_rate", 0), ShortField("rate", 0)]


class Control(Layer):
    fields_desc = [ShortField("type", 0), ShortField("identifier", 0), IntField("timestamp", 0)]


class Echo(Layer):
    fields_desc = [ByteField("tag", 0), ByteField("error", 0), ShortField("flows", 0),
                   ShortField("reserved_ports", 0), ShortField("ports", 0)]


HEADERS: dict[int, tuple[type[Layer], ...]] = {
    SEND: (METH,), SEND_IMM: (METH, ImmDt), SEND_INVALIDATE: (METH, IETH), SEND_LAST: (METH,),
    WRITE: (METH, RETH), WRITE_IMM: (METH, RETH), WRITE_IMM_LAST: (METH, RETH, ImmDt),
    READ: (METH, RETH), READ_IMM: (METH, RETH, ImmDt), READ_RESPONSE: (METH,),
    CANCEL: (Cancel,), ACK: (SAETH,), ATOMIC_RESPONSE: (METH, AtomicAckETH),
    **dict.fromkeys(ATOMICS, (METH, AtomicETH)),
    RELIABLE_CONTROL: (METH,), CONTROL: (Control,),
}
SIZES = {layer: len(layer()) for layers in (*HEADERS.values(), (Base, Echo)) for layer in layers}
NAMES = {layer: {field.name for field in layer.fields_desc} for layer in SIZES}


class Malformed(Exception):
    pass


def before(a: int, b: int) -> bool:
    """Of 16-bit sequence numbers, which wrap."""
    return (a - b) & 0x8000 != 0


def seal(body: bytes) -> bytes:
    """Append the mCRC. As in Ethernet's FCS, the low byte goes first."""
    return body + zlib.crc32(body).to_bytes(CRC_BYTES, "little")


def is_sealed(datagram: bytes) -> bool:
    return seal(datagram[:-CRC_BYTES]) == datagram


def vector(cumulative: int, fsns: Iterable[int]) -> bytes:
    """Section 8.5.9: big-endian words, each counted from its least significant bit."""
    words = [0] * (VECTOR_BYTES // 4)
    for fsn in fsns:
        word, bit = divmod((fsn - cumulative - 1) & 0xffff, 32)
        words[word] |= 1 << bit
    return b"".join(word.to_bytes(4, "big") for word in words)


def named_by(cumulative: int, bits: bytes) -> list[int]:
    words = (int.from_bytes(bits[at:at + 4].ljust(4, b"\0"), "big")
             for at in range(0, len(bits), 4))
    return [(cumulative + 1 + 32 * index + bit) & 0xffff
            for index, word in enumerate(words) if word for bit in range(32) if word >> bit & 1]


def layers_of(opcode: int, control_type: int | None) -> tuple[type[Layer], ...]:
    is_echo = opcode == CONTROL and control_type in (ECHO_REQUEST, ECHO_RESPONSE)
    return (Base, *HEADERS.get(opcode, ()), *((Echo,) if is_echo else ()))


def encode(opcode: int, payload: bytes = b"", **fields: int) -> bytes:
    """A packet without its mCRC. A data packet is padded, unless `pad` is given."""
    layers = layers_of(opcode, fields.get("type"))
    if METH in layers and "pad" not in fields:
        fields["pad"] = -len(payload) % 4
        payload += bytes(fields["pad"])
    fields["opcode"] = opcode
    if unknown := set(fields).difference(*(NAMES[layer] for layer in layers)):
        raise TypeError(f"opcode {opcode:#x} has no field {', '.join(sorted(unknown))}")
    built: Any = b""
    for layer in layers:
        for field in layer.fields_desc:
            built = field.addfield(None, built, fields.get(field.name, 0))
    return bytes(built + payload)


class Layout(NamedTuple):
    size: int
    is_data: bool
    places: dict[str, tuple[int, int]]      # each field's shift and mask, within all the headers


@functools.cache
def layout_of(opcode: int, control_type: int | None) -> Layout:
    layers = layers_of(opcode, control_type)
    size = sum(SIZES[layer] for layer in layers)
    places, shift = {}, 8 * size
    for layer in layers:
        for field in layer.fields_desc:
            bits = field.size if isinstance(field, BitField) else 8 * field.sz
            shift -= bits
            places[field.name] = shift, (1 << bits) - 1
    return Layout(size, METH in layers, places)


class Packet:
    """A frame, dissected: each field of its headers is an attribute, read when first used."""

    def __init__(self, frame: Frame) -> None:
        self.body = body = frame.datagram[:-CRC_BYTES] if frame.framing.has_mcrc else frame.datagram
        if len(body) < SIZES[Base]:
            raise Malformed(f"{len(body)} bytes cannot hold a base header")
        self.frame = frame
        self.opcode = body[0]
        self.size, self.is_data, self.places = layout_of(
            self.opcode, int.from_bytes(body[12:14], "big") if self.opcode == CONTROL else None)
        if len(body) < self.size:
            raise Malformed(f"opcode {self.opcode:#x} ends inside its {self.size} bytes of headers")
        self.headers = int.from_bytes(body[:self.size], "big")

    def __getattr__(self, name: str) -> Any:
        if name not in self.places:
            raise AttributeError(f"opcode {self.opcode:#x} has no field {name}")
        shift, mask = self.places[name]
        value = self.__dict__[name] = self.headers >> shift & mask
        return value

    @functools.cached_property
    def fields(self) -> dict[str, int]:
        return {name: self.headers >> shift & mask for name, (shift, mask) in self.places.items()}

    @functools.cached_property
    def rest(self) -> bytes:
        """What follows the headers, without the fill of a short frame where that shows."""
        rest = self.body[self.size:]
        if not self.is_filled or self.opcode == CONTROL:
            return rest
        if self.is_data:
            is_undeclared = self.frame.framing == Framing.ESUN and self.pad < 4
            return rest[:len(rest) & ~3] if is_undeclared else rest
        return rest if any(rest) else b""

    @property
    def is_filled(self) -> bool:
        """A sender may fill on to a whole word."""
        least = self.frame.framing.least_bytes
        return len(self.body) in (least, least + -least % 4)

    @functools.cached_property
    def payload(self) -> bytes:
        return self.rest[:max(len(self.rest) - self.pad, 0)] if self.is_data else self.rest

    def __repr__(self) -> str:
        shown = " ".join(f"{name}={value:#x}" if name in ("opcode", "status") else f"{name}={value}"
                         for name, value in self.fields.items()
                         if name not in ("dest_qp", "source_qp", "timestamp", "address", "rkey")
                         and (value or name in ("fsn", "cumulative", "msn", "cdmsn")))
        return f"<{shown} +{len(self.rest)} bytes>"

    @property
    def kind(self) -> int:
        """An ack's status, without the backoff of an RNR."""
        return int(self.status & 0xe0 if self.status & 0xe0 in (HRNR, BRNR) else self.status)

    @property
    def is_cumulative(self) -> bool:
        return bool(self.opcode == ACK and self.kind in (IN_ORDER, SELECTIVE, BRNR))

    @property
    def sacked(self) -> list[int]:
        called_for = self.kind in (SELECTIVE, BRNR)
        return named_by(self.cumulative, self.rest[:VECTOR_BYTES]) if called_for else []

    @property
    def refused(self) -> list[int]:
        bits = self.rest[VECTOR_BYTES:2 * VECTOR_BYTES]
        return named_by(self.cumulative, bits) if self.kind == BRNR else []

    def acknowledges(self, fsn: int) -> bool:
        return self.is_cumulative and (not before(self.cumulative, fsn) or fsn in self.sacked)
