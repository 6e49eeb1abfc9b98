# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What waits for what, on private and shared receive queues."""

import wire
from case import case
from checks import gets_brnr, writes_out
from peer import pattern
from verbs import FENCE, State, Status, Work
from verdict import same


@case("immediate-waits completion-order")
def immediate_waits_for_writes(p):
    p.connect()
    receive = p.app.post_receive()
    data = p.write(0, pattern(2048))
    flag = p.write(4096, b"flag", immediate=1)
    p.deliver(*flag, data[0])
    p.app.completes_nothing()
    p.deliver(data[1])
    p.app.completes(receive)
    p.app.holds(0, pattern(2048))


@case("atomic-waits")
def atomic_waits_for_writes(p):
    p.connect()
    write, = p.write(0, b"\1" * 8)
    p.emit(p.atomic(wire.FETCH_ADD, 0, swap_add=0x0202020202020202))
    p.silence("data")
    p.app.holds(0, bytes(8))
    p.deliver(write)
    same(p.absorb(1)[0].original, 0x0101010101010101, "the value that the atomic found")
    p.app.holds(0, b"\3" * 8)


@case("sends-match completion-order")
def reordered_sends(p):
    p.connect()
    receives = [p.app.post_receive(2048, offset=2048 * index) for index in range(3)]
    messages = [p.send(pattern(1500, index), flow=index) for index in range(3)]
    p.deliver(*reversed(messages[2]), *messages[1], messages[0][1])
    p.app.completes_nothing()
    p.deliver(messages[0][0])
    p.app.completes(*receives)
    for index in range(3):
        p.app.holds(2048 * index, pattern(1500, index))


@case("completion-order")
def requests_complete_in_order(p):
    p.connect()
    ids, sent = writes_out(p, 3)
    p.ack(sacked=sent[2:])
    p.app.completes_nothing()
    for packet in sent:
        p.ack(packet)
    p.app.completes(*ids)


@case("ack-after-memory")
def acked_write_is_in_memory(p):
    """Also when it overtakes an earlier packet."""
    p.connect()
    _, second = p.write(0, pattern(1032))
    if p.exchange(second).acknowledges(second.fsn):
        p.app.holds(1024, second.payload, "the data of an acked packet that came early")


@case("ack-after-memory")
def acked_send_is_in_memory(p):
    p.connect()
    p.app.post_receive(2048)
    _, second = p.send(pattern(1032))
    p.deliver(second)
    p.app.holds(1024, second.payload)


@case("fence")
def fence(p):
    p.connect()
    ids = [p.app.post(Work.READ), p.app.post(flags=FENCE), p.app.post()]
    read, = p.absorb(1)
    p.silence("data")
    p.deliver(*p.response(read, pattern(8)))
    same([packet.payload for packet in p.absorb(2)], [pattern(8)] * 2, "what the Writes carried")
    p.app.completes(*ids)


@case("srq-arrival")
def shared_queue_serves_in_arrival_order(p):
    """Across tags. Within one, section 3.4.1 also allows a reservation for a skipped CSN."""
    p.connect(tags=(0, 1), srq=8)
    receives = [p.app.post_receive(offset=64 * index) for index in range(3)]
    notes = [p.note(0), p.note(1), p.note(1)]
    for index, note in enumerate((notes[1], notes[0], notes[2])):
        p.deliver(note)
        same(p.app.completes(receives[index]).tag, note.tag, "the completion's tag")
        p.app.holds(64 * index, note.payload)


@case("srq-deadlock")
def shared_queue_does_not_deadlock(p):
    """Two receives, reposted as they complete, and three Sends that arrive last first."""
    p.connect(srq=8)
    offsets = {p.app.post_receive(offset=offset): offset for offset in (0, 64)}
    notes = [p.note(flow=flow) for flow in range(3)]
    waiting = list(reversed(notes))
    for note in notes:
        waiting = [p.renumbered(packet, packet.flow) for packet in waiting
                   if not p.exchange(packet).acknowledges(packet.fsn)]
        done = p.app.completion()
        p.app.holds(offsets[done.id], note.payload)
        offsets[p.app.post_receive(offset=offsets[done.id])] = offsets[done.id]


@case("srq-flush flush-receives")
def shared_queue_outlives_the_qp(p):
    p.connect(srq=8)
    taken, _ = p.app.post_receive(2048), p.app.post_receive(2048)
    p.deliver(p.send(pattern(2048))[0])
    p.app.modify("state", State.ERR)
    p.app.completes(taken, status=Status.FLUSHED)
    p.app.completes_nothing()


@case("cancel-srq")
def cancel_on_a_shared_queue(p):
    p.connect(srq=8)
    gets_brnr(p, p.note())
    for _ in range(3):
        p.app.post_receive()
    p.optional("cancel", "RNR-Cancel on a shared queue")
    same({cancel.posted_csn for cancel in p.rest("cancel")}, {0}, "Posted CSN")
