# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Fatal errors, on the wire and through verbs."""

import wire
from case import case
from checks import gets_nak, still_works, writes_out
from peer import pattern
from verbs import (CQ_ERROR_EVENT, LOCAL_WRITE, QP_ERROR_EVENTS, REMOTE_READ, REMOTE_WRITE, State,
                   Status, Work)
from verdict import Untestable, need, same

WRONG = 0x00555500


@case("no-region reth-checked error-event nak-names-packet nak-names-message #nak-address-sent")
def unknown_key(p):
    p.connect(tags=(0, 1), rq_psn=[0, 40])
    p.deliver(p.word(tag=1))
    word = p.word(tag=1, rkey=p.app.region.rkey ^ WRONG)
    nak = gets_nak(p, word, wire.NAK_ADDRESS)
    same((nak.tag, nak.cumulative, nak.max_fsn, nak.cdmsn), (1, 1, 1, 41), "tag, FSNs and MSN")
    p.placed(word, False)
    p.app.gets_event(*QP_ERROR_EVENTS)
    p.counted("nak-address-sent", 1)


@case("no-region reth-checked")
def beyond_the_region(p):
    p.connect()
    small = p.app.register(4096)
    gets_nak(p, p.write(4092, pattern(8), rkey=small.rkey)[0], wire.NAK_ADDRESS)
    p.app.holds(4092, bytes(8))


@case("not-writable")
def write_to_a_read_only_region(p):
    p.connect()
    word = p.word(rkey=p.app.register(access=LOCAL_WRITE | REMOTE_READ).rkey)
    gets_nak(p, word, wire.NAK_ADDRESS)
    p.placed(word, False)


@case("not-writable")
def atomic_on_a_read_only_region(p):
    p.connect()
    key = p.app.register(access=LOCAL_WRITE | REMOTE_READ).rkey
    gets_nak(p, p.atomic(wire.FETCH_ADD, 0, swap_add=1, rkey=key), wire.NAK_ADDRESS)
    p.app.holds(0, bytes(8))


@case("not-readable")
def read_of_a_write_only_region(p):
    p.connect()
    key = p.app.register(access=LOCAL_WRITE | REMOTE_WRITE).rkey
    gets_nak(p, p.read(0, 8, rkey=key), wire.NAK_ADDRESS)
    p.silence("data")


@case("too-long error-completion #nak-invalid-sent")
def send_longer_than_its_receive(p):
    p.connect()
    receive = p.app.post_receive(64)
    gets_nak(p, p.send(pattern(68))[0], wire.NAK_INVALID)
    p.app.completes(receive, status=Status.LOCAL_LENGTH)
    p.app.holds(64, bytes(4))
    p.counted("nak-invalid-sent", 1)


@case("too-long")
def posn_beyond_the_write(p):
    p.connect()
    gets_nak(p, p.write(0, pattern(2048), length=1024)[1], wire.NAK_INVALID)
    p.app.holds(1024, bytes(1024))


@case("bad-lkey error-completion")
def receive_with_an_unknown_key(p):
    p.connect()
    receive = p.app.post_receive(lkey=p.app.region.lkey ^ WRONG)
    gets_nak(p, p.note(), wire.NAK_ADDRESS, wire.NAK_OPERATION)
    p.app.completes(receive, status=Status.LOCAL_PROTECTION)


@case("empty-write #empty")
def empty_write(p):
    p.connect()
    gets_nak(p, p.write(0, b"")[0], wire.NAK_INVALID)
    p.app.reaches(State.ERR)
    p.counted("empty", 1)


@case("bad-opcode")
def unknown_opcode(p):
    p.connect()
    p.put(wire.seal(wire.encode(0xc9, bytes(40), dest_qp=p.device_qp, source_qp=p.qp)))
    same(p.next("ack").status, wire.NAK_INVALID, "the status")
    p.app.reaches(State.ERR)


def fails_on(p, nak, status):
    p.connect()
    ids, sent = writes_out(p, 2)
    p.ack(sent[0])
    p.nak(sent[1], nak)
    p.app.completes(ids[0])
    p.app.completes(ids[1], status=status)


@case("error-completion #nak-invalid-received")
def told_of_an_invalid_request(p):
    fails_on(p, wire.NAK_INVALID, Status.INVALID_REQUEST)
    p.counted("nak-invalid-received", 1)


@case("error-completion #nak-address-received")
def told_of_an_invalid_address(p):
    fails_on(p, wire.NAK_ADDRESS, Status.REMOTE_ACCESS)
    p.counted("nak-address-received", 1)


@case("error-completion #nak-operation-received")
def told_of_an_operational_error(p):
    fails_on(p, wire.NAK_OPERATION, Status.REMOTE_OPERATION)
    p.counted("nak-operation-received", 1)


@case("stray-response")
def response_to_no_request(p):
    p.connect()
    request = p.app.post(Work.READ)
    read, = p.absorb(1)
    p.emit(p.response(read, b"\xee" * 8, msn=read.msn + 9, flow=1)[0])
    p.emit(p.packet(wire.ATOMIC_RESPONSE, flow=2, msn=read.msn + 9))
    p.app.completes_nothing()
    p.app.holds(0, bytes(8))
    p.deliver(*p.response(read, pattern(8)))
    p.app.completes(request)
    still_works(p)


@case("flush-status", tx_flows=1)
def flush_tells_what_was_executed(p):
    """Verbs has no status for it, so any difference in status or vendor error will do."""
    p.connect()
    ids, sent = writes_out(p, 3)
    p.ack(sacked=[sent[1]])
    p.deliver(p.word())
    p.app.modify("state", State.ERR)
    first, executed, last = (p.app.completion() for _ in ids)
    same([first.id, executed.id, last.id], ids, "the order")
    same((first.status, last.status), (Status.FLUSHED,) * 2, "the others' status")
    need((executed.status, executed.vendor_error) != (last.status, last.vendor_error),
         f"the executed request looks like the others: {executed}")


@case("flush-posted flush-receives error-stays")
def error_state(p):
    p.connect()
    receive = p.app.post_receive()
    p.app.modify("state", State.ERR)
    p.app.completes(receive, status=Status.FLUSHED)
    for post in (p.app.post, p.app.post_receive):
        p.app.completes(post(), status=Status.FLUSHED)
    word = p.word()
    p.emit(word)
    p.silence("data")
    p.placed(word, False)
    need(p.app.refuses("state", State.RTS), "the QP went from ERR to RTS")
    same(p.app.state(), State.ERR, "the QP's state")

    p.app.modify("state", State.RESET)
    p.app.modify("state access pkey port", State.INIT)
    # With the old PSN, a packet could be one from before the reset.
    p.fsn.clear()
    p.ready(rq_psn=(0x4000,))
    still_works(p)
    p.placed(word, False)


@case("cq-overflow")
def cq_overflow(p):
    p.connect(cq=4)
    if p.cq_size > 100:
        raise Untestable(f"the smallest CQ has {p.cq_size} entries")
    for _ in range(p.cq_size + 2):
        p.app.post_receive()
    for _ in range(p.cq_size + 2):
        p.emit(p.note())
    p.app.gets_event(CQ_ERROR_EVENT)


def nak_names(p, opcode):
    """Not the next FSN or MSN, nor tag 0, any of which a device could give without looking."""
    p.connect(tags=(0, 1))
    p.deliver(p.word(tag=1))
    nak = gets_nak(p, p.packet(opcode, fsn=3, tag=1, msn=5), wire.NAK_INVALID)
    same((nak.tag, nak.cumulative, nak.max_fsn, nak.cdmsn), (1, 3, 3, 5), "tag, FSNs and MSN")


@case("reserved-named")
def reserved_atomic_d3(p):
    nak_names(p, 0xd3)


@case("reserved-named")
def reserved_atomic_d6(p):
    nak_names(p, 0xd6)


@case("reserved-named")
def reserved_atomic_d7(p):
    nak_names(p, 0xd7)


@case("reserved-named")
def reliable_control(p):
    nak_names(p, wire.RELIABLE_CONTROL)


@case("tag-reset")
def one_tag_is_reset(p):
    """A packet of its past then places nothing, and the other tag never notices."""
    p.connect(tags=(0, 1))
    p.deliver(p.word())
    late = p.word(tag=1, flow=1)
    p.app.modify("state", State.ERR, tag=1)
    p.app.call("restart", 1, 0x4000, 0x6000)
    same(p.app.state(1), State.RTS, "the tag's state")
    need(not p.exchange(late).acknowledges(late.fsn), "a packet from before the reset was accepted")
    p.placed(late, False)

    p.msn[1], p.cdmsn[1] = 0x6000, 0x3fff
    for tag, msn in ((1, 0x4000), (0, 0)):
        still_works(p, p.word(tag=tag))
        request = p.app.post(tag=tag)
        same(p.absorb(1)[0].msn, msn, f"the MSN that tag {tag} sends")
        p.app.completes(request)
