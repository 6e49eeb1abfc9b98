# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Where a row is measured: in the lab, or between two real hosts."""

import subprocess
from contextlib import ExitStack

from fabric import Fabric
from perftest import Endpoint, Perftest, endpoint
from probes import PROBES
from rows import Row, Variant

PATHS = 4
DEVICE = "bench"


class Lab:
    """Two hosts for each driver, behind one switch."""

    def __init__(self, drivers: list[str]) -> None:
        self.drivers = drivers
        self.fabric: Fabric | None = None
        self.shape: tuple[int, bool, Variant] | None = None
        self.running = ExitStack()
        self.lasting: Perftest | None = None

    def prepare(self, row: Row) -> None:
        self.running.close()
        self.lasting = None
        shape = (row.planes, row.spray, row.variant)
        if not self.fabric or shape != self.shape:
            self.shape = shape
            drivers = self.drivers if row.planes == 1 else ["metaroce"]
            if row.variant != Variant():
                drivers = ["user" if row.variant.in_process else "metaroce"]
            self.fabric = Fabric([driver for driver in drivers for _ in range(2)],
                                 PATHS if row.planes == 1 else 1, planes=row.planes,
                                 spray=row.spray, layout=row.variant.layout)
            self.fabric.up()
        self.fabric.clear()
        for target, impairment in row.impairments.items():
            self.fabric.impair(impairment, [target] if target else None)

    def measure(self, row: Row, driver: str) -> list[float]:
        assert self.fabric
        hosts = [host for host in self.fabric.hosts if host.driver in (driver, "user")]
        ends = [endpoint(host, row.variant.version, row.planes) for host in hosts]
        if row.lasting:
            self.lasting = self.lasting or self.running.enter_context(
                Perftest(row.command.split(), *ends))
            return PROBES[row.metric.probe](self.lasting, self.fabric, row)
        before = sum(path.octets for path in self.fabric.traffic(hosts))
        with Perftest(row.command.split(), *ends) as perftest:
            if row.metric.probe:
                return PROBES[row.metric.probe](perftest, self.fabric, row)
            columns = perftest.result()
            # A figure counts only if its data took the way that we meant.
            carried = sum(path.octets for path in self.fabric.traffic(hosts)) - before
            if not 0 < columns[0] * columns[1] <= carried:
                raise perftest.error(f"sent {carried} bytes through the switch")
        return columns

    def close(self) -> None:
        self.running.close()
        if self.fabric:
            self.fabric.down()


class RealHosts:
    """This host and another. Each run has a link of its own, because rxe's port is ours too."""

    def __init__(self, prefix: list[str], address: str, netdevs: list[str]) -> None:
        self.prefixes: list[list[str]] = [[], prefix]
        self.address = address
        self.netdevs = netdevs

    def prepare(self, row: Row) -> None:
        pass

    def measure(self, row: Row, driver: str) -> list[float]:
        added = []
        try:
            for number, (prefix, netdev) in enumerate(zip(self.prefixes, self.netdevs)):
                name = f"{DEVICE}{number}"
                subprocess.check_call([*prefix, "rdma", "link", "add", name, "type", driver,
                                       "netdev", netdev], stdin=subprocess.DEVNULL)
                added.append(Endpoint(prefix, driver, name, None, self.address))
            with Perftest(row.command.split(), *added) as perftest:
                return perftest.result()
        finally:
            for end in added:
                subprocess.call([*end.prefix, "rdma", "link", "delete", end.device])
                if driver == "rxe":
                    subprocess.call([*end.prefix, "modprobe", "-r", "rdma_rxe"])

    def close(self) -> None:
        pass
