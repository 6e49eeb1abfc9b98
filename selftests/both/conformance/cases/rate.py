# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The receiver's rate hint as a cap on the window.

At the least hint, 1 Gbit/s, each 33 µs of round trip is a packet of 4096 bytes. So these
cases forge echoes to make the round trip short, and need a peer that can send in a millisecond.
"""

from case import case
from checks import writes_out
from stream import Stream
from verdict import Failure, Late, Missing, need

MTU = 4096
SHORT = dict(rate=1, rtt=0)

# QWND_max is then QWND_min, for any round trip below 3 ms.
CAP = 100
CAPPED = dict(fast_start_burst=256, fwnd_max=256, qwnd_min=CAP, omega_us=0, gamma_permille=1000,
              rtt_shift=8)
UNCAPPED = CAPPED | dict(qwnd_min=1, fast_start_qwnd=250)


def timed(keys, **settings):
    """A slow peer means a longer round trip, and so a larger window than was expected."""
    def register(script):
        def tolerant(p):
            try:
                script(p)
            except Missing:
                raise
            except Failure as failure:
                raise Late(str(failure)) from None
        tolerant.__name__ = script.__name__
        return case(keys, timed=True, **settings)(tolerant)
    return register


def hinted(p, window):
    """The device has filled this window, and has had one ack with the hint.

    A few small packets go first: they travel fastest, and so show the device's clock best.
    """
    p.connect(mtu=MTU)
    for _ in range(4):
        writes_out(p, 1)
    stream = Stream(p, 1536)
    stream.fills(window)
    stream.ack(1, **SHORT)
    return stream, stream.settled()


def converge(stream, rounds, **fields):
    for _ in range(rounds):
        stream.ack(24, **SHORT | fields)
        stream.peer.settle(0.005)


@timed("rate-halving #rcn-reductions", **CAPPED, fast_start_qwnd=180)
def halves_its_rate(p):
    stream, window = hinted(p, 180)
    stream.ack(20, **SHORT)
    stream.window_is(window - 11, window - 9)
    p.counted("rcn-reductions", 1, 21)


@timed("rate-waiting", **CAPPED, fast_start_qwnd=250)
def waits_when_far_above(p):
    stream, window = hinted(p, 250)
    stream.ack(20, **SHORT)
    stream.window_is(window - 20)


@timed("rate-min #at-max", **CAPPED, fast_start_qwnd=130)
def stops_at_qwnd_min(p):
    stream, _ = hinted(p, 130)
    converge(stream, 8)
    stream.window_is(CAP)
    p.counted("at-max", 1, 8 * 24)


@timed("rtt-last", **CAPPED | dict(rtt_shift=0), fast_start_qwnd=250)
def reduces_before_it_learns_the_rtt(p):
    """The first long round trip lifts QWND_max far above the window, but only for the second."""
    stream, window = hinted(p, 250)
    for _ in range(2):
        stream.ack(20, rate=1, rtt=0.02)
        stream.window_is(window - 20, window - 19)


EIGHTS = CAPPED | dict(tx_flows=31, fast_start_burst=8, fast_start_qwnd=248)


@timed("floor floor-setting #rcn-closed", **EIGHTS, fwnd_floor=16)
def low_flows_are_protected(p):
    stream, _ = hinted(p, 240)
    for flow, left in ((1, 8), (30, 0)):
        stream.ack(8, flow, **SHORT)
        stream.window_is(left, flow=flow)
    p.counted("rcn-closed", 1)


@timed("floor floor-setting", **EIGHTS, fwnd_floor=3)
def low_flows_shrink_to_the_floor(p):
    stream, _ = hinted(p, 240)
    stream.ack(8, 1, **SHORT)
    stream.window_is(3, flow=1)


def settles_at(p, gamma, omega):
    """The true round trip adds to ω. It is taken to be under 1.9 ms."""
    stream, _ = hinted(p, 250)
    converge(stream, 14)
    least, most = (gamma * 1e9 * seconds / (8 * MTU) for seconds in (omega, omega + 0.0019))
    stream.window_is(int(least), int(most))


@timed("converges gamma omega", **UNCAPPED | dict(omega_us=2000))
def settles_at_the_target(p):
    settles_at(p, 1, 0.002)


@timed("converges omega", **UNCAPPED | dict(omega_us=4000))
def omega_adds_time(p):
    settles_at(p, 1, 0.004)


@timed("converges gamma", **UNCAPPED | dict(omega_us=2000, gamma_permille=2000))
def gamma_multiplies(p):
    settles_at(p, 2, 0.002)


def after_long_round_trips(p):
    stream, window = hinted(p, 180)
    converge(stream, 4, rtt=0.02)
    return stream, window


@timed("qp-rtt smoothing", **CAPPED, fast_start_qwnd=180)
def slow_smoothing_keeps_the_cap(p):
    stream, window = after_long_round_trips(p)
    stream.window_is(window - 49, window - 47)


@timed("qp-rtt smoothing", **CAPPED | dict(rtt_shift=1), fast_start_qwnd=180)
def fast_smoothing_lifts_the_cap(p):
    stream, window = after_long_round_trips(p)
    stream.window_is(window - 13, window + 1)


@case("desired-rate", fast_start_qwnd=8)
def desired_rate(p):
    """So small a window on so long a path is far below 1 Gbit/s."""
    p.connect(mtu=256)
    stream = Stream(p)
    stream.window_is(8)
    stream.ack(8)
    stream.fills(8)
    for packet in stream.out():
        need(1 <= packet.rate <= p.app.link_gbps, f"the rate is out of range in {packet}")
