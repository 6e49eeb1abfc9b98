# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What libsoftmetaroce does where the specification leaves a choice.

The device keeps its own settings here, apart from slower timers where it sends data.
"""

import wire
from case import case
from checks import still_works
from control import SLOW_TIMERS
from peer import pattern
from verbs import Work
from verdict import need, same


def habit(keys, timed=False):
    return case(keys, timed, base=SLOW_TIMERS)


@case("plain-last", base={})
def send_ends_short_or_full(p):
    p.connect()
    for length, capacity in ((100, 4096), (1500, 4096), (2048, 2048), (0, 64)):
        receive = p.app.post_receive(capacity)
        p.deliver(*p.send(pattern(length, length), last=wire.SEND))
        same(p.app.completes(receive).length, length, "the length received")
        p.app.holds(0, pattern(length, length))


@habit("response-acks")
def acks_of_responses(p):
    """The reference discards an ack whose CDMSN it has not sent. Here it has sent none."""
    p.connect(rq_psn=[10], sq_psn=[500])
    request = p.app.post(Work.READ, 2000)
    for packet in p.response(p.absorb(1)[0], pattern(2000)):
        same(p.deliver(packet).cdmsn, 9, "the CDMSN")
    p.app.completes(request)


@habit("una-jumps")
def una_jumps(p):
    p.connect()
    p.deliver(p.word())
    for jump in (5, 200):
        p.fsn[0] += jump
        word = p.word()
        same(p.deliver(word, una=word.fsn).cumulative, word.fsn, "the cumulative FSN")
        p.placed(word)


@habit("requests-acked")
def requests_are_acked(p):
    p.connect()
    for request in (p.read(0, 8), p.atomic(wire.FETCH_ADD, 0, swap_add=1)):
        p.deliver(request)
        same(p.absorb(1)[0].msn, request.msn, "the response's MSN")


@habit("eight-flows", timed=True)
def flows(p):
    p.connect(mtu=256)
    data = pattern(16 * 256)
    pieces = p.write(0, data, flow=63)
    p.deliver(*(p.renumbered(piece, index % 8) for index, piece in enumerate(pieces)))
    p.app.holds(0, data)
    request = p.app.post(length=200 * 256)
    highest = max(packet.flow for packet in p.absorb(200))
    need(highest < 64, f"the device used flow {highest}")
    p.app.completes(request)


@habit("no-empty-write")
def empty_write(p):
    """Programs use one as a flush. Section 8.2.3 offers an empty Read for that."""
    p.connect()
    request = p.app.post(length=0)
    packet, = p.absorb(1)
    same((packet.opcode, packet.length), (wire.READ, 0), "opcode and length")
    p.deliver(*p.response(packet))
    p.app.completes(request)
    still_works(p)


def only_tag_1_starts_at_1(p):
    """Tag 0 has PSNs, which still hold. Tag 1 has none."""
    p.connect(tags=(0, 1))
    p.msn[1], p.cdmsn[1] = 1, 0
    for tag in (0, 1):
        receive = p.app.post_receive(tag=tag)
        p.deliver(p.note(tag))
        p.app.completes(receive)
        request = p.app.post(Work.SEND, tag=tag)
        packet, = p.absorb(1)
        same((packet.msn, packet.csn), (tag, 0), f"the first MSN and CSN of tag {tag}")
        p.app.completes(request)


@case("first-msn-one", base=SLOW_TIMERS, first_msn=1)
def tags_start_at_msn_one(p):
    only_tag_1_starts_at_1(p)


def acks_suit_a_responder(p, psn):
    """The reference takes 1 for its next MSN while in RTR, and its PSN once in RTS."""
    p.connect(rq_psn=[psn])
    request = p.app.post(Work.READ, 2000)
    for packet in p.response(p.absorb(1)[0], pattern(2000)):
        cdmsn = p.deliver(packet).cdmsn
        need(wire.before(cdmsn, 1) and wire.before(cdmsn, psn),
             f"the reference would discard an ack with CDMSN {cdmsn:#x}")
    p.app.completes(request)
    word = p.word()
    p.deliver(word)
    same(p.deliver(word, retransmit=1).cdmsn, psn, "the CDMSN once there is a request")


@case("responder-in-rtr", base=SLOW_TIMERS, cautious_cdmsn=1)
def responder_in_rtr_with_a_low_psn(p):
    acks_suit_a_responder(p, 0x1234)


@case("responder-in-rtr", base=SLOW_TIMERS, cautious_cdmsn=1)
def responder_in_rtr_with_a_high_psn(p):
    acks_suit_a_responder(p, 0xc321)


@habit("reference-profile")
def profile_starts_tags_at_msn_one(p):
    p.control.use_profile("libsoftmetaroce")
    only_tag_1_starts_at_1(p)


@habit("reference-profile")
def profile_suits_a_responder_in_rtr(p):
    p.control.use_profile("libsoftmetaroce")
    acks_suit_a_responder(p, 0x1234)
