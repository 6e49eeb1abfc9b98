# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The peer's end of the network under PSP."""

import itertools
import random
import socket
from collections.abc import Sequence
from dataclasses import replace

import psp
from frame import Frame, Framing
from link import Link, Path


class PspLink(Link):
    """It encrypts under `spi`, which greeting.py learns from the device."""

    framing = Framing.PSP

    def __init__(self, paths: list[Path], clear_port: int, planes: Sequence[str],
                 keys: Sequence[bytes]) -> None:
        super().__init__(paths, psp.UDP_PORT, planes)
        self.clear = Link(paths, clear_port)
        self.keys = keys
        self.spi = 1
        self.version = 0
        self.ivs = itertools.count(random.SystemRandom().getrandbits(62))

    def seal(self, packet: bytes) -> bytes:
        return packet

    def encrypt(self, packet: bytes, master: bytes = b"", **changes: int) -> bytes:
        head = psp.header(**dict(spi=self.spi, iv=next(self.ivs), version=self.version) | changes)
        return psp.encrypt(master or self.keys[head.spi // psp.SLOT_BIT], head, packet)

    def send(self, sock: socket.socket, path: Path, frame: Frame) -> None:
        """A frame that is already wrapped goes as it is."""
        if frame.framing == Framing.UDP:
            self.clear.send(sock, path, frame)
            return
        frame.wrapped = frame.wrapped or self.encrypt(frame.datagram)
        super().send(sock, path, replace(frame, datagram=frame.wrapped))

    def receive(self, seconds: float) -> Frame | None:
        """Also what a device sends in clear, as it must not."""
        if frame := self.clear.receive(0):
            return frame
        frame = super().receive(seconds)
        return frame and psp.unwrap(frame, self.keys)

    def close(self) -> None:
        self.clear.close()
        super().close()
