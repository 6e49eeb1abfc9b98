# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The acks that the device sends."""

import wire
from case import case
from checks import still_works
from verdict import need, same

UNASKED = {"ack_request": 0}


def state(ack):
    return ack.cumulative, ack.max_fsn, ack.sacked


@case("ack-asked ack-flow #acks")
def when_asked(p):
    p.connect()
    for flow, fsn in ((0, 0), (3, 0), (0, 1)):
        ack = p.deliver(p.word(flow=flow))
        same((ack.flow, ack.status, *state(ack)), (flow, wire.IN_ORDER, fsn, fsn, []),
             "flow, status, cumulative FSN, MaxFSN and vector")
    p.settle()
    p.counted("acks", len(p.received(wire.ACK)))


@case("ack-gap ack-state sack-vector bit-order echoed-timestamp #sacks")
def behind_a_gap(p):
    """Each exchange also needs the echo of the packet that came last, not of the highest."""
    p.connect()
    words = [p.word() for _ in range(42)]
    p.deliver(words[0])
    for fsn, expected in ((2, (0, 2, [2])), (41, (0, 41, [2, 41])), (9, (0, 41, [2, 9, 41]))):
        ack = p.exchange(words[fsn], **UNASKED)
        same((ack.status, state(ack)), (wire.SELECTIVE, expected),
             "status, and cumulative FSN, MaxFSN and vector")
    ack = p.deliver(words[1])
    same([fsn for fsn in range(42) if ack.acknowledges(fsn)], [0, 1, 2, 9, 41], "what is acked")
    p.settle()
    p.counted("sacks", sum(ack.status == wire.SELECTIVE for ack in p.received(wire.ACK)))


@case("ack-outside ack-state max-fsn-kept outside-dropped")
def outside_the_window(p):
    p.connect()
    old = p.word()
    p.deliver(old, p.word(), p.word())
    same(state(p.exchange(old, **UNASKED)), (2, 2, []), "the answer to an old packet")
    word = p.word()
    same(state(p.exchange(word, fsn=30000, **UNASKED)), (2, 2, []), "the answer to a far packet")
    p.placed(word, False)
    still_works(p, word)


@case("dropped-una")
def una_of_a_dropped_packet(p):
    p.connect()
    words = [p.word() for _ in range(6)]
    same(p.exchange(words[5], fsn=30000, una=4).cumulative, 0xffff,
         "the cumulative FSN after a far packet")
    p.deliver(words[5])
    same(p.exchange(words[5], una=4).cumulative, 0xffff, "the cumulative FSN after a duplicate")
    still_works(p, words[0])


@case("packet-first")
def faults_of_a_dropped_packet(p):
    p.connect()
    word = p.word()
    p.deliver(word)
    for fsn in (word.fsn, 30000):
        ack = p.exchange(word, fsn=fsn, msn=1, rkey=word.rkey ^ 0x5555, posn=9)
        same((ack.status, ack.cumulative), (wire.IN_ORDER, 0), "status and cumulative FSN")
    still_works(p)


@case("cnp-counts cnp-field #acks-cnp")
def counts_marks(p):
    p.connect()
    for _ in range(3):
        p.emit(p.word(), {"ce": True}, **UNASKED)
    p.deliver(p.word())
    same(sum(ack.cnp for ack in p.received(wire.ACK)), 3, "the marks reported")
    same(p.deliver(p.word()).cnp, 0, "the next ack's CNP")
    p.counted("acks-cnp", sum(ack.cnp > 0 for ack in p.received(wire.ACK)))


@case("ack-marks cnp-field")
def acks_before_the_count_overflows(p):
    """In the middle of one message, whose end would bring an ack anyway."""
    p.connect(mtu=256)
    *marked, last = p.write(0, bytes(36 * 256))
    for packet in marked:
        p.emit(packet, {"ce": True}, **UNASKED)
    p.deliver(last)
    same(sum(ack.cnp for ack in p.received(wire.ACK)), len(marked), "the marks reported")


@case("ack-class", ack_dscp=37)
def traffic_class(p):
    p.connect()
    same(p.deliver(p.word()).frame.tos >> 2, 37, "the ack's DSCP")


@case("ack-entropy ack-port")
def entropy_follows_the_data(p):
    """An ack to any port but the protocol's would not arrive at all."""
    p.connect()
    ports = [p.deliver(p.word(), how={"port": port}).frame.source_port
             for port in (0xf100, 0xf100, 0xf2a7)]
    need(ports[0] == ports[1] != ports[2], f"the acks came from ports {ports}")


@case("flow-remembered")
def idle_flow(p):
    p.connect()
    old = p.word(flow=5)
    p.deliver(old, p.word(flow=5), p.word())
    p.settle(0.3)
    same(state(p.exchange(old)), (1, 1, []), "the answer to an old packet")
    same(state(p.deliver(p.word(flow=5))), (2, 2, []), "the answer to a new packet")


@case("target-rate ack-rate")
def target_rate(p):
    """Section 6.3.1 allows an offset on the link's rate."""
    p.connect()
    rate = p.deliver(p.write(0, bytes(2048))[0], rate=1).rate
    need(1 <= rate <= 2 * p.app.link_gbps, f"the hint is {rate} on a {p.app.link_gbps} Gbit/s link")


@case("profile-class")
def traffic_classes_of_a_profile(p):
    p.control.use_profile("conformance", data_dscp=10, ack_dscp=20)
    p.connect()
    same(p.deliver(p.word()).frame.tos >> 2, 20, "the DSCP of an ack")
    p.app.post()
    same(p.next("data").frame.tos >> 2, 10, "the DSCP of data")
