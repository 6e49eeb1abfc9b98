# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Which acks the device accepts. One flow carries four messages of one packet."""

import wire
from case import case
from checks import measure_rtt, writes_out
from stream import Stream
from verdict import Untestable, same

ONES = b"\xff" * wire.VECTOR_BYTES


def four_out(p):
    p.connect()
    return writes_out(p, 4)


def acks_the_first_only(p, ids):
    p.app.completes(ids[0])
    p.app.completes_nothing()


@case("cumulative-applied short-sack", tx_flows=1)
def shortened_fsn_vector(p):
    ids, sent = four_out(p)
    p.ack(sent[0], sacked=[sent[2]], vector_bytes=4)
    acks_the_first_only(p, ids)


@case("cumulative-applied", tx_flows=1)
def missing_fsn_vector(p):
    ids, sent = four_out(p)
    p.ack(sent[0], sacked=[sent[2]], vector_bytes=0)
    acks_the_first_only(p, ids)


@case("cumulative-applied short-rnr", tx_flows=1)
def shortened_rnr_vector(p):
    ids, sent = four_out(p)
    p.ack(sent[0], refused=sent[1:], backoff=1, vector_bytes=36)
    acks_the_first_only(p, ids)
    again = p.next("data")
    same((again.msn, again.fsn), (1, 4), "the next packet's MSN and FSN")


@case("short-rnr", tx_flows=1)
def missing_rnr_vector(p):
    """The packet is then not refused, so it keeps its FSN."""
    ids, sent = four_out(p)
    p.ack(sent[0], refused=[sent[1]], backoff=1, vector_bytes=32)
    acks_the_first_only(p, ids)
    same([packet for packet in p.rest("data") if packet.fsn > 3], [], "packets with a new FSN")


@case("cumulative-applied short-brnr", tx_flows=1)
def shortened_brnr(p):
    ids, sent = four_out(p)
    p.forge(sent[3], ONES[:8], status=wire.BRNR | 1, cumulative=0, max_fsn=3, cdmsn=0)
    acks_the_first_only(p, ids)


@case("extra-vector", tx_flows=1)
def vectors_on_a_plain_ack(p):
    ids, sent = four_out(p)
    p.forge(sent[0], ONES * 2, cdmsn=0)
    acks_the_first_only(p, ids)
    p.silence("data")


@case("extra-vector", tx_flows=1)
def vectors_on_an_hrnr(p):
    ids, sent = four_out(p)
    p.nak(sent[0], wire.HRNR | 1, vectors=ONES * 2)
    p.app.completes_nothing()
    same(p.resumed().msn, 0, "the MSN that it resumes with")


def rejects(p, **fields):
    ids, sent = four_out(p)
    p.forge(sent[3], **{"cdmsn": 0} | fields)
    p.app.completes_nothing()
    p.ack(sent[3])
    p.app.completes(*ids)


@case("cumulative-unsent #ack-unsent", tx_flows=1)
def cumulative_fsn_unsent(p):
    rejects(p, cumulative=4)
    p.counted("ack-unsent", 1)


@case("max-unsent", tx_flows=1)
def max_fsn_unsent(p):
    rejects(p, cumulative=1, max_fsn=4, status=wire.SELECTIVE, vectors=wire.vector(1, [4]))


def completes_by_cdmsn(p):
    """Such a device lags with a CDMSN that lags, or runs ahead with one that does."""
    ids, sent = four_out(p)
    done = []
    for last, cdmsn in ((1, 0), (2, 3)):
        p.forge(sent[last], cdmsn=cdmsn)
        p.deliver(p.word())
        p.settle()
        done.append(len(list(iter(p.app.poll, None))))
    p.ack(sent[3])
    p.app.completes(*ids[sum(done):])
    return done != [2, 1]


@case("cdmsn-unsent #ack-cdmsn", tx_flows=1)
def cdmsn_unsent(p):
    if not completes_by_cdmsn(p):
        raise Untestable("the device completes messages by FSN, so the rule does not apply")
    ids, sent = writes_out(p, 2)
    p.forge(sent[1], cdmsn=sent[1].msn + 1)
    p.app.completes_nothing()
    p.ack(sent[1])
    p.app.completes(*ids)
    p.counted("ack-cdmsn", 1)


@case("cdmsn-no-ground", tx_flows=1)
def cdmsn_unsent_and_unused(p):
    if completes_by_cdmsn(p):
        raise Untestable("the device completes messages by CDMSN, so it must discard such acks")
    ids, sent = writes_out(p, 2)
    p.forge(sent[0], cdmsn=sent[1].msn + 1)
    acks_the_first_only(p, ids)


@case("max-behind", tx_flows=1)
def max_fsn_behind(p):
    rejects(p, cumulative=2, max_fsn=1)


@case("stale-ack", fast_start_qwnd=16, beta_permille=1000)
def stale(p):
    """It has no news but its congestion marks, so those show whether it was applied."""
    p.connect(mtu=256)
    stream = Stream(p)
    stream.fills(16)
    old = stream.out()[1]
    stream.ack(4)
    p.forge(old, cnp=15)
    stream.ack(4)
    stream.window_is(16, 17)


def after_a_second(p):
    p.connect()
    measure_rtt(p, 0.02)
    ids, (packet,) = writes_out(p, 1)
    p.ack(packet, rtt=1.0)
    return ids


@case("old-ack ack-age-setting #ack-old", timed=True, max_ack_age=4)
def too_old(p):
    after_a_second(p)
    p.app.completes_nothing()
    p.counted("ack-old", 1)


@case("ack-age-setting", max_ack_age=100)
def old_but_allowed(p):
    p.app.completes(*after_a_second(p))
