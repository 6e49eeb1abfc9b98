# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A device with several ports. The peer tells them apart by its own interfaces."""

from collections import Counter

import wire
from case import case
from checks import fixed_rto, writes_out
from control import SLOW_TIMERS
from peer import elapsed
from verdict import Untestable, need, same

PLANES = 4
ALL = (1 << PLANES) - 1


def use_planes(p, mask=ALL):
    if len(p.link.planes) != PLANES:
        raise Untestable(f"needs a --plane for each of {PLANES} planes")
    p.control.set_links(mask)
    p.interface = p.link.planes[(mask & -mask).bit_length() - 1]


def plane_of(p, packet):
    return p.link.planes.index(packet.frame.interface)


def one_window(p, packets):
    """All of it must arrive, so none of it may take a dead port. Gives each flow's plane."""
    request = p.app.post(length=packets * p.mtu)
    sent = p.data(packets)
    for last in {packet.flow: packet for packet in sent}.values():
        p.ack(last)
    p.app.completes(request)
    return {packet.flow: plane_of(p, packet) for packet in sent}


@case("starts-every-port", tx_flows=8, fast_start_burst=16, fast_start_qwnd=16)
def fast_start_takes_every_port(p):
    """Even if one burst could fill its whole window."""
    use_planes(p)
    p.connect(mtu=256)
    same(set(one_window(p, 16).values()), set(range(PLANES)), "the planes")


SIXTEEN = dict(tx_flows=16, fast_start_burst=1, fast_start_qwnd=16)


@case("spreads port-set", **SIXTEEN)
def flows_are_spread(p):
    use_planes(p)
    p.connect(mtu=256)
    flows = Counter(one_window(p, 16).values())
    need(len(flows) == PLANES, f"the flows on each plane are {dict(flows)}")
    need(p.deliver(p.word()).ports in (0, ALL), "the port set is not that of four ports")


@case("leaves-dead-port link-down usable-ports port-set", **SIXTEEN)
def link_goes_down(p):
    use_planes(p)
    p.connect(mtu=256)
    before = one_window(p, 16)
    use_planes(p, 0b1011)
    after = one_window(p, 16)
    need(any(before[flow] == 2 for flow in after), "no flow of the dead port was used again")
    ports = p.deliver(p.word()).ports
    need(ports in (0, 0b1011), f"the port set is {ports:#b}")


@case("not-next-port", **SIXTEEN)
def failover_is_spread(p):
    use_planes(p)
    p.connect(mtu=256)
    for dead in range(PLANES):
        before = one_window(p, 16)
        use_planes(p, ALL & ~(1 << dead))
        targets = {plane for flow, plane in one_window(p, 16).items() if before.get(flow) == dead}
        if targets - {(dead + 1) % PLANES}:
            break
        use_planes(p)
    else:
        need(False, "every flow moved to the port after the dead one")


@case("usable-ports", tx_flows=4, fast_start_burst=1, port_migration_limit=100, **fixed_rto(300))
def remote_port_is_not_ready(p):
    """Section 7.5.4 lets that take effect only at the timeout."""
    use_planes(p)
    p.connect()
    _, (stranded, *others) = writes_out(p, 4)
    dead = plane_of(p, stranded)
    for packet in others:
        p.ack(packet, ports=ALL & ~(1 << dead), rtt=0.05)
    p.deliver(p.word())
    told_at = p.received()[-1].frame.time
    while (again := p.resumed()).frame.time < told_at:
        pass
    same((again.flow, again.fsn), (stranded.flow, stranded.fsn), "the flow and FSN sent again")
    need(plane_of(p, again) != dead, "it took the port that is not ready")


def migrates_after(p, limit):
    use_planes(p)
    p.connect()
    _, (packet,) = writes_out(p, 1)
    planes = [plane_of(p, again) for again in p.take("timeout", limit + 2)]
    first = plane_of(p, packet)
    need(set(planes[:limit]) == {first} and set(planes) != {first},
         f"from plane {first}, the timeouts took planes {planes}")


@case("migration-limit", port_migration_limit=1, **fixed_rto(50))
def migrates_soon(p):
    migrates_after(p, 1)


@case("migration-limit", port_migration_limit=5, **fixed_rto(50))
def migrates_late(p):
    migrates_after(p, 5)


@case("many-destinations", **SIXTEEN)
def two_destinations(p):
    other = p.second_path()
    use_planes(p, 0b11)
    p.create()
    for path in (p.path, other):
        p.app.modify("av", source=path.device, destination=path.peer)
    p.ready(mtu=256)
    request = p.app.post(length=16 * 256)
    same({packet.frame.destination for packet in p.absorb(16)}, {p.path.peer, other.peer},
         "the destinations")
    p.app.completes(request)


@case("failover-marks", **SIXTEEN)
def failover_is_no_timeout(p):
    """The plane that dies has packets out. They may go again at once, but not with the T bit."""
    use_planes(p)
    p.connect()
    p.app.post(length=8 * p.mtu)
    sent = p.data(8)
    stranded = next(packet for packet in sent if plane_of(p, packet) == 2)
    use_planes(p, 0b1011)
    for packet in sent:
        if plane_of(p, packet) != 2:
            p.ack(packet)
    p.app.post()
    while ((again := p.resumed()).flow, again.fsn) != (stranded.flow, stranded.fsn):
        pass
    need(again.retransmit, f"R is clear in {again}")
    need(not again.timeout or elapsed(stranded, again) > 0.9 * SLOW_TIMERS["rto_min_us"] / 1e6,
         f"T is set after {elapsed(stranded, again) * 1e3:.0f} ms, before any timeout")


@case("acks-elsewhere", **SIXTEEN)
def acks_come_by_other_planes(p):
    """The reference acks each flow on a plane of its own choice. Here all acks take one plane."""
    use_planes(p)
    p.connect(mtu=256)
    for _ in range(12):
        request = p.app.post(length=16 * 256)
        sent = p.data(16)
        for last in {packet.flow: packet for packet in sent}.values():
            p.ack(last, interface=p.link.planes[0], ports=ALL, rtt=0.05)
        p.app.completes(request)
    same({plane_of(p, packet) for packet in sent}, set(range(PLANES)), "the planes still in use")
    same([packet for packet in p.received(wire.WRITE) if packet.retransmit], [], "what was resent")
