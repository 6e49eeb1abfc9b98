# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Baseline congestion control, seen as the number of packets that the device keeps out."""

from case import case
from checks import writes_out
from stream import FREE_RATE, Stream
from verdict import need, same


def full(p, window, packets=1024):
    p.connect(mtu=256)
    stream = Stream(p, packets)
    stream.window_is(window)
    return stream


@case("increase epsilon", fast_start_qwnd=16, epsilon=1)
def grows_by_one(p):
    stream = full(p, 16)
    stream.ack_singly(20)
    stream.window_is(17)


@case("increase epsilon", fast_start_qwnd=16, epsilon=4)
def grows_by_four(p):
    stream = full(p, 16)
    stream.ack_singly(20)
    stream.window_is(20)


@case("increase", fast_start_qwnd=8, epsilon=4)
def unused_window_does_not_grow(p):
    """The first ack can add ε. The next 24 would add 8 more."""
    full(p, 8, packets=8).ack(8)
    for _ in range(24):
        p.inbox["data"].clear()
        p.ack(writes_out(p, 1)[1][0], rate=FREE_RATE)
    p.settle()
    Stream(p).window_is(8, 12)


@case("slow-start", fast_start_qwnd=4, epsilon=100)
def doubles_while_small(p):
    """The first ack meets the QWND_max of fast start."""
    stream = full(p, 4)
    stream.ack_singly(1)
    before = stream.settled()
    stream.ack_singly(6)
    stream.window_is(before + 6)


def shrinks_by_marks(p, expected):
    stream = full(p, 32)
    stream.ack(12, cnp=8)
    stream.window_is(expected - 1, expected)


@case("cnp-reduces beta", fast_start_qwnd=32, beta_permille=500)
def half_a_packet_a_mark(p):
    shrinks_by_marks(p, 28)


@case("cnp-reduces beta", fast_start_qwnd=32, beta_permille=1000)
def a_packet_a_mark(p):
    shrinks_by_marks(p, 24)


def shrinks_by_losses(p, expected):
    stream = full(p, 32)
    sent = stream.out()
    p.ack(sacked=sent[8:20], rate=FREE_RATE)
    stream.window_is(expected - 1, expected + 1)


@case("lambda", fast_start_qwnd=32, lambda_permille=500)
def half_a_packet_a_loss(p):
    shrinks_by_losses(p, 28)


@case("lambda", fast_start_qwnd=32, lambda_permille=1000)
def a_packet_a_loss(p):
    shrinks_by_losses(p, 24)


@case("qwnd-min qwnd-min-setting #at-min", fast_start_qwnd=12, qwnd_min=6, beta_permille=1000)
def stops_at_the_least(p):
    stream = full(p, 12)
    for count in (12, 6, 6):
        stream.ack(count, cnp=count)
    stream.window_is(6)
    p.counted("at-min", 1, 18)


TWO_FLOWS = dict(tx_flows=2, fast_start_burst=4, fast_start_qwnd=8, beta_permille=1000)


@case("flow-closes cnp-reduces flow-resumes awnd", **TWO_FLOWS, epsilon=2, average_window=2)
def marked_flow_closes_and_returns(p):
    stream = full(p, 8)
    stream.ack(4, flow=1, cnp=4)
    stream.window_is(0, flow=1)
    stream.window_is(4, flow=0)
    for _ in range(40):
        if not stream.size(1):
            stream.ack_singly(1)
    stream.fills(1, flow=1)
    same(stream.out(1)[0].fsn, 4, "the FSN that flow 1 returns with")


@case("flow-stays qwnd-min", **TWO_FLOWS, qwnd_min=5)
def last_packet_keeps_a_flow_open(p):
    stream = full(p, 8)
    for count in (4, 1, 1):
        stream.ack(count, flow=1, cnp=count)
        stream.window_is(1, flow=1)


SLOW_FLOW = dict(tx_flows=2, fast_start_burst=8, fast_start_qwnd=16, epsilon=8, rtt_shift=6)


def after_slow_acks(p):
    stream = full(p, 16)
    stream.ack_singly(1, flow=0, rtt=0.05)
    stream.ack_singly(8, flow=1, rtt=0.5)
    return stream


@case("skip-slow", timed=True, **SLOW_FLOW, skip_slow_flows=1)
def slow_flow_does_not_grow(p):
    after_slow_acks(p).window_is(8, flow=1)


@case("skip-slow", **SLOW_FLOW, skip_slow_flows=0)
def slow_flow_may_grow(p):
    after_slow_acks(p).window_is(9, 13, flow=1)


@case("bootstrap activates", tx_flows=2, fast_start_burst=8, fast_start_qwnd=8, epsilon=4,
      average_window=2)
def new_flow_takes_the_increases(p):
    stream = full(p, 8)
    same(stream.size(0), 8, "the packets on flow 0")
    for _ in range(60):
        if stream.size(1) < 8:
            need(stream.size(0) <= 8, f"flow 0 grew while flow 1 had {stream.size(1)} packets")
            stream.ack_singly(1)
    stream.fills(8, flow=1)


def stops_at(p, window, spare=0):
    p.connect(mtu=256)
    stream = Stream(p)
    stream.window_is(window - spare, window)
    stream.ack_singly(8)
    stream.window_is(window - spare, window)


WIDE = dict(fast_start_burst=256, fast_start_qwnd=400, epsilon=100)


@case("fwnd-64 fwnd-max-setting awnd", **WIDE, fwnd_max=64)
def flow_window_of_64(p):
    stops_at(p, 64)


@case("fwnd-128", timed=True, **WIDE, fwnd_max=128)
def flow_window_of_128(p):
    stops_at(p, 128)


@case("fwnd-256", timed=True, **WIDE, fwnd_max=256)
def flow_window_of_256(p):
    """That is all of an ack's vector, and section 4.4.1 lets a sender keep an FSN in hand."""
    stops_at(p, 256, spare=1)
