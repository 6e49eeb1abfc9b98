# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The results, as text and as plots."""

from pathlib import Path
from statistics import median

from plots import draw_bars
from rows import PAYLOAD_SHARE, ROWS

# The figures of the runs that succeeded, by row and driver.
Results = dict[str, dict[str, list[float]]]

PLOTS = {
    "throughput": ("Unshaped", {"write": "64 KiB\\nwrite", "send": "64 KiB\\nsend",
                                "write-1m": "1 MiB\\nwrite", "send-1m": "1 MiB\\nsend",
                                "read": "64 KiB\\nread", "relaxed": "relaxed\\nwrite"}),
    "loss": ("Ordered memory, 100 Mbit/s, 1 ms round trip",
             {f"loss-{loss}": f"{loss}% loss" for loss in (0, 1, 5, 10)}),
}


def describe(results: Results, name: str, driver: str, runs: int) -> str:
    row, samples = ROWS[name], results[name]
    values = samples[driver]
    if not values:
        return f"  {driver:9} every run failed"
    middle = median(values)
    digits = 4 if 0 < middle < 0.1 else 2
    line = (f"  {driver:9}{middle:9.{digits}f} {row.metric.unit:5} "
            f"({min(values):.{digits}f} to {max(values):.{digits}f})")
    if baseline := results.get(row.baseline, {}).get(driver):
        share = middle / median(baseline)
        linear = row.baseline == "planes-1"
        line += f"; {share / row.planes:.1%} of linear" if linear else f"; keeps {share:.1%}"
    first = next(iter(samples))
    if row.link and driver == "metaroce":
        line += f"; {8 * 2**20 * middle / PAYLOAD_SHARE / row.link:.1%} of the link"
    if driver != first and samples[first] and middle:
        ratio = median(samples[first]) / middle
        line += f"; {first} is {1 / ratio if row.metric.less_is_better else ratio:.2f}x as fast"
    if len(values) < runs:
        line += f"; {runs - len(values)} of {runs} runs failed"
    return line


def print_results(results: Results, runs: int) -> None:
    print(f"Median of {runs} runs (least to greatest)")
    for name, samples in results.items():
        print(f"\n{ROWS[name].title}")
        for driver in samples:
            print(describe(results, name, driver, runs))


def draw(results: Results, machine: str, directory: Path) -> None:
    for stem, (title, labels) in PLOTS.items():
        if groups := {label: results[name] for name, label in labels.items() if name in results}:
            draw_bars(directory / f"{stem}.svg", f"{title} ({machine.split(':')[0].lower()})",
                      "MiB/s", groups)
