# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The retransmission timer, and the limits on trying."""

import time

import wire
from case import case
from checks import first_timeout, fixed_rto, fsns, measure_rtt, writes_out
from peer import elapsed
from stream import Stream
from verbs import State, Status
from verdict import Late, lasted, need, same

FREE_RTO = dict(rto_min_us=1000, rto_offset_us=0, default_rtt_us=500_000)


def is_about(seconds, expected, what):
    lasted(seconds, 0.9 * expected, 1.25 * expected + 0.03, what)


def rto_is(p, rtt, expected):
    p.connect()
    measure_rtt(p, rtt)
    is_about(first_timeout(p), expected, "the timeout")


@case("qp-deviation", timed=True, **FREE_RTO)
def rtt_and_four_deviations(p):
    """The first sample gives a deviation of half the RTT."""
    rto_is(p, 0.1, 0.3)


@case("rto-min", timed=True, **FREE_RTO | dict(rto_min_us=200_000))
def lower_bound(p):
    rto_is(p, 0.01, 0.2)


@case("rto-max", timed=True, **FREE_RTO | dict(rto_max_us=150_000))
def upper_bound(p):
    rto_is(p, 0.1, 0.15)


@case("rto-offset", timed=True, **FREE_RTO | dict(rto_offset_us=100_000))
def offset(p):
    rto_is(p, 0.03, 0.19)


@case("flow-timer", timed=True, **fixed_rto(300))
def new_packet_restarts_the_timer(p):
    p.connect()
    writes_out(p, 1)
    p.settle(0.15)
    _, (second,) = writes_out(p, 1)
    if p.inbox["timeout"]:
        raise Late("the second packet came after the first one's timeout")
    is_about(elapsed(second, p.next("timeout")), 0.3, "the timeout after the second packet")


@case("flow-timer", timed=True, tx_flows=2, fast_start_burst=1, **fixed_rto(300))
def each_flow_has_a_timer(p):
    p.connect()
    _, (first,) = writes_out(p, 1)
    p.settle(0.15)
    _, (second,) = writes_out(p, 1)
    same({first.flow, second.flow}, {0, 1}, "the flows, with a burst of 1")
    for packet in (first, second):
        while (again := p.next("timeout")).flow != packet.flow:
            pass
        is_about(elapsed(packet, again), 0.3, f"the timeout of flow {packet.flow}")


@case("timer-sooner", timed=True, **fixed_rto(400))
def ack_does_not_postpone(p):
    p.connect()
    _, sent = writes_out(p, 2)
    p.settle(0.25)
    p.ack(sent[0], rtt=0.1)
    is_about(elapsed(sent[1], p.next("timeout")), 0.4, "the timeout")


def timeout_burst(p, count):
    """Eight packets are out. Gives them, and what the first timeout sent."""
    p.connect(mtu=256)
    p.app.store(0, bytes(range(1, 256)) * 9)
    p.app.post(length=8 * 256)
    sent = p.data(8)
    again = p.take("timeout", count)
    again += [packet for packet in p.rest("timeout") if elapsed(again[0], packet) < 0.15]
    same(len(again), count, "the packets that one timeout sent")
    return sent, again


@case("rto-count", rto_burst=1, **fixed_rto(300))
def resends_one(p):
    _, (again,) = timeout_burst(p, 1)
    need(again.fsn in (0, 7), f"it was neither the first nor the last: {again}")


@case("rto-count retransmittable same-fsn r-bit asks-again timeout-marks entropy-rto "
      "entropy-state #timeouts", rto_burst=256, **fixed_rto(300))
def resends_all(p):
    sent, again = timeout_burst(p, 8)
    same([(packet.flow, packet.fsn, packet.posn, packet.payload) for packet in again],
         [(packet.flow, packet.fsn, packet.posn, packet.payload) for packet in sent],
         "flow, FSN, POSN and payload")
    for packet in again:
        need(packet.retransmit and packet.ack_request, f"R or A is clear in {packet}")
        need(packet.frame.source_port != sent[0].frame.source_port, "the entropy did not change")
    p.ack(again[-1], rtt=0.05)
    p.app.completion()
    p.settle()
    p.counted("timeouts", sum(packet.timeout for packet in p.received()))


@case("rto-count rto-continues", timed=True, rto_burst=3, **fixed_rto(400))
def acks_continue_a_burst(p):
    """With the true echo: a backdated one would pass for a late ack of the first copies."""
    _, again = timeout_burst(p, 3)
    same(fsns(again), [0, 1, 2], "the burst")
    p.ack(again[-1], path_seconds=0)
    following = p.resumed()
    same((following.fsn, following.retransmit), (3, 1), "the next FSN and its R bit")
    lasted(elapsed(again[0], following), 0, 0.35, "the next retransmission")


@case("reentry rtt-persists", timed=True, fast_start_idle_ms=100, fast_start_qwnd=16,
      **FREE_RTO | dict(default_rtt_us=900_000))
def idleness_keeps_the_rtt(p):
    """A congestion mark ends the first fast start with a window of one."""
    p.connect(mtu=256)
    measure_rtt(p, 0.1, cnp=1)
    p.settle(0.5)
    stream = Stream(p)
    stream.window_is(16)
    is_about(elapsed(stream.out()[-1], p.next("timeout")), 0.3, "the timeout")


def gives_up_after(p, seconds, status=Status.RETRY_EXCEEDED, **attributes):
    p.connect(**attributes)
    p.timeouts_expected = True
    started = time.monotonic()
    request = p.app.post()
    done = p.app.completion()
    lasted(time.monotonic() - started, 0.7 * seconds, 1.5 * seconds + 0.1, "giving up")
    need(done.id == request and done.status not in (Status.SUCCESS, Status.FLUSHED) and
         status in (None, done.status), f"the request ended with {done}")


def verbs_timeout(code):
    return 4.096e-6 * 2 ** code


@case("unreachable qp-timeout retry-count", timed=True, min_timeout_ms=1, **fixed_rto(50))
def gives_up(p):
    gives_up_after(p, 2 * verbs_timeout(15), timeout=15, retry=1)
    p.app.reaches(State.ERR)


@case("retry-count", timed=True, min_timeout_ms=1, **fixed_rto(50))
def more_retries_take_longer(p):
    gives_up_after(p, 7 * verbs_timeout(15), timeout=15, retry=6)


@case("qp-timeout", timed=True, min_timeout_ms=1, **fixed_rto(50))
def longer_timeout_takes_longer(p):
    gives_up_after(p, 2 * verbs_timeout(17), timeout=17, retry=1)


@case("device-timeout", timed=True, min_timeout_ms=600, **fixed_rto(50))
def device_raises_the_timeout(p):
    gives_up_after(p, 0.6, timeout=8, retry=0)


@case("wqe-timeout", timed=True, wqe_timeout_ms=400)
def request_times_out(p):
    gives_up_after(p, 0.4, status=None)


@case("timeout-20", timed=True, min_timeout_ms=1)
def timeout_of_20(p):
    p.connect(timeout=20, retry=0)
    ids, _ = writes_out(p, 1)
    p.ack(p.take("timeout", 3)[-1])
    p.app.completes(*ids)


@case("hrnr-suspends", timed=True, min_timeout_ms=1)
def hrnr_suspends_the_bound(p):
    p.connect(timeout=16, retry=0)
    ids, (packet,) = writes_out(p, 1)
    until = time.monotonic() + 3 * verbs_timeout(16)
    while time.monotonic() < until:
        p.nak(packet, wire.HRNR | 13)
        packet = p.resumed()
    p.ack(packet)
    p.app.completes(*ids)
