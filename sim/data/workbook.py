"""Excel workbooks."""

import warnings
from datetime import timedelta
from pathlib import Path

from blocks.support.errors import DataError, choices
from sim.data.cells import Cell, is_value
from sim.data.grid import sample_rows, tabulate
from sim.data.layout import HEAD, Row, find_layout, typical
from sim.data.table import Data


def read_workbook(path: Path, sheet: str | None, decimal: str | None) -> Data:
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise DataError('workbooks need openpyxl; run pip install ".[xlsx]" in the Kernelink clone') from None

    # openpyxl warns of the styles and extensions that it skips.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore", category=UserWarning):
        pages = load_workbook(file, read_only=True, data_only=True).worksheets
        named = [page for page in pages if page.title.casefold() == str(sheet).strip().casefold()]
        if sheet is not None and not named:
            raise DataError(f"it has no sheet {sheet!r}; {choices(sheet, (page.title for page in pages))}")
        tables = {}
        for page in pages if sheet is None else named:
            page.reset_dimensions()  # some writers state too small a range
            rows = [Row(i, [_cell(v) for v in values] or [""]) for i, values in enumerate(page.values, 1)]
            if typical(rows[:HEAD]):
                tables[page.title] = rows
    # A cover sheet has a date or a number too, but no two rows of samples.
    tables = {title: rows for title, rows in tables.items() if _has_samples(rows)} or tables
    if len(tables) > 1:
        raise DataError(f"several sheets hold numbers; set sheet to one of {', '.join(map(repr, tables))}")
    rows = next(iter(tables.values()), [])
    layout = find_layout(rows[:HEAD])
    return tabulate(str(path), sample_rows(rows, layout), layout, decimal, usual=None)


def _has_samples(rows: list[Row]) -> bool:
    return sum(any(map(is_value, row.cells)) for row in rows[:HEAD]) > 2


def _cell(value: object) -> Cell:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, int | float):
        return float(value)
    return "" if value is None else str(value).strip()
