# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Read the records of a pcap or pcapng file, which may be gzipped.

Scapy's readers take a file that was cut short for a whole one, and a verdict on that
would be false. So this reader checks every length.
"""

import gzip
import struct
import zlib
from collections.abc import Iterator
from io import BufferedReader
from typing import NamedTuple

PCAP_MAGICS = (0xa1b2c3d4, 0xa1b23c4d)
SECTION, INTERFACE, OLD_PACKET, SIMPLE_PACKET, STATISTICS, PACKET = 0x0a0d0d0a, 1, 2, 3, 5, 6
BYTE_ORDER_MAGIC = 0x1a2b3c4d
DROP_OPTIONS = (5, 7)
LONGEST_RECORD = 1 << 24

OTHER_FORMATS = {b"\x28\xb5\x2f\xfd": "compressed with zstd", b"\xfd7zX": "compressed with xz",
                 b"\x04\x22\x4d\x18": "compressed with lz4", b"BZh": "compressed with bzip2",
                 b"PK\x03\x04": "a zip archive", b"snoo": "a snoop capture",
                 b"GMBU": "a Network Monitor capture"}


class Unusable(Exception):
    """The capture allows no verdict. The message names the cause."""


class Record(NamedTuple):
    number: int
    link_type: int
    data: bytes
    length: int     # on the wire


class Reader:
    def __init__(self, file: BufferedReader) -> None:
        self.file = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        self.order = "<"
        self.count = 0
        self.dropped: dict[int, int] = {}

    def read(self, size: int, may_end: bool = False) -> bytes:
        if not 0 <= size <= LONGEST_RECORD:
            raise self.damaged(f"a record of {size} bytes")
        try:
            data = self.file.read(size)
        except EOFError:
            data, may_end = b"", False
        except (gzip.BadGzipFile, zlib.error) as error:
            raise self.damaged(str(error)) from None
        if len(data) < size and (data or not may_end):
            raise Unusable(f"the file is truncated after packet {self.count}; "
                           "stop the capture before you copy it")
        return data

    def damaged(self, what: str) -> Unusable:
        return Unusable(f"the file is damaged after packet {self.count} ({what}); "
                        "a transfer in text mode does that")

    def unpack(self, layout: str, data: bytes) -> tuple[int, ...]:
        try:
            return struct.unpack_from(self.order + layout, data)
        except struct.error:
            raise self.damaged("a block too short for its type") from None

    def record(self, link_type: int, data: bytes, size: int, length: int) -> Record:
        if size > len(data) or size > length:
            raise self.damaged("a packet longer than its record")
        self.count += 1
        return Record(self.count, link_type, data[:size], length)

    def pcap(self) -> Iterator[Record]:
        major, link_type = self.unpack("H14xI", self.read(20))
        if major != 2:
            raise self.damaged(f"pcap version {major}")
        while header := self.read(16, may_end=True):
            size, length = self.unpack("8xII", header)
            yield self.record(link_type & 0xffff, self.read(size), size, length)

    def blocks(self, start: bytes) -> Iterator[tuple[int, bytes]]:
        while start:
            header = start + self.read(8)
            if start == SECTION.to_bytes(4, "big"):
                self.order = "<" if header[8] == BYTE_ORDER_MAGIC & 0xff else ">"
                if self.unpack("8xI", header) != (BYTE_ORDER_MAGIC,):
                    raise self.damaged("no byte-order mark")
            kind, size = self.unpack("II", header)
            block = header + self.read(size - len(header))
            if self.unpack("I", block[-4:]) != (size,):
                raise self.damaged("a block whose two lengths differ")
            yield kind, block[8:-4]
            start = self.read(4, may_end=True)

    def note_drops(self, body: bytes) -> None:
        interface, = self.unpack("I", body)
        options = body[12:]
        while options:
            code, size = self.unpack("HH", options)
            if code in DROP_OPTIONS:
                self.dropped[interface] = max(self.dropped.get(interface, 0),
                                              *self.unpack("4xQ", options))
            options = options[4 + size + -size % 4:]

    def pcapng(self, start: bytes) -> Iterator[Record]:
        link_types: list[int] = []
        for kind, body in self.blocks(start):
            if kind == SECTION:
                link_types = []
            elif kind == INTERFACE:
                link_types += self.unpack("H", body)
            elif kind == STATISTICS:
                self.note_drops(body)
            elif kind in (PACKET, OLD_PACKET, SIMPLE_PACKET):
                if kind == SIMPLE_PACKET:
                    length, = self.unpack("I", body)
                    interface, size, data = 0, min(length, len(body) - 4), body[4:]
                else:
                    interface, size, length = self.unpack(
                        "I8xII" if kind == PACKET else "H10xII", body)
                    data = body[20:]
                if interface >= len(link_types):
                    raise self.damaged(f"a packet of the undeclared interface {interface}")
                yield self.record(link_types[interface], data, size, length)

    def __iter__(self) -> Iterator[Record]:
        start = self.read(4, may_end=True)
        if not start:
            raise Unusable("the file is empty")
        if start == SECTION.to_bytes(4, "big"):
            return self.pcapng(start)
        for self.order in "<>":
            if self.unpack("I", start)[0] in PCAP_MAGICS:
                return self.pcap()
        for magic, name in OTHER_FORMATS.items():
            if start.startswith(magic):
                raise Unusable(f"the file is {name}; give it as pcap or pcapng")
        raise Unusable("the file is neither pcap nor pcapng; a shell that redirects output as "
                       "text spoils them, so write it with tcpdump -w FILE")
