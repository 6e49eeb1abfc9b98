# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Sequence numbers and tags."""

import wire
from case import case
from peer import pattern
from verbs import Refused, Status, Work
from verdict import Failure, need, same

# The CSN is below 256, which is all that a 24-bit PSN must carry.
PSN = 0x9a_1234


def numbers(packets):
    return [(packet.tag, packet.msn, packet.csn if packet.opcode in wire.SENDS else None)
            for packet in packets]


@case("first-rx-msn first-rx-csn cdmsn-cumulative")
def expects_its_first_numbers(p):
    p.connect(rq_psn=[PSN])
    receives = [p.app.post_receive(offset=64 * index) for index in range(2)]
    first, second = p.note(), p.note()
    same(p.deliver(second).cdmsn, 0x1233, "the CDMSN before any message is whole")
    p.deliver(first)
    p.app.completes(*receives)
    p.app.holds(0, first.payload)
    same(p.deliver(first).cdmsn, 0x1235, "the CDMSN")


@case("first-tx-msn first-tx-csn")
def sends_its_first_numbers(p):
    p.connect(sq_psn=[PSN])
    for work in (Work.SEND, Work.WRITE, Work.SEND):
        p.app.post(work)
    same(numbers(p.absorb(3)), [(0, 0x1234, 0x9a), (0, 0x1235, None), (0, 0x1236, 0x9b)],
         "tag, MSN and CSN")


@case("wrap")
def msn_wraps(p):
    p.connect(rq_psn=[0xfffe], sq_psn=[0xfffe])
    receives = [p.app.post_receive() for _ in range(4)]
    p.deliver(*reversed([p.note() for _ in range(4)]))
    p.app.completes(*receives)
    ids = [p.app.post(Work.SEND) for _ in range(4)]
    same([packet.msn for packet in p.absorb(4)], [0xfffe, 0xffff, 0, 1], "the MSNs")
    p.app.completes(*ids)


@case("posn-limit")
def longest_message(p):
    """One packet more than a POSN can count must be refused, or split."""
    p.connect(mtu=256)
    longest = 256 << 16
    try:
        p.app.post(length=longest + 256, lkey=p.app.register(longest + 256).lkey)
    except Refused:
        return p.silence("data")
    p.settle()
    if done := p.app.poll():
        need(done.status != Status.SUCCESS, "it completed without an ack")
    else:
        length = p.next("data").length
        need(length <= longest, f"one message has {length} bytes")


@case("fsn-once #spurious #necessary")
def duplicates(p):
    p.connect()
    receives = [p.app.post_receive(offset=64) for _ in range(2)]
    write, gap, add = p.word(), p.word(), p.atomic(wire.FETCH_ADD, 0, swap_add=1)
    p.deliver(write, add, add)
    p.deliver(gap, retransmit=1)
    p.absorb(1)
    p.app.store(write.address - p.app.region.address, bytes(8))
    note = p.note()
    p.deliver(note)
    p.deliver(write, add, note, retransmit=1)

    p.app.completes(receives[0])
    p.app.completes_nothing()
    p.placed(write, False)
    same(sum(p.app.load(0, 8)), 1, "the sum after one FetchAdd of 1")
    p.silence("data")
    p.counted("spurious", 3)
    p.counted("necessary", 1)


@case("tag-numbers tag-field")
def tags_number_their_messages(p):
    p.connect(tags=(0, 1, 2))
    for tag in (0, 2, 0, 1, 2):
        p.app.post(Work.SEND, tag=tag)
    same(numbers(p.absorb(5)), [(0, 0, 0), (0, 1, 1), (1, 0, 0), (2, 0, 0), (2, 1, 1)],
         "tag, MSN and CSN")


@case("tag-spaces tag-order")
def tags_are_ordered_apart(p):
    p.connect(tags=(0, 1))
    receives = [p.app.post_receive(tag=tag, offset=64 * index)
                for index, tag in enumerate((0, 0, 1))]
    notes = [p.note(0), p.note(0), p.note(1)]
    p.deliver(notes[1], notes[2])
    same(p.app.completes(receives[2]).tag, 1, "the completion's tag")
    p.app.completes_nothing()
    p.deliver(notes[0])
    p.app.completes(*receives[:2])
    for index, note in enumerate(notes):
        p.app.holds(64 * index, note.payload)


@case("tag-cdmsn ack-tag")
def every_tag_gets_its_cdmsn(p):
    p.connect(tags=(0, 1, 2))
    last = {tag: [p.word(tag=tag) for _ in range(tag + 1)] for tag in range(3)}
    for tag in last:
        p.deliver(*last[tag])
    # A CDMSN may lag, and section 4.2.5 lets a sender ask again.
    for tag in (0, 1, 2) * 3:
        p.deliver(last[tag][-1], retransmit=1)
    same({ack.tag: ack.cdmsn for ack in p.received(wire.ACK)}, {0: 0, 1: 1, 2: 2},
         "each tag's latest CDMSN")


@case("tag-pd")
def tag_in_another_pd(p):
    p.app.call("queues", 16, 0)
    p.app.call("create", 0, 0, 0)
    p.add_tag(1)
    try:
        p.app.call("create", 2, 1, 0)
    except Refused:
        return
    raise Failure("the tag was created")


@case("mtu-setting mtu-4096")
def mtu_4096(p):
    carries_full_packets(p, 4096)


@case("mtu-setting")
def mtu_2048(p):
    carries_full_packets(p, 2048)


def carries_full_packets(p, mtu):
    p.connect(mtu=mtu)
    p.deliver(*p.write(0, pattern(mtu + 100)))
    p.app.holds(0, pattern(mtu + 100))
    request = p.app.post(length=mtu + 100)
    same([packet.payload for packet in p.absorb(2)], [pattern(mtu), pattern(mtu + 100)[mtu:]],
         "the payloads")
    p.app.completes(request)
