# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Receiver not ready: the device as the receiver, and then as the sender."""

import wire
from case import case
from checks import gets_brnr, gets_nak, still_works, writes_out
from peer import pattern
from stream import Stream
from verbs import Status, Work
from verdict import lasted, need, same

LONGEST = 15

# A hold can end fast start after one packet, and the window must then still take a few.
ROOM = dict(qwnd_min=4)


def backoff(code):
    return 5e-6 * 2 ** code


@case("brnr-sent brnr-freezes una-releases rnr-vector whole-vector max-covers-refused "
      "brnr-backoff #brnr-sent", brnr_backoff=11)
def refuses_without_a_receive(p):
    p.connect(tags=(0, 1))
    p.deliver(p.word(tag=1))
    note = p.note()
    ack = gets_brnr(p, note)
    same((ack.status, ack.cumulative, ack.max_fsn), (wire.BRNR | 11, 0, 1),
         "status, cumulative FSN and MaxFSN")
    need(len(ack.rest) > wire.VECTOR_BYTES, f"a vector is short in {ack}")
    ack = p.deliver(p.word(tag=1))
    same((ack.cumulative, ack.sacked, ack.refused), (0, [2], [1]), "cumulative FSN and vectors")

    receive = p.app.post_receive()
    ack = p.deliver(p.renumbered(note))
    same((ack.status, ack.cumulative), (wire.IN_ORDER, 3), "status and cumulative FSN after UNA")
    p.app.completes(receive)
    p.app.holds(0, note.payload)
    p.counted("brnr-sent", sum(ack.kind == wire.BRNR for ack in p.received(wire.ACK)))


@case("no-late-brnr")
def accepted_message_is_never_refused(p):
    """One receive, which a later message also wants."""
    p.connect()
    first, second, third = p.send(pattern(3000))
    gets_brnr(p, first)
    receive = p.app.post_receive(3000)
    p.deliver(second)
    gets_brnr(p, p.note(flow=1))
    p.deliver(third, p.renumbered(first))
    p.app.completes(receive)
    p.app.holds(0, pattern(3000))


@case("cancel-sent cancel-each-tag cancel-tag cancel-csn cancel-flows cancel-rate", rx_flows=12)
def cancels_for_each_tag(p):
    p.connect(tags=(0, 1, 2), rq_psn=[0, 0x20_0000, 0x30_0000])
    for tag in (1, 2):
        gets_brnr(p, p.note(tag))
    p.silence("cancel")
    for tag, csn in ((2, 0x30), (1, 0x20)):
        p.app.post_receive(tag=tag)
        cancel = p.next("cancel")
        same((cancel.tag, cancel.posted_csn, cancel.flows), (tag, csn, 12),
             "tag, Posted CSN and flow count")
        need(cancel.rate <= 2 * p.app.link_gbps, f"the rate is beyond the link's in {cancel}")


@case("srq-cancels")
def cancels_for_a_shared_queue(p):
    p.connect(srq=8, rq_psn=[0x20_0000])
    note = p.note()
    gets_brnr(p, note)
    p.silence("cancel")
    receive = p.app.post_receive()
    cancel = p.next("cancel")
    same((cancel.tag, cancel.posted_csn), (0, 0x20), "tag and Posted CSN")
    p.deliver(p.renumbered(note))
    p.app.completes(receive)


@case("cancel-once cancel-tag-zero hrnr-backoff #hrnr-sent", hrnr_backoff=12)
def not_ready_until_rtr(p):
    p.create(tags=(0, 1))
    p.mtu = 1024
    for _ in range(2):
        p.app.post_receive()
    p.emit(p.word(tag=1))
    p.optional("ack", "an answer before RTR")
    same(p.next("ack").status, wire.HRNR | 12, "the status")
    p.counted("hrnr-sent", 1)
    p.ready(rq_psn=[0x40_0000])
    cancel = p.next("cancel")
    same((cancel.tag, cancel.posted_csn), (0, 0x41), "tag and Posted CSN")
    p.silence("cancel")


@case("far-msn far-msn-unacked")
def msn_out_of_range(p):
    p.connect(rq_psn=[100])
    word = p.word()
    for flow, msn in ((1, 99), (2, 30100)):
        p.emit(p.renumbered(word, flow), msn=msn)
        for ack in p.rest("ack"):
            need(not ack.acknowledges(0), f"MSN {msn} was accepted by {ack}")
    p.placed(word, False)
    still_works(p, word)
    for ack in p.received(wire.ACK):
        need(not ack.flow or not ack.acknowledges(0), f"a far MSN was accepted by {ack}")


@case("read-limit", max_responses=2)
def too_many_reads(p):
    p.connect()
    p.deliver(p.read(0, 8), p.read(8, 8))
    responses = p.data(2)
    add = p.atomic(wire.FETCH_ADD, 0, swap_add=1)
    gets_nak(p, add, wire.HRNR)
    p.app.holds(0, bytes(8))
    p.ack(responses[1])
    p.settle()
    p.deliver(add)
    same(p.next("data").opcode, wire.ATOMIC_RESPONSE, "the opcode")


def holds_for(p, since, code, packet):
    need(packet.frame.time - since >= backoff(code),
         f"it resumed after {(packet.frame.time - since) * 1e3:.0f} ms of a "
         f"{backoff(code) * 1e3:.0f} ms backoff, with {packet}")


@case("brnr-new-fsn brnr-halts brnr-una brnr-resumes one-fsn-a-packet #brnr-bits #brnr-probes",
      tx_flows=1)
def refused_data_waits_and_returns(p):
    p.connect()
    ids, sent = writes_out(p, 3, work=Work.SEND)
    refused_at = p.ack(sent[0], refused=sent[1:], backoff=LONGEST)
    p.app.completes(ids[0])
    ids.append(p.app.post(Work.SEND))

    probe = p.next("data")
    holds_for(p, refused_at, LONGEST, probe)
    same((probe.msn, probe.fsn, probe.una, probe.retransmit), (1, 3, 3, 0), "MSN, FSN, UNA and R")
    p.ack(probe)
    same([packet.msn for packet in p.absorb(2)], [2, 3], "the MSNs that follow")
    p.app.completes(*ids[1:])
    p.silence("data")
    p.counted("brnr-bits", 2)
    p.counted("brnr-probes", 1)


@case("backoff-code", timed=True, tx_flows=1)
def backoff_doubles(p):
    p.connect()
    _, (packet,) = writes_out(p, 1, work=Work.SEND)
    for code in (13, 15, 14):
        refused_at = p.ack(refused=[packet], backoff=code)
        packet = p.next("data")
        lasted(packet.frame.time - refused_at, backoff(code), 1.9 * backoff(code),
               f"a backoff of {code}")


@case("brnr-spares-tags inflate", timed=True, fast_start_qwnd=4)
def other_tags_go_on(p):
    """The refused packets had filled the window."""
    p.connect(tags=(0, 1), mtu=256)
    _, sent = writes_out(p, 4, work=Work.SEND)
    stream = Stream(p, 8, tag=1)
    refused_at = p.ack(refused=sent, backoff=LONGEST)
    stream.fills(4)
    for packet in stream.out()[:4]:
        lasted(packet.frame.time - refused_at, 0, 0.9 * backoff(LONGEST), "the other tag's turn")
        same(packet.tag, 1, "the tag")


@case("brnr-limit")
def gives_up_on_refusals(p):
    p.connect(rnr_retry=2)
    request = p.app.post(Work.SEND)
    for _ in range(3):
        p.ack(refused=[p.next("data")], backoff=1)
    p.app.completes(request, status=Status.RNR_EXCEEDED)


def both_resume(p):
    """The first packet of each of two tags. A sender may await an ack of one before the other."""
    first = p.resumed()
    packet = first
    for _ in range(4):
        if packet.tag == first.tag:
            p.ack(packet, path_seconds=0)
            packet = p.resumed()
    return first, packet


@case("hrnr-holds #hrnr-received")
def hrnr_holds_every_tag(p):
    p.connect(tags=(0, 1))
    _, (packet,) = writes_out(p, 1)
    held_at = p.nak(packet, wire.HRNR | LONGEST)
    p.deliver(p.word())
    p.app.post(tag=1)
    resumed = both_resume(p)
    for packet in resumed:
        holds_for(p, held_at, LONGEST, packet)
    same({packet.tag for packet in resumed}, {0, 1}, "the tags")
    p.counted("hrnr-received", 1)


@case("stateless-hrnr")
def hrnr_that_names_no_packet(p):
    """A receiver without state for the QP answers with UNA - 1."""
    p.connect()
    _, (packet,) = writes_out(p, 1)
    held_at = p.nak(packet, wire.HRNR | LONGEST, cumulative=packet.una - 1 & 0xffff)
    p.deliver(p.word())
    p.app.post()
    holds_for(p, held_at, LONGEST, p.resumed())


def responds_while_held(p, held_at):
    p.deliver(p.read(0, 8), p.atomic(wire.FETCH_ADD, 0))
    for response, opcode in zip(p.data(2), wire.RESPONSES):
        lasted(response.frame.time - held_at, 0, 0.9 * backoff(LONGEST), "a response")
        same(response.opcode, opcode, "the opcode")


@case("held-responds", timed=True, **ROOM)
def responds_under_hrnr(p):
    p.connect()
    responds_while_held(p, p.nak(writes_out(p, 1)[1][0], wire.HRNR | LONGEST))


@case("held-responds", timed=True, **ROOM)
def responds_under_brnr(p):
    p.connect()
    responds_while_held(p, p.ack(refused=writes_out(p, 1, work=Work.SEND)[1], backoff=LONGEST))


@case("cancel-restarts", timed=True)
def cancel_ends_a_brnr(p):
    p.connect(tags=(0, 1))
    refused_at = p.ack(refused=writes_out(p, 1, work=Work.SEND, tag=1)[1], backoff=LONGEST)
    p.cancel(0, tag=1)
    lasted(p.next("data").frame.time - refused_at, 0, 0.9 * backoff(LONGEST), "the restart")


@case("cancel-restarts-all", timed=True)
def cancel_ends_an_hrnr(p):
    p.connect(tags=(0, 1, 2))
    held_at = p.nak(writes_out(p, 1, tag=1)[1][0], wire.HRNR | LONGEST)
    p.deliver(p.word())
    p.app.post(tag=2)
    p.cancel(0xffff)
    resumed = both_resume(p)
    same({packet.tag for packet in resumed}, {1, 2}, "the tags")
    lasted(resumed[1].frame.time - held_at, 0, 0.9 * backoff(LONGEST), "the restart")


@case("idle-cancel")
def cancel_without_a_hold(p):
    """It neither brings a retransmission, nor is saved up for the next hold."""
    p.connect()
    _, sent = writes_out(p, 1, work=Work.SEND)
    p.cancel(50)
    p.silence()
    refused_at = p.ack(refused=sent, backoff=LONGEST)
    holds_for(p, refused_at, LONGEST, p.next("data"))
