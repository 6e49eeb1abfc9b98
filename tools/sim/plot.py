# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The plots of a sweep and of its timelines."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "bench"))

import gnuplot
from gnuplot import quote

available = gnuplot.available

TIMELINE_PANELS = {
    "goodput_gbps": "goodput, Gbit/s",
    "longest_queue_kib": "longest queue, KiB",
    "mean_qwnd": "mean QWND, packets",
}


def draw(path: Path, height: int, lines: list[str]) -> None:
    gnuplot.draw(path, 900, height, ["set datafile separator ','", *lines])


def timelines(path: Path, files: dict[str, Path]) -> None:
    """Draw a line for each of the files, which are beside the plot, under its title."""
    lines = [f"set multiplot layout {len(TIMELINE_PANELS)},1 title 'simulated'",
             "set xlabel 'time, us'", "set lmargin 12"]
    for column, label in TIMELINE_PANELS.items():
        lines += [f"set ylabel {quote(label)}",
                  "plot " + ", ".join(f"{quote(file.name)} using 'time_us':'{column}' "
                                      f"with lines title {quote(title)}"
                                      for title, file in files.items())]
    draw(path, 800, [*lines, "unset multiplot"])


def sweep(path: Path, flag: str, values: list[str], series: dict[str, list[float]]) -> None:
    """Draw a group of bars for each value of the flag."""
    draw(path, 450, [
        "$runs << END",
        *(",".join([value, *map(str, row)]) for value, *row in zip(values, *series.values())),
        "END",
        "set title 'simulated'", f"set xlabel '--{flag}'", "set ylabel '% of the ideal rate'",
        "set style data histograms", "set style fill solid 0.8",
        "plot " + ", ".join(f"$runs using {i}:xtic(1) title {quote(title)}"
                            for i, title in enumerate(series, 2))])
