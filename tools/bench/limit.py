# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What one CPU could carry if it did nothing but two CRC passes and a copy."""

import socket
import statistics
import time
from collections.abc import Callable

MIB = 1 << 20


def mib_per_second(step: Callable[[], object]) -> float:
    def once() -> float:
        started = time.perf_counter()
        step()
        return 1 / (time.perf_counter() - started)
    return statistics.median(once() for _ in range(100))


def measure() -> dict[str, float]:
    """The CRC is the kernel's own, through AF_ALG, which reads our pages in place.

    Returns nothing if the kernel does not offer it to programs, as Debian's 7.3 does not.
    """
    source, target = memoryview(bytearray(b"\x5a" * MIB)), memoryview(bytearray(MIB))
    with socket.socket(socket.AF_ALG, socket.SOCK_SEQPACKET) as algorithm:
        try:
            algorithm.bind(("hash", "crc32"))
        except FileNotFoundError:
            return {}
        with algorithm.accept()[0] as crc:
            crc_rate = mib_per_second(lambda: crc.sendall(source))
    copy_rate = mib_per_second(lambda: target.__setitem__(slice(None), source))
    return {"crc": crc_rate, "copy": copy_rate, "limit": 1 / (2 / crc_rate + 1 / copy_rate)}
