# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Bar charts, by gnuplot."""

import subprocess
from pathlib import Path
from statistics import median


def draw_bars(path: Path, title: str, unit: str, groups: dict[str, dict[str, list[float]]]) -> None:
    """Each group has the same bars: a median, with whiskers from the least to the greatest."""
    names = list(next(iter(groups.values())))
    data = [" ".join([f'"{label}"', *(
        f"{median(values)} {min(values)} {max(values)}" if values else "0 0 0"
        for values in group.values())]) for label, group in groups.items()]
    bars = ", ".join(f"$data using {3 * i + 2}:{3 * i + 3}:{3 * i + 4}:xtic(1) title '{name}'"
                     for i, name in enumerate(names))
    script = ["set terminal svg size 720,360 noenhanced background 'white'",
              f"set output '{path.name}'", "$data << END", *data, "END",
              f"set title '{title}'", f"set ylabel '{unit}'",
              "set yrange [0:*]", "set grid ytics", "set key outside top right",
              "set style data histograms", "set style histogram errorbars gap 1",
              "set style fill solid 0.7 border -1", f"plot {bars}"]
    subprocess.run(["gnuplot"], input="\n".join(script), cwd=path.parent, text=True, check=True)
    print(f"Drew {path}")
