# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The peer's end of the network under bare Ethernet or ESUN: a packet socket."""

import select
import socket
import time

import ethernet
from frame import Frame, Framing
from link import BUFFER_BYTES, Link, Path
from verdict import Fatal


class EthernetLink(Link):
    """Frames have no IP addresses, and are given those of the first path.

    The UDP sockets stay open, to show a device that answers in the wrong framing.
    """

    def __init__(self, paths: list[Path], port: int, framing: Framing, interface: str,
                 device_mac: bytes) -> None:
        super().__init__(paths, port)
        self.framing = framing
        self.device = interface, ethernet.ETHERTYPES[framing], 0, 0, device_mac
        try:
            self.socket = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
            self.socket.bind(self.device[:2])
        except OSError as error:
            raise Fatal(f"the peer cannot send frames on {interface}: {error.strerror}") from None
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
        self.mac: bytes = self.socket.getsockname()[4]

    def seal(self, packet: bytes) -> bytes:
        return ethernet.seal(self.framing, packet)

    def send(self, sock: socket.socket, path: Path, frame: Frame) -> None:
        if frame.framing == Framing.UDP:
            super().send(sock, path, frame)
        else:
            self.socket.sendto(ethernet.wrap(frame), self.device)

    def receive(self, seconds: float) -> Frame | None:
        if self.socket not in select.select([self.socket, *self.listeners], [], [],
                                            max(seconds, 0))[0]:
            return super().receive(0)
        wrapped, (*_, mac) = self.socket.recvfrom(1 << 16)
        path = self.paths[0]
        frame = ethernet.unwrap(self.framing, path.device if mac == self.device[4] else
                                mac.hex(":"), path.peer, wrapped)
        frame.time = time.time()
        return frame

    def close(self) -> None:
        self.socket.close()
        super().close()
