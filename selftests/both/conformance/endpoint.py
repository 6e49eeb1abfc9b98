# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""One end of a QP on the wire: it sends what it is told, and sorts what arrives."""

import itertools
import time
from collections import deque
from collections.abc import Callable

import wire
from frame import CE, ECT0, Frame, Framing
from link import FIRST_ENTROPY, Link, Path
from verbs import PATIENCE, SETTLE
from verdict import Failure, Missing, Untestable
from wire import Packet

DATA_DSCP, ACK_DSCP = 24, 46

FIRST_QP = 0x5a0000
qp_numbers = itertools.count(FIRST_QP)


class Endpoint:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.path = link.paths[0]
        self.device_addresses = {path.device for path in link.paths}
        self.interface = link.planes[0] if link.planes else 0
        self.qp = next(qp_numbers)
        self.device_qp = 0
        self.history: list[Frame | Packet] = []     # a Packet came from the device
        self.inbox: dict[str, deque[Packet]] = {
            kind: deque() for kind in ("data", "timeout", "ack", "cancel", "control")}
        self.timeouts_expected = False
        self.malformed: list[str] = []
        self.clock_offset: int | None = None

    def received(self, *opcodes: int) -> list[Packet]:
        return [item for item in self.history
                if isinstance(item, Packet) and (not opcodes or item.opcode in opcodes)]

    def put(self, datagram: bytes | Callable[[], bytes], *, port: int = FIRST_ENTROPY,
            dscp: int = DATA_DSCP, ce: bool = False, checksum: bool = True,
            path: Path | None = None, interface: int = 0, framing: Framing | None = None,
            wrapped: bytes = b"") -> Frame:
        """A function is called for the datagram at the last moment.

        `framing` is for UDP where the link has another. Under PSP, `wrapped` is sent in place
        of the datagram's true encryption.
        """
        path = path or self.path
        sock = self.link.sender(path, port, checksum)
        frame = Frame(path.peer, path.device, port, b"", dscp << 2 | (CE if ce else ECT0),
                      time=time.time(), interface=interface or self.interface,
                      framing=framing or self.link.framing, wrapped=wrapped)
        self.history.append(frame)
        frame.datagram = datagram() if callable(datagram) else datagram
        self.link.send(sock, path, frame)
        return frame

    def device_clock(self) -> int:
        """Never ahead of the truth, if that counts nanoseconds (section 8.2.2)."""
        assert self.clock_offset is not None
        return (time.time_ns() + self.clock_offset) & 0xffffffff

    def note_data(self, packet: Packet) -> None:
        offset = (packet.timestamp - int(packet.frame.time * 1e9)) & 0xffffffff
        if self.clock_offset is None or not (offset - self.clock_offset) & 0x80000000:
            self.clock_offset = offset

    def is_ours(self, frame: Frame) -> bool:
        """What is left from an earlier case is not."""
        return (frame.source in self.device_addresses and
                not FIRST_QP <= int.from_bytes(frame.datagram[4:8], "big") < self.qp)

    def sort(self, frame: Frame) -> None:
        if not self.is_ours(frame):
            return
        if frame.framing != self.link.framing:
            self.malformed.append(f"it came in the framing {frame.framing.value}")
            return
        try:
            packet = Packet(frame)
        except wire.Malformed as error:
            self.history.append(frame)
            self.malformed.append(str(error))
            return
        self.history.append(packet)
        if packet.is_data:
            self.note_data(packet)
            kind = "timeout" if packet.timeout else "data"
        else:
            kind = {wire.ACK: "ack", wire.CANCEL: "cancel"}.get(packet.opcode, "control")
        self.inbox[kind].append(packet)

    def pump(self, seconds: float) -> bool:
        frame = self.link.receive(seconds)
        if frame:
            self.sort(frame)
        return frame is not None

    def until(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            left = deadline - time.monotonic()
            if left < -PATIENCE or not self.pump(left) and left <= 0:
                raise Missing(f"waited {PATIENCE:.0f} s for {what}")

    def settle(self, seconds: float = SETTLE) -> None:
        """Takes in what arrives in this time, and any backlog."""
        deadline = time.monotonic() + seconds
        while self.pump(deadline - time.monotonic()) and time.monotonic() < deadline + PATIENCE:
            pass

    def take(self, kind: str, count: int) -> list[Packet]:
        queue = self.inbox[kind]
        self.timeouts_expected |= kind == "timeout"
        self.until(lambda: len(queue) >= count, f"{count} {kind} packet{'s' * (count > 1)}")
        return [queue.popleft() for _ in range(count)]

    def next(self, kind: str) -> Packet:
        return self.take(kind, 1)[0]

    def resumed(self) -> Packet:
        """The next data packet, where the specification leaves its T bit open."""
        self.timeouts_expected = True
        self.until(lambda: self.inbox["data"] or self.inbox["timeout"], "a data packet")
        queues = [queue for queue in (self.inbox["data"], self.inbox["timeout"]) if queue]
        return min(queues, key=lambda queue: queue[0].frame.time).popleft()

    def optional(self, kind: str, feature: str) -> None:
        """Waits for a packet that a device need not send."""
        deadline = time.monotonic() + PATIENCE / 2
        while not self.inbox[kind]:
            if not self.pump(deadline - time.monotonic()):
                raise Untestable(f"the device does not send {feature}, which is optional")

    def rest(self, kind: str) -> list[Packet]:
        self.settle()
        return self.take(kind, len(self.inbox[kind]))

    def silence(self, *kinds: str) -> None:
        self.settle()
        for kind in kinds or ("data", "ack", "cancel", "control"):
            if self.inbox[kind]:
                raise Failure(f"the device should not have sent {self.inbox[kind][0]}")

    @property
    def was_too_slow(self) -> bool:
        """The device timed out on us, which changes its windows and what it sends."""
        return not self.timeouts_expected and bool(self.inbox["timeout"])
