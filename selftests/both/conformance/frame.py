# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A packet as it crossed the network, with what the headers around it said."""

from dataclasses import dataclass
from enum import Enum, auto

ECT0, CE = 2, 3


class Framing(Enum):
    """Those of section 4.1."""
    UDP = "udp"
    ETHERNET = "ethernet"
    ESUN = "esun"
    PSP = "psp"

    @property
    def has_mcrc(self) -> bool:
        return self in (Framing.UDP, Framing.ESUN)

    @property
    def has_ip(self) -> bool:
        return self in (Framing.UDP, Framing.PSP)

    @property
    def least_bytes(self) -> int:
        """What a packet, without its mCRC, is filled to for a frame of 60 bytes."""
        return {Framing.ETHERNET: 46, Framing.ESUN: 38}.get(self, 0)


class Checksum(Enum):
    UNSEEN = auto()
    VALID = auto()
    WRONG = auto()
    OFFLOADED = auto()


@dataclass
class Frame:
    """ESUN's flow label, class with ECN, and TTL stand in the fields of UDP and IP."""
    source: str
    destination: str
    source_port: int
    datagram: bytes         # the packet, and its mCRC if the framing has one
    tos: int = 0
    hop_limit: int = 0
    checksum: Checksum = Checksum.UNSEEN
    number: int = 0
    time: float = 0
    interface: int = 0
    framing: Framing = Framing.UDP
    wrapped: bytes = b""    # from ESUN's or PSP's header on, as it was on the wire
    icv: Checksum = Checksum.UNSEEN     # PSP's datagram is empty unless this is VALID

    @property
    def is_ipv6(self) -> bool:
        return self.framing.has_ip and ":" in self.source
