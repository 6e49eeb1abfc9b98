# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A run for every combination of the values given, side by side."""

import itertools
import sys
from pathlib import Path

import plot
import table
from run import Flags, Result, check, describe, simulate

# More lines than this cannot be told apart.
MOST_TIMELINES = 8

HEADINGS = {
    "time_us": "time us",
    "goodput_gbps": "Gbit/s",
    "of_ideal_percent": "% of ideal",
    "jain": "Jain",
    "rival_share": "rival",
    "window_error_packets": "window error",
    "ping_p99_rtts": "ping p99",
    "marked_percent": "% marked",
    "dropped_percent": "% dropped",
    "resent_percent": "% resent",
    "longest_queue_kib": "queue KiB",
    "failed_qps": "failed QPs",
}


def combinations(choices: dict[str, list[str]]) -> list[Flags]:
    return [dict(zip(choices, values)) for values in itertools.product(*choices.values())]


def tabulate(points: list[Flags], results: list[Result], headings: dict[str, str]) -> table.Table:
    names = [name for name in headings if any(name in result for result in results)]
    return [[*points[0], *(headings[name] for name in names)],
            *([*point.values(), *(f"{result[name]:.10g}" if name in result else ""
                                  for name in names)]
              for point, result in zip(points, results))]


def draw(varied: dict[str, list[str]], results: list[Result], timelines: list[Path],
         output: Path) -> list[Path]:
    """Return the plots. A run that ends before its first sample has no timeline."""
    drawn = []
    sampled = [(describe(point), file) for point, file in zip(combinations(varied), timelines)
               if file.read_text().count("\n") > 1]
    if sampled:
        drawn.append(output / "timeline.svg")
        plot.timelines(drawn[-1], dict(sampled[:MOST_TIMELINES]))
    if varied:
        flag, *rest = varied
        others = combinations({name: varied[name] for name in rest})
        rates = [result["of_ideal_percent"] for result in results]
        drawn.append(output / "sweep.svg")
        plot.sweep(drawn[-1], flag, varied[flag],
                   {describe(point): rates[i::len(others)] for i, point in enumerate(others)})
    return drawn


def sweep(choices: dict[str, list[str]], output: Path) -> bool:
    """Return whether every QP survived."""
    runs = combinations(choices)
    for flags in runs:
        check(flags)
    for stale in ("timeline-*.csv", "timeline.svg", "sweep.svg"):
        for file in output.glob(stale):
            file.unlink()

    timelines = [output / f"timeline-{i + 1}.csv" for i in range(len(runs))]
    results = [simulate(flags, f"run {i + 1} of {len(runs)}", timelines[i])
               for i, flags in enumerate(runs)]

    varied = {name: values for name, values in choices.items() if len(values) > 1}
    print("Simulated:", describe({name: value for name, value in runs[0].items()
                                  if name not in varied}) or "the defaults")
    table.show(tabulate(combinations(varied), results, HEADINGS), len(varied))

    files = [output / "results.csv"]
    names = {name: name for result in results for name in result
             if name not in ("cpu_s", "memory_mib")}
    table.save(tabulate(runs, results, names), files[0])
    if plot.available():
        files += draw(varied, results, timelines, output)
    else:
        print("sim: no plots, because gnuplot is not installed", file=sys.stderr)
    print("Wrote", ", ".join(map(str, files)))
    return not any(result["failed_qps"] for result in results)
