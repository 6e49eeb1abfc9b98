# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Run a server and its client on two hosts."""

import itertools
import subprocess
import tempfile
import time
from typing import TypeVar

TIMEOUT_SECONDS = 240

ports = itertools.count(20000)

AnyPair = TypeVar("AnyPair", bound="Pair")


class RunError(Exception):
    pass


def output_of(*command: str) -> str:
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout


class Pair:
    """Both are started on entry, and stopped on exit. Only the client's output is kept."""

    def __init__(self, name: str, server_prefix: list[str]) -> None:
        self.name = name
        self.server_prefix = server_prefix
        self.port = next(ports)
        self.commands: list[list[str]] = []     # the server's, and then the client's
        self.processes: list[subprocess.Popen[bytes]] = []
        self.output = tempfile.TemporaryFile("a+")
        self.errors = tempfile.TemporaryFile("a+")
        self.deadline = time.monotonic() + TIMEOUT_SECONDS

    def __enter__(self: AnyPair) -> AnyPair:
        try:
            self.start(self.commands[0], subprocess.DEVNULL)
            while not self.listening():
                self.pause()
            self.start(self.commands[1], self.output.fileno())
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

    def start(self, command: list[str], stdout: int) -> None:
        self.processes.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stdout,
                                               stderr=self.errors))

    def signal_client(self, number: int) -> None:
        """Which also gives both programs their time anew."""
        self.processes[-1].send_signal(number)
        self.deadline = time.monotonic() + TIMEOUT_SECONDS

    def listening(self) -> bool:
        return f":{self.port:04X} 00000000:0000 0A" in output_of(*self.server_prefix, "cat",
                                                                 "/proc/net/tcp")

    def error(self, what: str) -> RunError:
        self.output.seek(0)
        self.errors.seek(0)
        return RunError(f"{self.name} {what}\n"
                        f"{self.output.read()[-1000:]}{self.errors.read()[-1000:]}")

    def pause(self, seconds: float = 0.05) -> None:
        """Wait for something that needs both programs to be running."""
        time.sleep(seconds)
        if any(process.poll() is not None for process in self.processes):
            raise self.error("ended early")
        if time.monotonic() > self.deadline:
            raise self.error("timed out")

    def finish(self) -> str:
        """Wait for the end, and return what the client has printed."""
        for process in reversed(self.processes):
            try:
                status = process.wait(max(self.deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                raise self.error("timed out") from None
            if status:
                raise self.error(f"exited with status {status}")
        self.output.seek(0)
        return self.output.read()
