# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A sender with more data than any window, whose windows show as its unacked packets."""

from typing import Any

from peer import Peer
from verdict import need
from wire import Packet

MESSAGE_BYTES = 256 << 10

# Far above any link, so QWND_max does not bind.
FREE_RATE = 1000


class Stream:
    def __init__(self, peer: Peer, packets: int = 1024, tag: int = 0) -> None:
        self.peer = peer
        for done in range(0, packets * peer.mtu, MESSAGE_BYTES):
            peer.app.post(length=min(packets * peer.mtu - done, MESSAGE_BYTES), tag=tag)

    def out(self, flow: int | None = None) -> list[Packet]:
        flows = self.peer.unacked.values() if flow is None else [self.peer.unacked[flow]]
        return [packet for packets in flows for packet in packets.values()]

    def size(self, flow: int | None = None) -> int:
        unacked = self.peer.unacked
        return sum(map(len, unacked.values())) if flow is None else len(unacked[flow])

    def fills(self, least: int, flow: int | None = None) -> None:
        self.peer.until(lambda: self.size(flow) >= least, f"a window of {least} packets")

    def settled(self, flow: int | None = None) -> int:
        size = -1
        while size != self.size():
            size = self.size()
            self.peer.settle()
        return self.size(flow)

    def window_is(self, least: int, most: int | None = None, flow: int | None = None) -> None:
        most = least if most is None else most
        self.fills(least, flow)
        size = self.settled(flow)
        need(size <= most, f"{size} packets are out" +
             ("" if flow is None else f" on flow {flow}") + f", not {least} to {most}")

    def ack(self, count: int, flow: int = 0, **fields: Any) -> None:
        """The flow's oldest packets, with one ack."""
        self.fills(count, flow)
        self.peer.ack(self.out(flow)[count - 1], **{"rate": FREE_RATE} | fields)

    def ack_singly(self, count: int, flow: int = 0, **fields: Any) -> None:
        """The window is full again before each ack, so it is what limits the flow.

        A window that has grown must be seen whole. Otherwise its late packet would pass for the
        answer to the next ack, and the device could get two acks at once.
        """
        for _ in range(count):
            size = self.settled(flow)
            self.ack(1, flow, **fields)
            self.fills(size, flow)
