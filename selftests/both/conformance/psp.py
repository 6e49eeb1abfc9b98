# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""PSP's header, key derivation and encryption, on the cryptography package."""

import functools
import struct
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.ciphers.algorithms import AES
from cryptography.hazmat.primitives.cmac import CMAC

from frame import Checksum, Frame, Framing

UDP_PORT = 1000
MASTER_KEY_BYTES = 32
HEADER_BYTES = ICV_BYTES = 16
SLOT_BIT = 1 << 31      # of the SPI: which of the two master keys
KEY_BITS = {0: 128, 1: 256}     # by version
LAYOUT = struct.Struct("!BBBBIQ")


class Header(NamedTuple):
    """Meta-RoCE leaves the first three open. The defaults are this driver's."""
    next_header: int = 253
    extension: int = 1      # 8-byte words after the first
    crypt_offset: int = 3   # 4-byte words after the IV that stay in clear
    flags: int = 1
    spi: int = 0
    iv: int = 0

    @property
    def version(self) -> int:
        return self.flags >> 2 & 15


def header(spi: int, iv: int, version: int = 0, **fields: int) -> Header:
    return Header(**dict(spi=spi, iv=iv, flags=version << 2 | 1) | fields)


def header_of(wrapped: bytes) -> Header:
    return Header(*LAYOUT.unpack_from(wrapped))


def is_psp(wrapped: bytes) -> bool:
    return len(wrapped) >= HEADER_BYTES + ICV_BYTES and header_of(wrapped).flags & 1 == 1


@functools.lru_cache(4096)
def derive(master: bytes, spi: int, version: int) -> bytes:
    bits = KEY_BITS[version]
    key = b""
    for counter in range(1, bits // 128 + 1):
        mac = CMAC(AES(master))
        mac.update(struct.pack("!I4sII", counter, f"Pv{version}".encode(), spi, bits))
        key += mac.finalize()
    return key


def encrypt(master: bytes, head: Header, packet: bytes) -> bytes:
    clear = LAYOUT.pack(*head) + packet[:4 * head.crypt_offset]
    return clear + AESGCM(derive(master, head.spi, head.version)).encrypt(
        clear[4:HEADER_BYTES], packet[4 * head.crypt_offset:], clear)


def decrypt(master: bytes, wrapped: bytes) -> bytes | None:
    """The packet, if it is authentic."""
    head = header_of(wrapped)
    if head.version not in KEY_BITS:
        return None
    end = HEADER_BYTES + 4 * (head.crypt_offset & 0x3f)
    try:
        plain = wrapped[:end] + AESGCM(derive(master, head.spi, head.version)).decrypt(
            wrapped[4:HEADER_BYTES], wrapped[end:], wrapped[:end])
    except InvalidTag:
        return None
    return plain[8 + 8 * head.extension:]


def unwrap(frame: Frame, keys: Sequence[bytes]) -> Frame:
    """From a UDP frame. `keys` has the master keys of slots 0 and 1, as far as they are known."""
    wrapped = frame.datagram
    packet, icv = None, Checksum.WRONG
    if is_psp(wrapped):
        slot = header_of(wrapped).spi // SLOT_BIT
        if slot >= len(keys):
            icv = Checksum.UNSEEN
        elif (packet := decrypt(keys[slot], wrapped)) is not None:
            icv = Checksum.VALID
    return replace(frame, framing=Framing.PSP, wrapped=wrapped, datagram=packet or b"", icv=icv)
