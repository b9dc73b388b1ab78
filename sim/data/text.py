"""Text tables: the separator, and two ways to read the rows."""

import csv
import re
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import TextIO

import numpy as np

from blocks.support.errors import DataError
from sim.data.cells import MISSING, decimal_mark, is_ambiguous, is_value, is_word
from sim.data.grid import assemble, read_column, sample_rows, tabulate
from sim.data.layout import COMMENT, HEAD, Layout, Row, find_layout, typical
from sim.data.table import Column, Data, filled_length

SPACES = " "
_SEPARATORS = ("\t", ";", "|", ",", SPACES)


def read_text(path: Path, decimal: str | None) -> Data:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = list(islice(file, HEAD))
        if any("\0" in line for line in lines):
            raise DataError("it is binary or UTF-16; save it as CSV in UTF-8, or as .xlsx, .mat or .npz")
        separator = _separator(lines, decimal)
        head = list(_split(lines, separator))
        layout = find_layout(head, spaced=separator == SPACES)
        head = [row for row in head if row.line >= layout.first_line and not row.is_comment]
        mark = decimal or decimal_mark(chain.from_iterable(row.cells for row in head))
        if columns := _read_regular(file, separator, layout, head, mark):
            return assemble(str(path), columns, layout)
        file.seek(0)
        rows = sample_rows(_split(file, separator, strict_from=layout.first_line), layout)
    if separator == SPACES:
        _check_aligned(rows)
    if separator == "\t" and not mark:
        cells = [cell for row in rows for cell in row.cells]
        if not decimal_mark(cells) and (cell := next(filter(is_ambiguous, cells), None)) and "." in str(cell):
            layout.notes.append(f"The point in {cell} is read as a decimal mark; if not, set decimal to ','.")
    return tabulate(str(path), rows, layout, decimal, usual=None if separator == ";" else ".")


def _split(lines: Iterable[str], separator: str, strict_from: int | None = None) -> Iterator[Row]:
    """Rows with their line numbers. From line `strict_from` on, a quote must be closed."""
    # A quote in a comment opens nothing.
    lines = (line.replace('"', "") if COMMENT.match(line.lstrip()) else line for line in lines)
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)
    line, cells = 1, []
    try:
        for cells in reader:
            stripped = [cell.strip() for cell in cells]
            yield Row(line, [] if stripped == [""] and cells != [""] else [*stripped])
            start, line = line, reader.line_num + 1
    except csv.Error:
        raise DataError(f"row {line} opens a quote that is never closed, or is no row of a table") from None
    if strict_from and cells:  # the blank line added above went into a quote
        raise DataError(f"row {start} opens a quote that is never closed")


def _separator(lines: list[str], decimal: str | None) -> str:
    """The first separator that cuts no number apart and leaves none stuck together."""

    def misfit(separator: str) -> tuple[bool, float]:
        body = typical(list(_split(lines, separator)))
        widths = [len(row.cells) for row in body]
        absent = separator != SPACES and 2 * sum(width > 1 for width in widths) <= len(widths)
        mangled = [
            any(is_word(cell) and re.fullmatch(r"[-+\d.,;|eE\s]+", str(cell)) for cell in row.cells)
            for row in body
        ]
        # Runs of tabs that only line the columns up vary in length, while the cells do not.
        filled = {sum(cell != "" for cell in row.cells) for row in body}
        padded = separator == "\t" and len(set(widths)) > 1 and len(filled) == 1
        rare = 1 / len(body) if len(body) > 2 else 0  # one damaged cell proves nothing
        return absent or not body or padded, max(0, sum(mangled) / max(len(body), 1) - rare)

    separator = min(_SEPARATORS, key=misfit)
    rows = [row for row in _split(lines, ",") if row.width and not row.is_comment]
    if separator == "," and decimal != ".":
        samples = [",".join(map(str, row.cells)) for row in rows if is_value(row.cells[0])]
        named = any(row.width > 1 and not is_value(row.cells[0]) for row in rows)
        if not named and all(re.fullmatch(r"[-+]?\d+(,\d+([eE].\d+)?)?", row) for row in samples):
            if not decimal:
                raise DataError(f"{samples[-1]!r} may be one number or two; set decimal to ',' or '.'")
            return SPACES
    return separator


def _read_regular(
    file: TextIO, separator: str, layout: Layout, head: list[Row], mark: str | None
) -> list[Column] | None:
    """The columns at pandas' speed, or None if the rows need a look one by one."""
    import pandas as pd

    width = len(head[0].cells)
    if not width or max(row.width for row in head) > (len(layout.names) or width):
        return None
    file.seek(0)
    deque(islice(file, layout.first_line - 1), maxlen=0)
    # Before 3.1, pandas is off by the last bit unless it is asked.
    exact = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                file,
                sep=r"\s+" if separator == SPACES else separator,
                header=None,
                decimal=mark or ".",
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[*MISSING, "NaN", "NA"],
                **({} if exact else {"float_precision": "round_trip"}),
            )
    except ValueError:
        return None
    numbers = frame.select_dtypes("number")
    filled = numbers.notna().any(axis=1).to_numpy()
    length = filled_length(filled)
    if (
        not length
        or not filled[:length].all()
        or frame.iloc[:, len(layout.names) or width :].notna().any(axis=None)
    ):
        return None
    if length < len(frame):
        file.seek(0)
        if any(line.strip(f"{separator} \t\n") for line in deque(file, maxlen=len(frame) - length)):
            return None
    if separator == SPACES and frame.iloc[:length, -1].hasnans:
        return None
    if not mark and separator in ";\t" and (numbers.dtypes == "float64").any():
        return None
    columns = []
    for position, (_, series) in enumerate(frame.iloc[:length].items()):
        if position in numbers:
            columns.append(Column(series.to_numpy(np.float64)))
            continue
        if pd.api.types.infer_dtype(series) != "string":
            return None
        text = series.fillna("").str.strip().tolist()
        joined = "\0".join(text)
        footer = position == 0 and is_word(text[-1])
        if footer or "\n" in joined or (position == 0 and re.search(r"(^|\0)[#%/]", joined)):
            return None
        if not mark and "," in joined:
            return None
        columns.append(read_column(text, range(layout.first_line, layout.first_line + length), mark, "."))
    return columns


def _check_aligned(rows: list[Row]) -> None:
    """Spaces cannot mark an empty cell, so a column may end early but not resume."""
    counts = [
        (row.line, sum(not is_word(cell) for cell in row.cells), row.width) for row in rows if row.width
    ]
    for (line, values, width), (_, next_values, next_width) in pairwise(counts):
        if width < next_width and values < next_values:
            raise DataError(
                f"row {line} has {width} cells and the next has {next_width}; write NaN for a missing sample"
            )
