# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Run an unchanged perftest program between two hosts."""

import os
import re
from typing import NamedTuple

import routed
from host import USER_DEVICE, Host, inside
from pair import Pair, output_of


class Endpoint(NamedTuple):
    prefix: list[str]       # the words that run a command there
    driver: str
    device: str
    gid_index: int | None   # None: through rdma_cm
    address: str            # that a client connects to
    wrapper: list[str] = []  # the words that give the program its device


def endpoint(host: Host, version: int = 4, planes: int = 1) -> Endpoint:
    """iWARP connects through rdma_cm, and so by the data address."""
    if host.driver == "user":
        return Endpoint(inside(host.namespace), host.driver, USER_DEVICE, host.gid_index(version),
                        host.control_address, ["metaroce", "run", "--netdev", host.netdev,
                                               "--plane", routed.plane_list(host, planes), "--"])
    iwarp = host.driver == "siw"
    return Endpoint(inside(host.namespace), host.driver, str(host.device),
                    None if iwarp else host.gid_index(version),
                    host.address(4) if iwarp else host.control_address)


def timing_label() -> str:
    machine = f"Linux {os.uname().release} on {os.cpu_count()} CPUs"
    match os.environ.get("METAROCE_GUEST"):
        case None:
            return f"NATIVE: {machine}"
        case "kvm":
            return f"{machine} of a KVM guest"
    return f"EMULATED: {machine} of QEMU TCG. Unshaped figures mean something only as ratios."


class Perftest(Pair):
    def __init__(self, command: list[str], client: Endpoint, server: Endpoint) -> None:
        super().__init__(f"{command[0]} on {client.driver}", server.prefix)
        self.command = command
        self.client, self.server = client, server
        self.commands = [self.words(server), [*self.words(client), server.address]]

    def words(self, end: Endpoint) -> list[str]:
        addressing = ["-R"] if end.gid_index is None else ["-x", str(end.gid_index)]
        return [*end.prefix, *end.wrapper, *self.command, "-F", "-p", str(self.port),
                "-d", end.device, *addressing]

    def listening(self) -> bool:
        if self.server.gid_index is not None:
            return super().listening()
        return bool(re.search(rf"LISTEN .*:{self.port}\b",
                              output_of(*self.server.prefix, "rdma", "res", "show", "cm_id")))

    def result(self) -> list[float]:
        """Wait for the end, and return the columns of the client's one result."""
        row = re.search(r"^ *\d+([ \t]+([\d.]+|-?nan)){4,}[ \t]*$", self.finish(), re.M)
        if not row:
            raise self.error("printed no result")
        return [float(column) for column in row[0].split()]
