# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Running gnuplot, for the SVG plots of the benchmarks and of the simulator."""

import shutil
import subprocess
from pathlib import Path

STYLE = ["set grid ytics", "set yrange [0:*]", "set key outside top right"]


def available() -> bool:
    return bool(shutil.which("gnuplot"))


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def draw(path: Path, width: int, height: int, commands: list[str]) -> None:
    """Run the commands in the plot's directory, so that they can name the files beside it."""
    script = [f"set terminal svg size {width},{height} noenhanced background 'white'",
              f"set output {quote(path.name)}", *STYLE, *commands, ""]
    done = subprocess.run(["gnuplot"], input="\n".join(script), cwd=path.parent,
                          capture_output=True, text=True)
    if done.returncode:
        raise ChildProcessError(f"gnuplot cannot draw {path}: {done.stderr.strip()}")
