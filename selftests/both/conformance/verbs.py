# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The application on the device under test: verbs calls, made through the agent."""

import errno
import ipaddress
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import NamedTuple, TypeVar

from child import Child
from verdict import Failure, Fatal, Missing, Untestable, same

PATIENCE = 5.0      # for what must happen
SETTLE = 0.03       # for what must not

REGION_BYTES = 256 << 10
REMOTE_ADDRESS = 0x7abc_0000_1000
REMOTE_KEY = 0x5eed_0001

LOCAL_WRITE, REMOTE_WRITE, REMOTE_READ, REMOTE_ATOMIC, BIND = 1, 2, 4, 8, 16
ANY_ACCESS = LOCAL_WRITE | REMOTE_WRITE | REMOTE_READ | REMOTE_ATOMIC
FENCE = 1
WITH_IMMEDIATE, WITH_INVALIDATE = 2, 8
CQ_ERROR_EVENT, QP_ERROR_EVENTS = 0, (1, 2, 3)

MASKS = dict(state=1 << 0, access=1 << 3, pkey=1 << 4, port=1 << 5, av=1 << 7, mtu=1 << 8,
             timeout=1 << 9, retry=1 << 10, rnr_retry=1 << 11, rq_psn=1 << 12, reads=1 << 13,
             rnr_timer=1 << 15, sq_psn=1 << 16, dest_reads=1 << 17, dest_qp=1 << 20)
LANES = {1: 1, 2: 4, 4: 8, 8: 12, 16: 2}
LANE_GBPS = {1: 2.5, 2: 5, 4: 10, 8: 10, 16: 14, 32: 25, 64: 50, 128: 100}

T = TypeVar("T")


class State(IntEnum):
    RESET, INIT, RTR, RTS, SQD, SQE, ERR = range(7)


class Work(IntEnum):
    WRITE, WRITE_IMM, SEND, SEND_IMM, READ, CMP_SWAP, FETCH_ADD = range(7)
    SEND_INVALIDATE, READ_IMM = 9, 11


class Status(IntEnum):
    SUCCESS, LOCAL_LENGTH, LOCAL_PROTECTION, FLUSHED = 0, 1, 4, 5
    INVALID_REQUEST, REMOTE_ACCESS, REMOTE_OPERATION, RETRY_EXCEEDED, RNR_EXCEEDED = range(9, 14)


class Region(NamedTuple):
    address: int
    lkey: int
    rkey: int


class Completion(NamedTuple):
    id: int
    status: int
    vendor_error: int
    tag: int
    opcode: int
    length: int
    flags: int
    immediate: int


class Refused(Failure):
    def __init__(self, command: str, code: int) -> None:
        super().__init__(f"the agent's '{command}' failed: {os.strerror(code)}")
        self.code = code


def gid_of(address: str) -> str:
    packed = ipaddress.ip_address(address).packed
    return (bytes(10) + b"\xff\xff" + packed if len(packed) == 4 else packed).hex()


def eventually(probe: Callable[[], T | None], what: str) -> T:
    deadline = time.monotonic() + PATIENCE
    while True:
        expired = time.monotonic() > deadline
        if (result := probe()) is not None:
            return result
        if expired:
            raise Missing(f"waited {PATIENCE:.0f} s for {what}")
        time.sleep(0.002)


class Application:
    """Offsets count from the start of the agent's memory, where every region begins."""

    def __init__(self, command: str) -> None:
        self.child = Child("agent", command)
        self.owed: str | None = None
        self.prefix: list[str] = []
        width, speed = self.numbers("port")
        self.link_gbps = LANES.get(width, 0) * LANE_GBPS.get(speed, 0)
        self.gid_indices: dict[str, int] = {}
        self.reset()

    def call(self, command: str, *arguments: int | str) -> list[str]:
        self.child.tell(" ".join([*self.prefix, command, *map(str, arguments)]))
        if self.owed is None:
            return self.result(command)
        assert not self.owed, "the agent's answers are read one at a time"
        self.owed = command
        return []

    @contextmanager
    def unawaited(self) -> Iterator[None]:
        """For one call, during which the case must go on."""
        self.owed = ""
        try:
            yield
        finally:
            command, self.owed = self.owed, None
            if command:
                self.result(command)

    @contextmanager
    def repeated(self, times: int) -> Iterator[None]:
        self.prefix = ["repeat", str(times)]
        try:
            yield
        finally:
            self.prefix = []

    def result(self, command: str) -> list[str]:
        outcome, *words = self.child.answer()
        if outcome == "ok":
            return words
        refusal = Refused(command, int(words[0]))
        raise Untestable(str(refusal)) if refusal.code == errno.EOPNOTSUPP else refusal

    def numbers(self, command: str, *arguments: int | str) -> list[int]:
        return [int(word) for word in self.call(command, *arguments)]

    def unless(self, code: int, command: str, *arguments: int | str) -> list[int] | None:
        try:
            return self.numbers(command, *arguments)
        except Refused as refusal:
            if refusal.code != code:
                raise
            return None

    def find_gid(self, address: str) -> None:
        """A device gains its GIDs some time after its addresses."""
        try:
            self.gid_indices[address], = eventually(
                lambda: self.unless(errno.ENOENT, "gid", gid_of(address)), "it")
        except Failure as failure:
            raise Fatal(f"the device has no GID for {address}: {failure}") from None

    def reset(self) -> None:
        self.call("reset")
        self.next_id = 0
        self.region = Region(0, 0, 0)

    def register(self, length: int = REGION_BYTES, access: int = ANY_ACCESS) -> Region:
        return Region(*self.numbers("register", length, access))

    def modify(self, masks: str, state: int = 0, *, tag: int = 0, psn: int = 0, mtu: int = 256,
               dest_qp: int = 0, source: str = "", destination: str = "::", timeout: int = 0,
               retry: int = 0, rnr_retry: int = 0, reads: int = 0, hop_limit: int = 64) -> None:
        self.call("modify", tag, sum(MASKS[name] for name in masks.split()), state, psn,
                  mtu.bit_length() - 8, dest_qp, self.gid_indices[source] if source else 0,
                  timeout, retry, rnr_retry, reads, hop_limit, gid_of(destination))

    def refuses(self, masks: str, state: State) -> bool:
        try:
            self.modify(masks, state)
        except Refused:
            return True
        return False

    def state(self, tag: int = 0) -> State:
        return State(*self.numbers("state", tag))

    def reaches(self, state: State) -> None:
        eventually(lambda: self.state() == state or None, f"the QP to reach {state.name}")

    def new_id(self) -> int:
        self.next_id += 1
        return self.next_id

    def post(self, work: Work = Work.WRITE, length: int = 8, *, tag: int = 0, offset: int = 0,
             lkey: int | None = None, flags: int = 0, immediate: int = 0, compare_add: int = 0,
             swap: int = 0) -> int:
        self.call("send", tag, self.new_id(), offset, length,
                  self.region.lkey if lkey is None else lkey, work, flags, REMOTE_ADDRESS + offset,
                  REMOTE_KEY, immediate, compare_add, swap)
        return self.next_id

    def post_receive(self, length: int = 64, *, tag: int = 0, offset: int = 0,
                     lkey: int | None = None) -> int:
        self.call("recv", tag, self.new_id(), offset, length,
                  self.region.lkey if lkey is None else lkey)
        return self.next_id

    def bind_window(self) -> int:
        self.register(access=ANY_ACCESS | BIND)
        rkey, = self.numbers("bind", 0, self.new_id())
        self.completes(self.next_id)
        return rkey

    def poll(self) -> Completion | None:
        numbers = self.unless(errno.EAGAIN, "poll")
        return Completion(*numbers) if numbers else None

    def completion(self) -> Completion:
        return eventually(self.poll, "a completion")

    def completes(self, *ids: int, status: Status = Status.SUCCESS) -> Completion:
        """In this order. Gives the last."""
        for wanted in ids:
            done = self.completion()
            same((done.id, done.status), (wanted, status.value), "a completion's id and status")
        return done

    def completes_nothing(self) -> None:
        time.sleep(SETTLE)
        same(self.poll(), None, "a completion")

    def gets_event(self, *types: int) -> None:
        eventually(lambda: (self.unless(errno.EAGAIN, "event") or [None])[0] in types or None,
                   f"an asynchronous event of type {' or '.join(map(str, types))}")

    def store(self, offset: int, data: bytes) -> None:
        self.call("store", offset, len(data), data.hex())

    def load(self, offset: int, length: int) -> bytes:
        return bytes.fromhex("".join(self.call("load", offset, length)))

    def holds(self, offset: int, data: bytes, what: str = "") -> None:
        same(self.load(offset, len(data)).hex(), data.hex(), what or f"the memory at {offset}")
