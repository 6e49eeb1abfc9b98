# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A user's congestion control algorithm: a C file, built for the fabric program to load."""

import functools
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

# The first is the driver's default.
BUILT_IN = ("adaptive", "baseline")

HEADERS = Path(__file__).resolve().parents[2] / "uapi"


class BuildError(Exception):
    pass


def is_source(name: str) -> bool:
    return name.endswith(".c")


def with_built_in(names: list[str]) -> list[str]:
    """Files alone are compared with the built-in algorithms."""
    return [*names, *BUILT_IN] if all(map(is_source, names)) else names


@functools.cache
def scratch() -> "tempfile.TemporaryDirectory[str]":
    """It goes when the program ends."""
    HEADERS.parent.joinpath("build").mkdir(exist_ok=True)
    return tempfile.TemporaryDirectory(prefix="algorithms-", dir=HEADERS.parent / "build")


@functools.cache
def build(source: str) -> Path:
    """Return the shared object. The compiler's own messages go to the terminal."""
    if not Path(source).is_file():
        raise BuildError(f"{source}: there is no such file")
    library = Path(tempfile.mkdtemp(dir=scratch().name)) / f"{Path(source).stem}.so"
    compiler = shlex.split(os.environ.get("CC", "cc"))
    if subprocess.run([*compiler, "-std=gnu11", "-O2", "-g", "-Wall", "-fno-strict-aliasing",
                       "-shared", "-fPIC", f"-I{HEADERS}", source, "-o", library]).returncode:
        raise BuildError(f"{source} does not compile")
    return library
