# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The ip commands that wire hosts to the switch.

The switch is one namespace that forwards each packet twice. A packet from
host N comes in by port hN, where a multipath route picks one of the links
hN-p0, hN-p1... Each is a veth that loops back into the switch, and from its
far end the main table leads to the destination's port. Every sender thus has
its own queue and its own counters on every path.

With several planes there is one such switch for each. All have the same
addresses, and a host's netdev is a bond of its cables to them, unless the
layout is one of routed.py.
"""

import routed
from host import Host

SWITCH = "switch"
PREFIX_LENGTHS = {4: 24, 6: 64}

# The stock L4 policy reuses the hash that the sending socket left in the skb,
# which a real switch never sees. 0x37 is addresses, protocol and ports.
SWITCH_SYSCTLS = [
    "net.ipv4.ip_forward=1",
    "net.ipv4.conf.all.rp_filter=0",
    "net.ipv4.conf.default.rp_filter=0",
    "net.ipv4.fib_multipath_hash_policy=3",
    "net.ipv4.fib_multipath_hash_fields=0x37",
    "net.ipv6.conf.all.forwarding=1",
    # "all" alone decides; a link's own flag would only add MLD reports to its counts.
    "net.ipv6.conf.default.forwarding=0",
    "net.ipv6.conf.default.accept_ra=0",
    "net.ipv6.conf.default.accept_dad=0",
    "net.ipv6.fib_multipath_hash_policy=3",
    "net.ipv6.fib_multipath_hash_fields=0x37",
]

# On a link without ARP a frame is addressed to its sender, so both ends of a
# path share one address.
PATH_MAC = "02:00:00:01:00:00"

# No host's netdev may have the ifindex of a switch's port. rdma_cm matches a neighbour's change by
# ifindex and address, in whatever namespace, and would end that host's connections as unreachable.
FIRST_PORT_INDEX = 100000


def switch(plane: int) -> str:
    return f"{SWITCH}{plane or ''}"


def path_link(host: Host, path: int) -> str:
    return f"{host.name}-p{path}"


def table(host: Host) -> int:
    return 1000 + host.number


def links(host: Host, mtu: int, planes: int) -> list[str]:
    """In the initial namespace: create the host and its cables."""
    place = f"netns {host.namespace}" if host.namespace else ""
    cables = []
    for plane in range(planes):
        name, near, far = f"plane{plane}", host.mac, host.gateway_mac
        if host.layout != "bond":
            near, far = routed.host_mac(host, plane), routed.gateway_mac(host, plane)
        elif planes == 1:
            name = host.netdev
        cables.append(f"link add {host.name} netns {switch(plane)} mtu {mtu} address {far} "
                      f"index {FIRST_PORT_INDEX + host.number} type veth "
                      f"peer name {name} {place} mtu {mtu} address {near}")
    if not host.namespace:
        # A name for the initial namespace lets "ip netns exec" work for every host.
        return [f"netns attach {host.name} 1", *cables]
    return [f"netns add {host.namespace}", *cables,
            f"link add control {place} type veth peer name {host.name}-control netns {SWITCH}"]


def addressing(link: str, version: int, own: str, peer: str, peer_mac: str) -> list[str]:
    """The neighbour is permanent so that loss cannot hit address resolution."""
    nodad = "nodad" if version == 6 else ""
    return [f"address replace {own}/{PREFIX_LENGTHS[version]} dev {link} {nodad}",
            f"neighbour replace {peer} lladdr {peer_mac} dev {link} nud permanent"]


def plug_in(host: Host, plane: int) -> list[str]:
    """Bring up a switch's port, which loses its addresses when it goes down."""
    if host.layout != "bond":
        return routed.plug_in(host, plane)
    return [f"link set {host.name} up",
            *(line for version in (4, 6) for line in addressing(
                host.name, version, host.gateway(version), host.address(version), host.mac))]


def switch_side(host: Host, paths: int, mtu: int, plane: int) -> list[str]:
    commands = plug_in(host, plane)
    if host.namespace and not plane:
        commands.append(f"link set {host.name}-control master control up")

    names = [path_link(host, path) for path in range(paths)]
    for name in names:
        commands.append(f"link add {name} mtu {mtu} address {PATH_MAC} type veth "
                        f"peer name {name}-end mtu {mtu} address {PATH_MAC}")
        for end in (name, f"{name}-end"):
            commands += [f"link set {end} arp off addrgenmode none", f"link set {end} up"]

    commands.append(f"route add 0.0.0.0/0 table {table(host)} " +
                    " ".join(f"nexthop dev {name}" for name in names))
    commands.append(f"route add ::/0 table {table(host)} " +
                    " ".join(f"nexthop via fe80::1 dev {name}" for name in names))
    return commands


def switch_rules(hosts: list[Host]) -> list[str]:
    """For both IP versions."""
    return [f"rule add iif {host.name} lookup {table(host)}" for host in hosts]


def control_side(host: Host) -> list[str]:
    return ["link set lo up", "link set control up",
            f"address add {host.control_address}/24 dev control"] if host.namespace else []


def host_side(host: Host, mtu: int, planes: int) -> list[str]:
    if host.layout != "bond":
        return control_side(host) + routed.host_side(host, mtu, planes)
    commands = []
    if planes > 1:
        commands = [f"link add {host.netdev} mtu {mtu} address {host.mac} "
                    "type bond mode balance-xor miimon 100",
                    *(f"link set plane{plane} master {host.netdev}" for plane in range(planes))]
    commands.append(f"link set {host.netdev} up")
    where = "" if host.namespace else f"table {table(host)}"
    for version in (4, 6):
        commands += addressing(host.netdev, version, host.address(version),
                               host.gateway(version), host.gateway_mac)
        commands.append(f"route add default via {host.gateway(version)} {where}")
        if not host.namespace:
            # For a socket with no address yet, towards a host in a namespace.
            commands.append(f"route add default via {host.gateway(version)} metric {table(host)}")
    return commands + control_side(host)


def bridging(hosts: list[Host], mtu: int) -> list[str]:
    """In a switch: join its ports into one Ethernet segment, in place of the paths."""
    return [f"link add flat mtu {mtu} up type bridge mcast_snooping 0",
            *(f"link set {host.name} master flat" for host in hosts)]


def flat_routes(host: Host, hosts: list[Host]) -> list[str]:
    """On such a segment every other host is a neighbour."""
    return [line for other in hosts if other != host for version in (4, 6) for line in (
        f"route add {other.address(version)} dev {host.netdev}",
        f"neighbour replace {other.address(version)} lladdr {other.mac} dev {host.netdev} "
        "nud permanent")]


def detour_rules(hosts: list[Host], version: int) -> list[str]:
    """Rules for hosts that share the initial namespace.

    Their addresses are all local there. These rules, which go ahead of the
    local table, send their traffic out to the switch all the same.
    """
    rules = ["pref 40 lookup local"]
    for host in hosts:
        address = host.address(version)
        # 20 names no "iif lo", which rdma_cm's check of the way back would not match.
        rules += [f"pref 10 iif {host.netdev} lookup local",
                  f"pref 20 from {address} lookup {table(host)}"]
        # A socket with no address yet leaves by another host of its kind.
        others = [other for other in hosts if other.driver == host.driver and other != host]
        if others:
            rules.append(f"pref 30 iif lo to {address} lookup {table(others[0])}")
    return rules


def spraying(host: Host, paths: int) -> list[str]:
    """tc commands that deal a host's packets onto its paths in turn, in place of the routes.

    Each filter takes one in so many of the packets that reach it, and passes the rest on.
    """
    return [f"qdisc add dev {host.name} ingress",
            *(f"filter add dev {host.name} ingress pref {path + 1} matchall "
              f"action gact continue random determ pipe {paths - path} "
              f"action skbmod set dmac {PATH_MAC} pipe "
              f"action mirred egress redirect dev {path_link(host, path)}"
              for path in range(paths))]
