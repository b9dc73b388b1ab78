"""Text tables: the separator, and the rows that it gives."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from io import BytesIO
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import TextIO

from blocks.support.errors import DataError
from sim.data.cells import Cell, decimal_mark, is_ambiguous, is_value, is_word
from sim.data.grid import assemble, sample_rows, tabulate
from sim.data.layout import COMMENT, HEAD, Layout, Row, find_layout, typical
from sim.data.regular import read_regular, sift
from sim.data.table import Data

SPACES = " "
_SEPARATORS = ("\t", ";", "|", ",", SPACES)  # the likeliest first: a comma may also mark decimals
_STUCK = re.compile(r"[-+\d.eE]*[,;| \t][-+\d.eE,;| \t]*")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+(,\d+([eE].\d+)?)?")


def read_text(path: Path, decimal: str | None) -> Data:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = list(islice(file, HEAD))
        if any("\0" in line for line in lines):
            raise DataError("it is binary or UTF-16; save it as CSV in UTF-8, or as .xlsx, .mat or .npz")
        separator = _separator(lines, decimal)
        head = list(_split(lines, separator))
        layout = find_layout(head, spaced=separator == SPACES)
        with suppress(ValueError, DataError):  # the rows then get a look one by one, which names any flaw
            return _read_fast(file, separator, deepcopy(layout), head, decimal)
        file.seek(0)
        rows = sample_rows(_split(file, separator, whole=True), layout)
    if separator == SPACES:
        _check_aligned(rows)
    if separator == "\t" and not decimal:
        cells = [cell for row in rows for cell in row.cells]
        if not decimal_mark(cells) and (cell := next(filter(is_ambiguous, cells), None)) and "." in str(cell):
            layout.notes.append(f"The point in {cell} is read as a decimal mark; if not, set decimal to ','.")
    return tabulate(str(path), rows, layout, decimal, usual=None if separator == ";" else ".")


def _read_fast(file: TextIO, separator: str, layout: Layout, head: list[Row], decimal: str | None) -> Data:
    @lru_cache  # blank lines may come by the million
    def split(line: str) -> list[Cell]:
        return list(_split([line + "\n"], separator, whole=True))[0].cells

    layout.first_line = min(row.line for row in head if row.line >= layout.first_line)  # a header may wrap
    head = sample_rows(head, deepcopy(layout))
    mark = decimal or decimal_mark(chain.from_iterable(row.cells for row in head))
    file.seek(0)
    deque(islice(file, layout.first_line - 1), maxlen=0)
    samples, lines = sift("\n" + file.read(), split, layout, single=all(len(row.cells) <= 1 for row in head))
    columns = read_regular(samples, lines, separator, layout, mark)
    other = "." if mark == "," else ","
    if not decimal and any(other in "".join(c.text) for c in columns if c.text is not None):
        rows = _split(map(bytes.decode, BytesIO(samples)), separator)
        if decimal_mark(chain.from_iterable(row.cells for row in rows)) != mark:
            raise ValueError("later rows prove another decimal mark")
    return assemble(file.name, columns, layout)


def _split(lines: Iterable[str], separator: str, whole: bool = False) -> Iterator[Row]:
    """Rows with their line numbers. In a `whole` file, every quote must be closed."""
    # A quote in a comment opens nothing.
    lines = (line.replace('"', "") if COMMENT.match(line.lstrip()) else line for line in lines)
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    lines = (line if line.strip(" \n") else "\n" for line in lines)
    reader = csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield Row(line, [cell.strip() for cell in cells])
            start, line = line, reader.line_num + 1
    except csv.Error:
        raise DataError(f"row {line} opens a quote that is never closed, or is no row of a table") from None
    if whole and cells:  # the blank line added above went into a quote
        raise DataError(f"row {start} opens a quote that is never closed")


def _separator(lines: list[str], decimal: str | None) -> str:
    separator = min(_SEPARATORS, key=lambda candidate: _misfit(lines, candidate))
    if separator == "," and decimal != ".":
        rows = [row for row in _split(lines, ",") if row.width and not row.is_comment]
        samples = [",".join(map(str, row.cells)) for row in rows if is_value(row.cells[0])]
        named = any(row.width > 1 and not is_value(row.cells[0]) for row in rows)
        if samples and not named and all(map(_DECIMAL_COMMA.fullmatch, samples)):
            if not decimal:
                raise DataError(f"{samples[-1]!r} may be one number or two; set decimal to ',' or '.'")
            return SPACES
    return separator


def _misfit(lines: list[str], separator: str) -> tuple[bool, float]:
    """Whether the separator is ruled out, and the share of rows in which it leaves numbers stuck together."""
    body = typical(list(_split(lines, separator)))
    widths = [len(row.cells) for row in body]
    if not body or (separator != SPACES and 2 * sum(width > 1 for width in widths) < len(body)):
        return True, 1.0
    # Runs of tabs that only line the columns up vary in length, while the number of cells does not.
    filled = {sum(cell != "" for cell in row.cells) for row in body}
    padded = separator == "\t" and len(set(widths)) > 1 and len(filled) == 1
    stuck = sum(any(_STUCK.fullmatch(str(cell)) and is_word(cell) for cell in row.cells) for row in body)
    forgiven = len(body) > 2  # one damaged cell proves nothing
    return padded, max(0, stuck - forgiven) / len(body)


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
