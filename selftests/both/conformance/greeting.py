# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""This driver's exchange of SPIs under PSP, which the specification leaves open.

Each life of a connection draws a token, and accepts packets only under an SPI whose low 31
bits are that token. The ends tell each other their tokens in echo requests, called greetings.
"""

import itertools
import struct
from typing import NamedTuple

import psp
import wire
from endpoint import ACK_DSCP, Endpoint
from psp_link import PspLink
from verdict import need
from wire import Packet

MAGIC = b"PSP1"
PLEASE_ANSWER = 1
LAYOUT = struct.Struct("!4sIIIQ")

tokens = itertools.count(0x7e0000)


class Greeting(NamedTuple):
    flags: int
    token: int
    known: int      # the receiver's token, as the sender knows it
    iv: int         # the next one that the sender will use


def greeting_in(packet: Packet) -> Greeting | None:
    if packet.opcode != wire.CONTROL or packet.type != wire.ECHO_REQUEST or \
            len(packet.rest) != LAYOUT.size or not packet.rest.startswith(MAGIC):
        return None
    return Greeting(*LAYOUT.unpack(packet.rest)[1:])


def send(end: Endpoint, link: PspLink, token: int, known: int) -> None:
    payload = LAYOUT.pack(MAGIC, PLEASE_ANSWER, token, known, next(link.ivs))
    end.put(wire.encode(wire.CONTROL, payload, type=wire.ECHO_REQUEST, dest_qp=end.device_qp,
                        source_qp=end.qp), dscp=ACK_DSCP)


def answer(end: Endpoint, token: int, flags: int) -> Greeting:
    """Greetings that the device has sent unasked are passed over."""
    while True:
        packet = end.next("control")
        heard = greeting_in(packet)
        need(heard, f"a greeting was answered with {packet}")
        if heard and (heard.known, heard.flags) == (token, flags):
            return heard


def exchange(end: Endpoint, link: PspLink) -> int:
    """Afterwards the link sends under the device's token. Gives ours."""
    token = next(tokens)
    send(end, link, token, 0)
    theirs = answer(end, token, PLEASE_ANSWER).token
    need(0 < theirs < psp.SLOT_BIT, f"the device's token is {theirs:#x}")
    send(end, link, token, theirs)
    answer(end, token, 0)
    link.spi = theirs
    return token
