# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The wrap of the CSN.

A verbs PSN may hold no CSN above 255, so 65,000 Sends lead up to it. The peer passes
them in batches, and looks only at the last of each.
"""

import struct

import wire
from case import case
from verbs import Work, eventually
from verdict import need, same

BATCH = 64
BATCHES = 1019
FIRST_CSN = 255
PSN = FIRST_CSN << 16
SKIPPED = BATCH * BATCHES

# The CSNs that remain: up to 65,535, and on to 2.
LAST_CSNS = [csn & 0xffff for csn in range(FIRST_CSN + SKIPPED, 0x10003)]

FSN_AT, CSN_AT = 12, 20


def completes_batch(p):
    left = BATCH

    def drained():
        nonlocal left
        succeeded, failed = p.app.numbers("drain")
        need(not failed, "a Send or its receive failed")
        left -= succeeded
        return left <= 0 or None

    eventually(drained, "a batch of completions")


@case("wrap", timed=True)
def csn_wraps_in_receiving(p):
    p.connect(rq_psn=[PSN])
    body = bytearray(p.encode(p.packet(wire.SEND_LAST, bytes(8), fsn=0, ack_request=0)))
    for first in range(0, SKIPPED, BATCH):
        with p.app.repeated(BATCH):
            p.app.post_receive()
        batch = []
        for number in range(first, first + BATCH):
            struct.pack_into("!HH", body, FSN_AT, number, first)
            struct.pack_into("!HH", body, CSN_AT, FIRST_CSN + number, number)
            batch.append(wire.seal(bytes(body)))
        p.link.send_batch(p.path, batch)
        completes_batch(p)
        while p.link.receive(0):
            pass
    p.fsn[0], p.msn[0], p.csn[0] = SKIPPED, SKIPPED, FIRST_CSN + SKIPPED

    receives = [p.app.post_receive(offset=64 * index) for index in range(len(LAST_CSNS))]
    notes = [p.note() for _ in LAST_CSNS]
    p.deliver(*reversed(notes), una=SKIPPED)
    p.app.completes(*receives)
    for index, note in enumerate(notes):
        p.app.holds(64 * index, note.payload)


@case("wrap", timed=True, tx_flows=1)
def csn_wraps_in_sending(p):
    p.connect(sq_psn=[PSN])
    for first in range(0, SKIPPED, BATCH):
        with p.app.repeated(BATCH):
            p.app.post(Work.SEND)
        last = first + BATCH - 1
        frame = p.link.skip_to(p.path, FSN_AT, last.to_bytes(2, "big"))
        need(frame, f"Send {last} did not come")
        p.forge(wire.Packet(frame), cdmsn=last)
        completes_batch(p)
    p.history.clear()
    p.cumulative[0] = p.cdmsn[0] = SKIPPED - 1

    ids = [p.app.post(Work.SEND) for _ in LAST_CSNS]
    same([packet.csn for packet in p.absorb(len(ids))], LAST_CSNS, "the CSNs")
    p.app.completes(*ids)
