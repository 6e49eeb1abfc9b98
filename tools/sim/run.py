# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs of the fabric program, which knows the flags and does the simulating."""

import os
import subprocess
import sys
from pathlib import Path

import algorithm

OUTPUT = Path(__file__).resolve().parents[2] / "build/sim"
FABRIC = OUTPUT / "fabric"

# The flags by which this module drives the program.
PRIVATE_FLAGS = ("timeline", "progress", "dry-run")

# By name, without the dashes.
Flags = dict[str, str]
Result = dict[str, float]


class SimError(Exception):
    pass


def argument(name: str, value: str) -> str:
    if name not in ("algorithm", "rival") or not algorithm.is_source(value):
        return value
    try:
        return str(algorithm.build(value))
    except algorithm.BuildError as error:
        raise SimError(f"--{name}: {error}") from error


def command(flags: Flags) -> list[str]:
    if not FABRIC.exists():
        raise SimError(f"{FABRIC} is missing; 'make sim' builds it")
    return [str(FABRIC), *(word for name, value in flags.items()
                           for word in (f"--{name}", argument(name, value)))]


def describe(flags: Flags) -> str:
    return " ".join(f"--{name} {value}" for name, value in flags.items())


def flag_help() -> str:
    return subprocess.check_output([*command({}), "--help"], text=True)


def check(flags: Flags) -> None:
    """Refuse bad flags now, and not after the runs that come before them."""
    done = subprocess.run(command(flags | {"dry-run": "on"}), capture_output=True, text=True)
    if done.returncode:
        raise SimError(done.stderr.strip().removeprefix("sim: "))


def simulate(flags: Flags, progress: str, timeline: Path | None = None) -> Result:
    """Return the figures of one run, with the cpu_s and memory_mib that it took."""
    private = {"timeline": str(timeline)} if timeline else {}
    if sys.stderr.isatty():
        private["progress"] = progress
    else:
        print(progress, file=sys.stderr, flush=True)

    with subprocess.Popen(command(flags | private), stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        result = {name: float(value) for name, value in map(str.split, process.stdout)}
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SimError(f"the run ended with status {process.returncode}: {describe(flags)}")
    return result | {"cpu_s": usage.ru_utime + usage.ru_stime,
                     "memory_mib": usage.ru_maxrss / 1024}
