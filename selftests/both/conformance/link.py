# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The peer's end of the network: plain UDP sockets on the addresses that it was given."""

import select
import socket
import struct
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import wire
from frame import Frame, Framing
from verbs import PATIENCE
from verdict import Fatal

# Linux's numbers for what Python does not name
SO_NO_CHECK, SO_RCVBUFFORCE, SO_TIMESTAMPNS = 11, 33, 35
IP_PKTINFO, IP_RECVTTL = 8, 12
UDP_NO_CHECK6_TX, UDP_NO_CHECK6_RX, UDP_SEGMENT = 101, 102, 103

IP, IPV6 = socket.IPPROTO_IP, socket.IPPROTO_IPV6

# What comes with a datagram, by whether it is IPv6
OPTIONS = {False: ((IP, socket.IP_TOS), (IP, socket.IP_TTL), (IP, IP_PKTINFO)),
           True: ((IPV6, socket.IPV6_TCLASS), (IPV6, socket.IPV6_HOPLIMIT),
                  (IPV6, socket.IPV6_PKTINFO))}

BUFFER_BYTES = 16 << 20
FIRST_ENTROPY = 0xf000


class Path(NamedTuple):
    device: str
    peer: str

    @property
    def is_ipv6(self) -> bool:
        return ":" in self.peer


def bound(address: str, port: int) -> socket.socket:
    sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM)
    try:
        sock.bind((address, port))
    except OSError as error:
        sock.close()
        raise Fatal(f"the peer cannot use UDP port {port} of {address}: {error.strerror}") from None
    return sock


def listener(address: str, port: int) -> socket.socket:
    sock = bound(address, port)
    if ":" in address:
        wanted = [(IPV6, socket.IPV6_RECVTCLASS), (IPV6, socket.IPV6_RECVHOPLIMIT),
                  (IPV6, socket.IPV6_RECVPKTINFO), (socket.IPPROTO_UDP, UDP_NO_CHECK6_RX)]
    else:
        wanted = [(IP, socket.IP_RECVTOS), (IP, IP_RECVTTL), (IP, IP_PKTINFO)]
    for level, option in (*wanted, (socket.SOL_SOCKET, SO_TIMESTAMPNS)):
        sock.setsockopt(level, option, 1)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
    with suppress(PermissionError):
        sock.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, BUFFER_BYTES)
    return sock


def interface_index(name: str) -> int:
    try:
        return socket.if_nametoindex(name)
    except OSError:
        raise Fatal(f"this host has no interface {name}") from None


class Link:
    framing = Framing.UDP

    def __init__(self, paths: list[Path], port: int, planes: Sequence[str] = ()) -> None:
        self.paths = paths
        self.port = port
        self.planes = [interface_index(name) for name in planes]
        self.listeners = {listener(address, port): address
                          for address in {path.peer for path in paths}}
        self.senders: dict[tuple[str, int, bool], socket.socket] = {}

    def seal(self, packet: bytes) -> bytes:
        """The datagram of a frame: with the fill and the mCRC that the framing calls for."""
        return wire.seal(packet)

    def sender(self, path: Path, source_port: int, checksum: bool = True) -> socket.socket:
        key = path.peer, source_port, checksum
        if key not in self.senders:
            if other := self.senders.pop((path.peer, source_port, not checksum), None):
                other.close()
            sock = self.senders[key] = bound(path.peer, source_port)
            level, option = ((socket.IPPROTO_UDP, UDP_NO_CHECK6_TX) if path.is_ipv6 else
                             (socket.SOL_SOCKET, SO_NO_CHECK))
            sock.setsockopt(level, option, not checksum)
        return self.senders[key]

    def send(self, sock: socket.socket, path: Path, frame: Frame) -> None:
        """Through the frame's interface, if it names one."""
        source = socket.inet_pton(sock.family, path.peer)
        if path.is_ipv6:
            options = [(IPV6, socket.IPV6_TCLASS, struct.pack("i", frame.tos)),
                       (IPV6, socket.IPV6_PKTINFO, struct.pack("16si", source, frame.interface))]
        else:
            options = [(IP, socket.IP_TOS, struct.pack("i", frame.tos)),
                       (IP, IP_PKTINFO, struct.pack("i4s4x", frame.interface, source))]
        try:
            sock.sendmsg([frame.datagram], options, 0, (path.device, self.port))
        except OSError as error:
            raise Fatal(f"cannot send to {path.device}: {error.strerror}") from None

    def send_batch(self, path: Path, datagrams: list[bytes]) -> None:
        """All of one length, with one system call."""
        size = socket.IPPROTO_UDP, UDP_SEGMENT, struct.pack("H", len(datagrams[0]))
        self.sender(path, FIRST_ENTROPY).sendmsg([b"".join(datagrams)], [size], 0,
                                                 (path.device, self.port))

    def skip_to(self, path: Path, offset: int, wanted: bytes) -> Frame | None:
        """Drops datagrams, cheaply, until one has these bytes at this offset."""
        sock, = (sock for sock, address in self.listeners.items() if address == path.peer)
        while select.select([sock], [], [], PATIENCE)[0]:
            with suppress(BlockingIOError):
                datagram = b""
                while not datagram.startswith(wanted, offset):
                    datagram = sock.recv(256, socket.MSG_DONTWAIT)
                return Frame(path.device, path.peer, 0, datagram)
        return None

    def receive(self, seconds: float) -> Frame | None:
        ready = select.select(self.listeners, [], [], max(seconds, 0))[0]
        if not ready:
            return None
        datagram, options, _, source = ready[0].recvmsg(1 << 16, 256)
        said = {(level, option): value for level, option, value in options}
        tos, hop_limit, information = (said[key] for key in OPTIONS[":" in source[0]])
        whole, nanoseconds = struct.unpack("ll", said[socket.SOL_SOCKET, SO_TIMESTAMPNS])
        interface = information[:4] if len(information) < 20 else information[16:]
        return Frame(source[0], self.listeners[ready[0]], source[1], datagram,
                     int.from_bytes(tos, sys.byteorder), int.from_bytes(hop_limit, sys.byteorder),
                     time=whole + nanoseconds / 1e9,
                     interface=int.from_bytes(interface, sys.byteorder))

    def forget_senders(self) -> None:
        while self.senders:
            self.senders.popitem()[1].close()

    def close(self) -> None:
        self.forget_senders()
        for sock in self.listeners:
            sock.close()
