# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Types of command-line values. argparse reports a ValueError under the function's name."""

import argparse
import ipaddress
import math
import re

from psp import MASTER_KEY_BYTES

MAC = re.compile("[0-9a-f]{2}(:[0-9a-f]{2}){5}")


def address(text: str) -> str:
    """In the form that sockets and captures give."""
    return str(ipaddress.ip_address(text))


def mac(text: str) -> str:
    if not MAC.fullmatch(text.lower()):
        raise ValueError
    return text.lower()


def host(text: str) -> str:
    return text.lower() if MAC.fullmatch(text.lower()) else address(text)


def master_key(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            key = file.read(MASTER_KEY_BYTES + 1)
    except OSError as error:
        raise argparse.ArgumentTypeError(f"{path}: {error.strerror}") from None
    if len(key) != MASTER_KEY_BYTES:
        raise argparse.ArgumentTypeError(f"{path} does not hold {MASTER_KEY_BYTES} raw bytes")
    return key


def port(text: str) -> int:
    if not 0 < int(text) < 1 << 16:
        raise ValueError
    return int(text)


def rate(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError
    return float(text)
