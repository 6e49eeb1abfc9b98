# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Give a guest a virtio-net card: on a tap, or on a UNIX socket that it shares with another."""

import errno
import socket
import time
import zlib
from pathlib import Path

CONNECT_TRIES = 20


class CableError(Exception):
    pass


def tap_arguments(name: str, queues: int) -> list[str]:
    """Guests on different taps get different addresses."""
    mac = (b"\x02\x00" + zlib.crc32(name.encode()).to_bytes(4, "big")).hex(":")
    return ["-netdev", f"tap,id=tap,ifname={name},queues={queues},script=no,downscript=no",
            "-device", f"virtio-net-pci,netdev=tap,romfile=,mac={mac},mq=on,"
            f"vectors={2 * queues + 2},rx_queue_size=1024"]


class Plug:
    """The first guest to come makes the socket."""

    def __init__(self, path: Path, timeout: int | None) -> None:
        self.first = True
        try:
            self.socket = self.meet(path, timeout)
        except OSError as error:
            raise CableError(f"no other guest is at {path}: {error}") from None

    def meet(self, path: Path, timeout: int | None) -> socket.socket:
        ours = socket.socket(socket.AF_UNIX)
        try:
            ours.bind(str(path))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            self.first = False
            # The other may not be listening yet.
            for _ in range(CONNECT_TRIES):
                if not ours.connect_ex(str(path)):
                    return ours
                time.sleep(0.1)
            raise
        with ours:
            try:
                ours.listen()
                ours.settimeout(timeout)
                return ours.accept()[0]
            finally:
                path.unlink()

    def arguments(self) -> list[str]:
        return ["-netdev", f"socket,id=cable,fd={self.socket.fileno()}", "-device",
                f"virtio-net-pci,netdev=cable,romfile=,mac=02:00:00:00:00:0{2 - self.first}"]
