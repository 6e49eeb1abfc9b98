# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Types of command-line values. argparse reports a ValueError under the function's name."""

import ipaddress
import math


def address(text: str) -> str:
    """In the form that sockets and captures give."""
    return str(ipaddress.ip_address(text))


def port(text: str) -> int:
    if not 0 < int(text) < 1 << 16:
        raise ValueError
    return int(text)


def rate(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError
    return float(text)
