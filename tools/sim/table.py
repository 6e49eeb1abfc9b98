# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Rows of text, for a terminal and for a spreadsheet. The first is the heading."""

import csv
from pathlib import Path

Table = list[list[str]]


def show(table: Table, text_columns: int) -> None:
    """The columns after the first text_columns hold numbers."""
    widths = [max(map(len, column)) for column in zip(*table)]
    for row in table:
        cells = (cell.ljust(width) if i < text_columns else cell.rjust(width)
                 for i, (cell, width) in enumerate(zip(row, widths)))
        print("  ".join(cells).rstrip())


def save(table: Table, path: Path) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(table)
