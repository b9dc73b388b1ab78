"""Rows of cells, from a text file or a workbook, turned into columns of numbers."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

import numpy as np

from blocks.support.errors import DataError
from sim.data.cells import Cell, decimal_mark, is_ambiguous, is_value, is_word, number
from sim.data.layout import Layout, Row
from sim.data.table import Column, Data

_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|avg|median|min|max|std|count)\W*", re.IGNORECASE)


def last_sample(upward: Iterable[Row], layout: Layout) -> int:
    """The line of the last sample, given the rows from the bottom up. A footer is noted in `layout`."""
    for row in upward:
        if row.width and not row.is_comment:
            if not _is_footer(row, layout):
                return row.line
            layout.notes.append(f"Row {row.line} ({row.cells[0]!r}) is taken as a footer and left out.")
    raise DataError("it holds no numbers")


def note_idle(idle: list[int], first_sample: int, layout: Layout) -> None:
    if skipped := [line for line in idle if line > first_sample]:
        layout.notes.append(
            f"Blank or comment lines among the samples count as no sample: {len(skipped)} in all, "
            f"the first in row {skipped[0]}."
        )


def sample_rows(rows: Iterable[Row], layout: Layout) -> list[Row]:
    """The rows that stand for a sample."""
    below = [row for row in rows if row.line >= layout.first_line]
    last = last_sample(reversed(below), layout)
    below = [row for row in below if row.line <= last]
    single = all(len(row.cells) <= 1 or row.is_comment for row in below)
    samples = [row for row in below if not row.is_idle(single)]
    note_idle([row.line for row in below if row.is_idle(single)], samples[0].line, layout)
    return samples


def tabulate(source: str, rows: list[Row], layout: Layout, decimal: str | None, usual: str | None) -> Data:
    """The table in `rows`. `usual` is the decimal mark to assume when no cell proves one."""
    width = len(layout.names) or max(len(rows[0].cells), layout.numeric[-1] + 1)
    if wide := next((row for row in rows if len(row.cells) > width and row.width > width), None):
        raise DataError(
            f"row {wide.line} has {wide.width} cells, but the table has {width} columns; "
            "name every column, and quote a cell that holds the separator"
        )
    mark = decimal or decimal_mark(chain.from_iterable(row.cells for row in rows))
    lines = np.array([row.line for row in rows])
    columns = list(zip_longest(*(row.cells[:width] for row in rows), fillvalue=""))
    return assemble(source, [read_column(cells, lines, mark, usual) for cells in columns], layout)


def read_column(cells: Sequence[Cell], lines: np.ndarray, mark: str | None, usual: str | None) -> Column:
    """The numbers in `cells`, or a fault that names the first cell that is none."""
    values = list(cells)
    for i, cell in enumerate(cells):
        if not isinstance(cell, str):
            continue
        cell = cell.strip()
        value = number(cell, mark or ".")
        if not mark and is_ambiguous(cell) and not (usual and usual in cell):
            cause = "may hold a decimal mark or a thousands separator; set decimal to '.' or ','"
        elif value is not None:
            values[i] = value
            continue
        elif any(number(cell, other) is not None for other in ".,"):
            cause = f"is no number where {mark!r} is the decimal mark; use one mark, or set decimal"
        else:
            cause = "is no number; mend it, or empty it to mark a missing sample"
        fault = f"row {lines[i]}, column {{name}}: {cell[:40]!r} {cause}"
        return Column(np.full(len(cells), np.nan), fault, text=np.array(cells, dtype=object))
    return Column(np.array(values, dtype=np.float64))


def assemble(source: str, columns: list[Column], layout: Layout) -> Data:
    """Name the columns, leave out the empty margins, and find the values given in one row only."""
    data = Data(source, {}, notes=layout.notes)
    labelled = [
        (column or Column(np.empty(0)), name or "", unit or "")
        for column, name, unit in zip_longest(columns, layout.names, layout.units[: len(columns)])
    ]
    used = [i for i, (c, name, _) in enumerate(labelled) if name or c.fault or not np.isnan(c.values).all()]
    for position, (column, label, unit) in enumerate(labelled[used[0] if layout.names else 0 : used[-1] + 1]):
        name = label = label or str(position)
        while name in data.columns or (name != label and name in layout.names):
            name += f"_{position}"
        if name != label:
            data.notes.append(f"{label!r} names more than one column; column {position} is called {name!r}.")
        column.unit, column.fault = unit, column.fault.replace("{name}", repr(name), 1)
        data.columns[name] = column
        filled = ~np.isnan(column.values)
        if len(filled) > 2 and filled[:2].any() and filled.sum() == 1:
            data.scalars[name] = float(column.values[filled][0])
    return data


def _is_footer(row: Row, layout: Layout) -> bool:
    first = row.cells[0]
    if _SUMMARY.fullmatch(str(first)):
        return layout.numeric[0] == 0
    alone = len(layout.numeric) > 1 and row.width == 1
    return alone and is_word(first) and not is_value(str(first)[0])
