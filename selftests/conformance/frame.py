# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A UDP datagram, with what its IP and UDP headers said."""

from dataclasses import dataclass
from enum import Enum, auto

ECT0, CE = 2, 3


class Checksum(Enum):
    UNSEEN = auto()
    VALID = auto()
    WRONG = auto()
    OFFLOADED = auto()


@dataclass
class Frame:
    source: str
    destination: str
    source_port: int
    datagram: bytes
    tos: int = 0
    hop_limit: int = 0
    checksum: Checksum = Checksum.UNSEEN
    number: int = 0
    time: float = 0
    interface: int = 0

    @property
    def is_ipv6(self) -> bool:
        return ":" in self.source
