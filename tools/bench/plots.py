# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Bar charts, by gnuplot."""

from pathlib import Path
from statistics import median

from gnuplot import draw, quote


def draw_bars(path: Path, title: str, unit: str, groups: dict[str, dict[str, list[float]]]) -> None:
    """Each group has the same bars: a median, with whiskers from the least to the greatest."""
    names = list(next(iter(groups.values())))
    data = [" ".join([f'"{label}"', *(
        f"{median(values)} {min(values)} {max(values)}" if values else "0 0 0"
        for values in group.values())]) for label, group in groups.items()]
    bars = ", ".join(f"$data using {3 * i + 2}:{3 * i + 3}:{3 * i + 4}:xtic(1) "
                     f"title {quote(name)}"
                     for i, name in enumerate(names))
    draw(path, 720, 360, [
        "$data << END", *data, "END", f"set title {quote(title)}", f"set ylabel {quote(unit)}",
        "set style data histograms", "set style histogram errorbars gap 1",
        "set style fill solid 0.7 border -1", f"plot {bars}"])
    print(f"Drew {path}")
