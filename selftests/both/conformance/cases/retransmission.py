# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Retransmission by selective ack. No timeout is near."""

from case import case
from checks import fsns, writes_out
from stream import Stream
from verdict import need, same


def resent(p, expected):
    packets = p.data(len(expected)) + p.rest("data")
    same(fsns(packets), expected, "the FSNs sent again")
    return packets


@case("sack-at-once sack-mode sack-switch sack-once sack-bounded same-fsn r-bit asks-again "
      "#retransmits #sack-retransmits", sack_tolerance_permille=0)
def fills_each_gap_once(p):
    p.connect()
    _, sent = writes_out(p, 8)
    p.ack(sent[0], sacked=[sent[2]])
    again, = resent(p, [1])
    same((again.flow, again.msn, again.payload), (sent[1].flow, 1, sent[1].payload),
         "flow, MSN and payload")
    need(again.retransmit and again.ack_request, f"R or A is clear in {again}")

    p.ack(sacked=sent[2:4])
    resent(p, [])
    p.ack(sacked=[*sent[2:4], sent[6]])
    resent(p, [4, 5])
    p.counted("retransmits", 3)
    p.counted("sack-retransmits", 3)


@case("sack-switch", sack_retransmit=0)
def turned_off(p):
    p.connect()
    _, sent = writes_out(p, 8)
    p.ack(sacked=sent[1:])
    resent(p, [])


def tolerates(p, early, late):
    """With a window of 16, FSN 0 is missing behind `early` packets, and then behind `late`."""
    p.connect(mtu=256)
    p.app.post(length=16 * 256)
    sent = p.data(16)
    p.ack(sacked=sent[1:early + 1])
    resent(p, [])
    p.ack(sacked=sent[1:late + 1])
    resent(p, [0])


@case("sack-delayed sack-mode sack-tolerance", sack_tolerance_permille=250, fast_start_qwnd=16)
def tolerates_a_quarter_window(p):
    tolerates(p, 3, 6)


@case("sack-tolerance", sack_tolerance_permille=750, fast_start_qwnd=16)
def tolerates_three_quarters(p):
    tolerates(p, 11, 14)


@case("inflate", fast_start_qwnd=8, sack_retransmit=0)
def gap_does_not_stall_the_flow(p):
    p.connect(mtu=256)
    stream = Stream(p)
    stream.window_is(8)
    p.ack(sacked=stream.out()[1:])
    stream.window_is(7, 9)


@case("high-hop-limit")
def hop_limit_of_255(p):
    """Programs such as perftest ask for it. Its high bit would mark every packet."""
    p.path = p.path_where(lambda path: path.is_ipv6, "IPv6 addresses")
    p.connect(hop_limit=255)
    _, sent = writes_out(p, 3)
    for packet in sent:
        need(packet.frame.hop_limit < 128, f"a new packet has hop limit {packet.frame.hop_limit}")
    p.ack(sent[0], sacked=[sent[2]])
    resent(p, [1])
