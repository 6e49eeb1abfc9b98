# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The commands for planes that are routed: each has its own subnets, gateways and MAC addresses.

In the layout "address", a host's address is on the dummy eth0, and its route has a next hop
on each plane. In "subnets" there is no dummy: programs name the address on plane 0, and each
plane has a route for its own prefix. Hosts find their gateways by ARP and neighbour discovery.
"""

from host import Host

VERSIONS = (4, 6)
LINK_LENGTHS = {4: 24, 6: 64}
ALL_HOSTS = {4: "10.0.0.0/16", 6: "fd00::/16"}


def prefix(version: int, plane: int) -> str:
    return f"10.{10 + plane}.0.0/16" if version == 4 else f"fd{10 + plane}::/16"


def gateway(host: Host, version: int, plane: int) -> str:
    return host.plane_address(version, plane)[:-1] + "1"


def host_mac(host: Host, plane: int) -> str:
    return f"02:00:00:{0x10 + plane:02x}:{host.number:02x}:02"


def gateway_mac(host: Host, plane: int) -> str:
    return host_mac(host, plane)[:-1] + "1"


def own_address(address: str, version: int, link: str, length: int) -> str:
    return f"address replace {address}/{length} dev {link}{' nodad' * (version == 6)}"


def plug_in(host: Host, plane: int) -> list[str]:
    """Bring up a switch's port, which loses its addresses and routes when it goes down."""
    commands = [f"link set {host.name} up"]
    for version in VERSIONS:
        cable = host.plane_address(version, plane)
        commands += [own_address(gateway(host, version, plane), version, host.name,
                                 LINK_LENGTHS[version]),
                     f"neighbour replace {cable} lladdr {host_mac(host, plane)} "
                     f"dev {host.name} nud permanent"]
        if host.layout == "address":
            commands.append(f"route replace {host.address(version)} via {cable}")
    return commands


def host_side(host: Host, mtu: int, planes: int) -> list[str]:
    commands = [f"link set plane{plane} up" for plane in range(planes)]
    if host.layout == "address":
        # An empty bridge does as well for programs, and a kernel without modules may lack dummy.
        kind = "bridge" if host.driver == "user" else "dummy"
        commands.append(f"link add {host.netdev} up mtu {mtu} type {kind}")
    for version in VERSIONS:
        commands += [own_address(host.plane_address(version, plane), version, f"plane{plane}",
                                 LINK_LENGTHS[version]) for plane in range(planes)]
        hops = [f"via {gateway(host, version, plane)} dev plane{plane}" for plane in range(planes)]
        if host.layout == "subnets":
            commands += [f"route add {prefix(version, plane)} {hop}"
                         for plane, hop in enumerate(hops)]
        else:
            own = host.address(version)
            commands += [own_address(own, version, host.netdev, 32 if version == 4 else 128),
                         f"route add {ALL_HOSTS[version]} src {own} " +
                         " ".join(f"nexthop {hop}" for hop in hops)]
    return commands


def prefixes(host: Host, plane: int) -> list[str]:
    return [prefix(version, plane) for version in VERSIONS if host.layout == "subnets"]


def plane_commands(host: Host, planes: int) -> list[list[str]]:
    """For a kernel device."""
    return [["metaroce", "plane", "add", f"plane{plane}",
             *(word for one in prefixes(host, plane) for word in ("prefix", one))]
            for plane in range(planes)]


def plane_list(host: Host, planes: int) -> str:
    """For "metaroce run --plane"."""
    return ",".join(f"plane{plane}{tail}" for plane in range(planes)
                    for tail in [f"={one}" for one in prefixes(host, plane)] or [""])
