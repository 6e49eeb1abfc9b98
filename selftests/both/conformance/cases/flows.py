# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Fast start, and the flows that it opens."""

import time
from collections import Counter

import wire
from case import case
from checks import gets_nak, still_works, writes_out
from stream import Stream
from verbs import PATIENCE
from verdict import Late, Untestable, need, same

FOUR_BY_FOUR = dict(tx_flows=4, fast_start_burst=4, fast_start_qwnd=16)


def started(p, window):
    p.connect(mtu=256)
    stream = Stream(p)
    stream.window_is(window)
    return stream


def per_flow(stream):
    return Counter(packet.flow for packet in stream.out())


@case("first-window exit-at-max asks-first", fast_start_qwnd=23)
def stops_at_the_first_window(p):
    need(started(p, 23).out()[0].ack_request, "the first packet did not ask for an ack")


@case("burst-16 burst-setting", tx_flows=8, fast_start_burst=16, fast_start_qwnd=32)
def burst_of_16(p):
    same(max(per_flow(started(p, 32)).values()), 16, "the most packets on a flow")


@case("burst-setting flow-count", tx_flows=5, fast_start_burst=2, fast_start_qwnd=20)
def burst_of_2_on_5_flows(p):
    same(sorted(per_flow(started(p, 20))), [0, 1, 2, 3, 4], "the flows")


@case("flows-wait awnd entropy-each entropy-steady", **FOUR_BY_FOUR)
def each_flow_waits_for_its_ack(p):
    stream = started(p, 16)
    for flow in (2, 0):
        p.inbox["data"].clear()
        stream.ack(3, flow)
        stream.window_is(16)
        same({packet.flow for packet in p.rest("data")}, {flow}, "the flows that went on")
    entropies = {(packet.flow, packet.frame.source_port) for packet in p.received()}
    need(len(entropies) == len({port for _, port in entropies}) == 4,
         f"the flows and their ports are {sorted(entropies)}")


@case("exit-on-cnp", fast_start_qwnd=64)
def mark_ends_fast_start(p):
    p.connect(mtu=256)
    ids, sent = writes_out(p, 4)
    p.ack(sent[-1], cnp=1)
    p.app.completes(*ids)
    Stream(p).window_is(3, 5)


# So large a first window that it takes time to send.
ROOMY = dict(tx_flows=64, fast_start_burst=16, fast_start_qwnd=1024)
FLAGS_AT, RETRANSMIT = 17, 0x40


def arrivals(p):
    """The times of the data packets up to a pause or a timeout. They are too many to dissect."""
    times = []
    while frame := p.link.receive(0.5 if times else PATIENCE):
        if p.is_ours(frame) and frame.datagram[0] == wire.WRITE:
            if frame.datagram[FLAGS_AT] & RETRANSMIT:
                break
            times.append(frame.time)
    return times


@case("exit-in-time default-rtt", **ROOMY, default_rtt_us=1)
def time_ends_fast_start(p):
    p.connect(mtu=256)
    Stream(p)
    count = len(arrivals(p))
    need(0 < count <= 512, f"it sent {count} packets without an ack")


@case("default-rtt", timed=True, **ROOMY)
def long_default_rtt_allows_the_window(p):
    p.connect(mtu=256)
    Stream(p)
    if (count := len(arrivals(p))) != 1024:
        raise Late(f"it sent {count} packets of a first window of 1024")


@case("exit-on-ack", timed=True, **ROOMY)
def ack_ends_fast_start(p):
    """The peer races the device. One that is faster leaves by QWND_max before any ack."""
    p.connect(mtu=256)
    with p.app.unawaited():
        Stream(p)
        p.ack(p.next("data"))
        acked_at = time.time()
        times = arrivals(p)
    early = sum(arrived < acked_at for arrived in times)
    if early > 700:
        raise Untestable("the device sends its first window before an ack can reach it")
    if len(times) > 1000:
        raise Late(f"the ack had left by packet {early}, and all of the window followed")


@case("flow-nak-sent nak-flow-count flow-count #nak-flow-sent", rx_flows=4)
def refuses_a_high_flow(p):
    p.connect()
    p.deliver(p.word(flow=3))
    word = p.word(flow=4)
    nak = gets_nak(p, word, wire.NAK_FLOW)
    same((nak.flow, nak.rate), (4, 4), "the NAK's flow and flow count")
    p.placed(word, False)
    still_works(p, p.renumbered(word))
    p.counted("nak-flow-sent", 1)


@case("flow-nak-handled one-fsn-a-packet #nak-flow-received", **FOUR_BY_FOUR)
def leaves_refused_flows(p):
    p.connect(mtu=256)
    request = p.app.post(length=16 * 256)
    sent = p.data(16)
    for flow in (2, 3):
        p.nak(next(packet for packet in sent if packet.flow == flow), wire.NAK_FLOW, rate=2)
    for packet in sent:
        if packet.flow < 2:
            p.ack(packet)
    moved = p.absorb(8)
    same([packet.posn for packet in moved], [packet.posn for packet in sent if packet.flow >= 2],
         "the POSNs sent again")
    need(all(packet.flow < 2 for packet in moved), "it still used a refused flow")
    p.app.completes(request)
    p.counted("nak-flow-received", 1, 2)


@case("flow-zero", tx_flows=1, rx_flows=1)
def flow_zero_remains(p):
    p.connect()
    still_works(p)
    ids, (packet,) = writes_out(p, 1)
    p.nak(packet, wire.NAK_FLOW, rate=0)
    p.ack(packet)
    p.app.completes(*ids)
    same(writes_out(p, 1)[1][0].flow, 0, "the next packet's flow")
