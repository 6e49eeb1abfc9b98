# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Run an unchanged perftest program between two hosts."""

import itertools
import os
import re
import subprocess
import tempfile
import time
from typing import NamedTuple

from host import Host, inside

TIMEOUT_SECONDS = 240

ports = itertools.count(20000)


class PerftestError(Exception):
    pass


class Endpoint(NamedTuple):
    prefix: list[str]       # the words that run a command there
    driver: str
    device: str
    gid_index: int | None   # None: through rdma_cm
    address: str            # that a client connects to


def endpoint(host: Host) -> Endpoint:
    """iWARP connects through rdma_cm, and so by the data address."""
    iwarp = host.driver == "siw"
    return Endpoint(inside(host.namespace), host.driver, str(host.device),
                    None if iwarp else host.gid_index(4),
                    host.address(4) if iwarp else host.control_address)


def timing_label() -> str:
    machine = f"Linux {os.uname().release} on {os.cpu_count()} CPUs"
    match os.environ.get("METAROCE_GUEST"):
        case None:
            return f"NATIVE: {machine}"
        case "kvm":
            return f"{machine} of a KVM guest"
    return f"EMULATED: {machine} of QEMU TCG. Unshaped figures mean something only as ratios."


class Perftest:
    """A server and its client, started on entry and stopped on exit."""

    def __init__(self, command: list[str], client: Endpoint, server: Endpoint) -> None:
        self.command = command
        self.client, self.server = client, server
        self.port = next(ports)
        self.processes: list[subprocess.Popen[bytes]] = []
        self.output = tempfile.TemporaryFile("a+")
        self.errors = tempfile.TemporaryFile("a+")
        self.deadline = time.monotonic() + TIMEOUT_SECONDS

    def __enter__(self) -> "Perftest":
        try:
            self.start(self.server)
            while not self.listening():
                self.pause()
            self.start(self.client, self.server.address)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self.processes):
            process.kill()
            process.wait()
        self.output.close()
        self.errors.close()

    def start(self, end: Endpoint, *arguments: str) -> None:
        addressing = ["-R"] if end.gid_index is None else ["-x", str(end.gid_index)]
        command = [*end.prefix, *self.command, "-F", "-p", str(self.port), "-d", end.device,
                   *addressing, *arguments]
        self.processes.append(subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stderr=self.errors,
            stdout=self.output if arguments else subprocess.DEVNULL))

    def signal_client(self, number: int) -> None:
        """Which also gives both programs their time anew."""
        self.processes[-1].send_signal(number)
        self.deadline = time.monotonic() + TIMEOUT_SECONDS

    def listening(self) -> bool:
        def ask(*command: str) -> str:
            return subprocess.run([*self.server.prefix, *command], stdin=subprocess.DEVNULL,
                                  capture_output=True, text=True).stdout
        if self.server.gid_index is None:
            return bool(re.search(rf"LISTEN .*:{self.port}\b", ask("rdma", "res", "show", "cm_id")))
        return f":{self.port:04X} 00000000:0000 0A" in ask("cat", "/proc/net/tcp")

    def error(self, what: str) -> PerftestError:
        self.output.seek(0)
        self.errors.seek(0)
        return PerftestError(f"{self.command[0]} on {self.client.driver} {what}\n"
                             f"{self.output.read()[-1000:]}{self.errors.read()[-1000:]}")

    def pause(self, seconds: float = 0.05) -> None:
        """Wait for something that needs both programs to be running."""
        time.sleep(seconds)
        if any(process.poll() is not None for process in self.processes):
            raise self.error("ended early")
        if time.monotonic() > self.deadline:
            raise self.error("timed out")

    def result(self) -> list[float]:
        """Wait for the end, and return the columns of the client's one result."""
        for process in reversed(self.processes):
            try:
                status = process.wait(max(self.deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                raise self.error("timed out") from None
            if status:
                raise self.error(f"exited with status {status}")
        self.output.seek(0)
        row = re.search(r"^ *\d+([ \t]+([\d.]+|-?nan)){4,}[ \t]*$", self.output.read(), re.M)
        if not row:
            raise self.error("printed no result")
        return [float(column) for column in row[0].split()]
