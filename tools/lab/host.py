# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The names and addresses of a lab host, all derived from its number."""

import os
import socket
import time
from typing import NamedTuple

DEVICE_PREFIXES = {"metaroce": "mr", "rxe": "rxe", "siw": "siw", "user": "", "none": ""}
LAYOUTS = ("bond", "address", "subnets")
USER_DEVICE = "mru0"
GID_WAIT_SECONDS = 10


class LabError(Exception):
    pass


class Host(NamedTuple):
    number: int
    driver: str
    initial: bool = False
    layout: str = "bond"

    @property
    def name(self) -> str:
        return f"h{self.number}"

    @property
    def namespace(self) -> str | None:
        """None is the initial namespace, the only one in which rxe and siw work."""
        return None if self.initial or self.driver in ("rxe", "siw") else self.name

    @property
    def netdev(self) -> str:
        if self.layout == "subnets":
            return "plane0"
        return "eth0" if self.namespace else f"{self.name}-eth0"

    @property
    def device(self) -> str | None:
        """The kernel's. With the driver "user", programs bring their own: metaroce run."""
        prefix = DEVICE_PREFIXES[self.driver]
        return f"{prefix}{self.number}" if prefix else None

    @property
    def control_address(self) -> str:
        """Reaches the host without crossing the paths or any impairment."""
        return f"10.1.0.{self.number + 1}" if self.namespace else "127.0.0.1"

    @property
    def mac(self) -> str:
        return f"02:00:00:00:{self.number:02x}:02"

    @property
    def gateway_mac(self) -> str:
        return f"02:00:00:00:{self.number:02x}:01"

    def address(self, version: int) -> str:
        """The one that programs name."""
        if self.layout == "subnets":
            return self.plane_address(version, 0)
        return f"10.0.{self.number}.2" if version == 4 else f"fd00:{self.number}::2"

    def gateway(self, version: int) -> str:
        return self.address(version)[:-1] + "1"

    def plane_address(self, version: int, plane: int) -> str:
        """In a routed layout, that of the cable to one plane."""
        if version == 4:
            return f"10.{10 + plane}.{self.number}.2"
        return f"fd{10 + plane}:{self.number}::2"

    def gid_index(self, version: int) -> int:
        """Find the address among the GIDs, which ib_core adds in its own time."""
        if self.driver == "user":
            return 0 if version == 4 else 1
        if self.driver not in ("metaroce", "rxe"):
            raise LabError(f"{self.name} has no device with IP addresses for GIDs")
        address = self.address(version)
        wanted = socket.inet_pton(socket.AF_INET6,
                                  f"::ffff:{address}" if version == 4 else address).hex()
        table = f"/sys/class/infiniband/{self.device}/ports/1/gids"
        deadline = time.monotonic() + GID_WAIT_SECONDS
        while time.monotonic() < deadline:
            for index in sorted(map(int, os.listdir(table))):
                with open(f"{table}/{index}") as entry:
                    if entry.read().strip().replace(":", "") == wanted:
                        return index
            time.sleep(0.05)
        raise LabError(f"{self.device} has no GID for {address}")


def inside(namespace: str | None) -> list[str]:
    """The words that put a command in a namespace."""
    return ["nsenter", f"--net=/run/netns/{namespace}"] if namespace else []
