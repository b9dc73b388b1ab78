"""Where a table begins, and what its columns are called."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from blocks.support.errors import DataError
from sim.data.cells import Cell, is_missing, is_value, is_word

HEAD = 400  # rows that are enough to show a table's layout
COMMENT = re.compile(r"(?!#N/A|#[A-Z/0]+[!?]|###+$)(#+|%+|//)\s*")  # but no spreadsheet's error value
_UNIT = re.compile(
    r"[\[(].*[\])]|.*[/°%\ufffd].*|[nuµμmckM]?(s|m|g|V|A|W|N|Nm|Pa|Hz|l|L|bar|rad)"
    r"|(?i:sec|secs|seconds?|min|h|rpm|psi|ppm|deg ?[CF]?|volts?|units?)|[CK1-]"
)


class Row(NamedTuple):
    line: int
    cells: list[Cell]

    @property
    def width(self) -> int:
        """The number of cells, not counting empty ones at the end."""
        width = len(self.cells)
        while width and self.cells[width - 1] == "":
            width -= 1
        return width

    @property
    def is_comment(self) -> bool:
        return bool(self.cells and COMMENT.match(str(self.cells[0])))


@dataclass
class Layout:
    first_line: int  # of the samples
    numeric: list[int]  # the columns that hold numbers or dates
    names: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def typical(rows: list[Row]) -> list[Row]:
    """Rows that are samples beyond doubt: the later half of those with a value, below any title."""
    valued = [row for row in rows if not row.is_comment and any(map(is_value, row.cells))]
    return valued[len(valued) // 2 :]


def find_layout(head: list[Row], spaced: bool = False) -> Layout:
    """Tell titles, header and units from samples. `spaced` says that spaces separate the cells."""
    body = typical(head)
    if not body:
        raise DataError("it holds no numbers")
    counts = Counter(i for row in body for i, cell in enumerate(row.cells) if is_value(cell))
    numeric = sorted(i for i, count in counts.items() if 2 * count > max(counts.values()))

    def tally(row: Row) -> tuple[int, int]:
        cells = [row.cells[i] for i in numeric if i < len(row.cells)]
        return sum(map(is_value, cells)), sum(map(is_word, cells))

    rows = [row for row in head if row.width and not row.is_comment]
    full = max(rows, key=lambda row: tally(row)[0])
    above = [row for row in rows if row.line < full.line]
    labels = [row for row in above if not tally(row)[0] and any(map(is_word, row.cells))]
    labels = [row for row in labels if tally(row)[1] or len(row.cells) < len(full.cells)]
    first = next(row for row in rows if not labels or row.line > labels[-1].line)
    layout = Layout(first.line, numeric)

    def fits(names: list[str]) -> bool:
        if spaced:
            return len(names) in (first.width, full.width, body[-1].width) or len(names) == widest
        return len(names) > numeric[-1] and 2 * sum(map(bool, names)) >= len(numeric) + (len(numeric) > 2)

    widest = max(row.width for row in rows if row.line >= first.line)
    headers = [row for row in labels if fits(_names(row, spaced)) and not _is_ruler(row)]
    if len(headers) > 1 and _is_units(headers[-1]):
        headers.pop()
    if not headers and first.line < full.line and is_word(first.cells[0]) and first.width >= full.width:
        headers = [first]
        layout.notes.append(f"Row {first.line} is taken as the header, though it holds numbers.")
    if headers:
        layout.names, layout.first_line = _names(headers[-1], spaced), headers[-1].line + 1
        for row in (row for row in above if row.line >= layout.first_line):
            if not _is_ruler(row) and (layout.units or not _is_units(row)):
                break
            layout.first_line = row.line + 1
            layout.units = layout.units or ([] if _is_ruler(row) else list(map(str, row.cells)))
    elif remarks := [row for row in head if row.is_comment and row.line < first.line]:
        names = _names(remarks[-1], spaced)  # where numpy.savetxt puts its header
        if fits(names) and len(names) <= len(full.cells) and not any(map(is_value, names)):
            layout.names = names
    if labels and not layout.names and labels[-1].width > 1:
        mismatch = f"{labels[-1].line} has {labels[-1].width} cells above {full.width} columns"
        if not spaced and sum(cell != "" for cell in labels[-1].cells) < full.width:
            raise DataError(
                f"row {mismatch}; name every column, and if commas mark decimals, separate with semicolons"
            )
        layout.notes.append(f"Row {mismatch}, so it is taken as a title and the columns are numbered.")
    return layout


def _names(row: Row, spaced: bool) -> list[str]:
    names = [f"{cell:g}" if isinstance(cell, float) else " ".join(cell.split()) for cell in row.cells]
    if row.is_comment:
        names[0] = COMMENT.sub("", names[0], count=1)
    if not spaced:
        return names
    joined: list[str] = []
    for name in filter(None, names):
        if joined and name[0] in "([" and joined[-1][0] not in "([":  # "Time (s)" is one name
            joined[-1] += f" {name}"
        else:
            joined.append(name)
    return joined


def _is_ruler(row: Row) -> bool:
    return bool(re.fullmatch(r"[-=_+]*[-=_]{3}[-=_+]*", "".join(map(str, row.cells)))) and not any(
        cell and is_missing(cell) for cell in row.cells
    )


def _is_units(row: Row) -> bool:
    cells = [str(cell) for cell in row.cells if cell != ""]
    units = [cell for cell in cells if _UNIT.fullmatch(cell)]
    return 2 * len(units) >= len(cells) and any(map(is_word, units))
