# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Endless streams through the lab of a guest, and their counters."""

import contextlib
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

LAB = Path(__file__).resolve().parents[1] / "lab/lab"
FIRST_PORT = 18515
PATIENCE_S = 60

# Each takes the receiver's address. The receiver writes its count of bytes for each line of input.
TCP_SENDER = """
import socket, sys
with socket.socket() as stream:
    stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"cubic")
    stream.connect((sys.argv[1], 5001))
    while True:
        stream.sendall(bytes(1 << 18))
"""
TCP_RECEIVER = """
import os, select, socket, sys
listener = socket.create_server((sys.argv[1], 5001))
print(0, flush=True)
stream, total = listener.accept()[0], 0
stream.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, 1 << 15)
while True:
    ready = select.select([stream, 0], [], [])[0]
    if stream in ready:
        total += len(stream.recv(1 << 20))
    if 0 in ready and os.read(0, 1):
        print(total, flush=True)
"""


def lab(words: str) -> None:
    subprocess.run([LAB, *words.split()], check=True, stdout=subprocess.DEVNULL)


def variable(name: str) -> str:
    lines = Path("/run/lab/env").read_text().splitlines()
    return dict(line.split()[-1].split("=", 1) for line in lines if "=" in line)[name]


def counter(host: int, name: str) -> int:
    return int(Path(f"/sys/class/infiniband/mr{host}/ports/1/hw_counters/{name}").read_text())


def choose_algorithm(host: int, name: str) -> None:
    subprocess.run(["ip", "netns", "exec", f"h{host}", "devlink", "dev", "param", "set",
                    f"platform/metaroce-mr{host}", "name", "algorithm", "value", name,
                    "cmode", "runtime"], check=True)


@contextlib.contextmanager
def running(host: int, *command: str, quiet: bool = False) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(["ip", "netns", "exec", f"h{host}", *command], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL if quiet else None,
                          text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def is_listening(host: int, port: int) -> bool:
    return bool(subprocess.check_output(["ss", "-N", f"h{host}", "-Hltn", f"sport = {port}"]))


def pause(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise TimeoutError("ib_write_bw does not start")
    time.sleep(0.1)


@contextlib.contextmanager
def writes(senders: list[int], receiver: int) -> Iterator[None]:
    """A QP from each sender keeps 128 writes of 64 KiB posted."""
    def perftest(host: int, port: int) -> list[str]:
        return ["ib_write_bw", "-d", f"mr{host}", "-x", variable(f"H{host}_GID6"), "-p", str(port),
                "-s", "65536", "-t", "128", "-F", "--run_infinitely", "-D", "1000"]

    deadline = time.monotonic() + PATIENCE_S
    with contextlib.ExitStack() as stack:
        for host in senders:
            # It would complain when its client is killed.
            stack.enter_context(running(receiver, *perftest(receiver, FIRST_PORT + host),
                                        quiet=True))
        while not all(is_listening(receiver, FIRST_PORT + host) for host in senders):
            pause(deadline)
        for host in senders:
            # It polls without a pause, and would take the CPU from the lab's switch.
            stack.enter_context(running(host, "nice", "-n", "19",
                                        *perftest(host, FIRST_PORT + host),
                                        variable(f"H{receiver}_CONTROL")))
        while not all(counter(host, "rx_acks") for host in senders):
            pause(deadline)
        yield


def tcp_bytes(receiver: "subprocess.Popen[str]") -> int:
    assert receiver.stdin and receiver.stdout
    print(file=receiver.stdin, flush=True)
    return int(receiver.stdout.readline())


@contextlib.contextmanager
def cubic(sender: int, receiver: int) -> Iterator["subprocess.Popen[str]"]:
    """One TCP stream. Yields what tcp_bytes() takes, once the stream is open."""
    address = variable(f"H{receiver}_IP4")
    with running(receiver, "python3", "-Sc", TCP_RECEIVER, address) as sink:
        assert sink.stdout
        sink.stdout.readline()
        with running(sender, "python3", "-Sc", TCP_SENDER, address):
            tcp_bytes(sink)
            yield sink
