"""The fast way through a text table: pandas parses the samples, and only odd lines and cells get a look."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from sim.data.cells import MISSING, Cell
from sim.data.grid import last_sample, note_idle, read_column
from sim.data.layout import Layout, Row
from sim.data.table import Column

if TYPE_CHECKING:
    import pandas as pd

_MAY_BE_IDLE = re.compile(r'(\n[ \t"]*+(?:[#%/].*|$))', re.MULTILINE)
_AMBIGUOUS = re.compile(rb"\.(?<!:\d\d\.)\d\d\d(?!\d)")  # but not the end of 12:30:00.125


def sift(
    body: str, split: Callable[[str], list[Cell]], layout: Layout, single: bool
) -> tuple[bytes, np.ndarray]:
    """The samples in `body`, where a line break comes before each line, and their line numbers."""
    end = len(body)

    def upward() -> Iterator[Row]:
        nonlocal end
        for line in reversed(range(layout.first_line, layout.first_line + body.count("\n"))):
            start = body.rfind("\n", 0, end)
            yield Row(line, split(body[start + 1 : end]))
            end = start

    lines = np.arange(layout.first_line, last_sample(upward(), layout) + 1)
    kept, idle, line = [], [], layout.first_line
    for i, part in enumerate(_MAY_BE_IDLE.split(body[:end])):
        if i % 2 and Row(line, split(part[1:])).is_idle(single):
            idle.append(line)
        else:
            kept.append(part)
        line += part.count("\n")
    lines = lines[~np.isin(lines, idle)]
    note_idle(idle, int(lines[0]), layout)
    return "".join([*kept, "\n"]).encode()[1:], lines


def _parse(samples: bytes, separator: str, **options: Any) -> "pd.DataFrame":
    import pandas as pd

    # Before 3.1, pandas may miss the last bit unless it is asked not to.
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
        options["float_precision"] = "round_trip"
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        return pd.read_csv(
            io.BytesIO(samples),
            sep=r"\s+" if separator == " " else separator,
            header=None,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            **options,
        )


def read_regular(
    samples: bytes, lines: np.ndarray, separator: str, layout: Layout, mark: str | None
) -> list[Column]:
    """The columns at pandas' speed. A `ValueError` says that the rows need a look one by one."""

    def text(position: int) -> list[str]:
        cells = _parse(samples, separator, usecols=[position], dtype=object, na_filter=False)[position]
        return [cell.strip() for cell in cells.tolist()]

    frame = _parse(samples, separator, decimal=mark or ".", na_values=[*MISSING, "NaN", "NA"])
    last = frame.shape[1] - 1
    if (
        len(frame) != len(lines)  # a quote that spans lines
        or (layout.names and frame.iloc[:, len(layout.names) :].notna().any(axis=None))  # surplus cells
        or (separator == " " and last and frame[last].hasnans and "" in text(last)[:-1])  # cells that slid
        or (separator in ";\t" and not mark and _AMBIGUOUS.search(samples))  # 1.234 may be 1234
    ):
        raise ValueError("irregular rows")
    columns = []
    for position in range(last + 1):
        if frame[position].dtype.kind in "iuf":
            column = Column(frame[position].to_numpy(np.float64))
        else:  # pandas works in chunks, and leaves as text only those with a cell that it cannot read
            column = read_column(frame.pop(position).tolist(), lines, mark, ".")
        if column.fault:
            column.text = np.array(text(position), dtype=object)
        columns.append(column)
    return columns
