# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Join two guests by virtio-net. They meet at a UNIX socket, which the first to come makes."""

import errno
import socket
import time
from pathlib import Path

CONNECT_TRIES = 20


class CableError(Exception):
    pass


class Plug:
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
