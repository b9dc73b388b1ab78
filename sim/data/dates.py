"""Dates and clock times as seconds."""

import warnings
from typing import TYPE_CHECKING

import numpy as np

from blocks.support.errors import DataError
from sim.data.cells import CLOCK, DATE, MISSING

if TYPE_CHECKING:
    import pandas as pd

_DAY = 86400.0
_YEAR_LAST = r"^(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d),?(.*)"


def elapsed_seconds(cells: np.ndarray, dayfirst: bool | None, notes: list[str]) -> np.ndarray:
    """Seconds since the first stamp, NaN where a cell is missing."""
    import pandas as pd

    text = pd.Series(cells, dtype=str)
    text = text[~text.str.lower().isin(MISSING)]
    seconds = _from_clock(text, notes) if CLOCK.fullmatch(text.iloc[0]) else _from_calendar(text, dayfirst)
    if seconds.hasnans:
        wrong = seconds.isna().idxmax()
        raise DataError(f"{text[wrong]!r} (sample {wrong}) is no date or time")
    return seconds.reindex(range(len(cells))).to_numpy(np.float64)


def _from_clock(text: "pd.Series", notes: list[str]) -> "pd.Series":
    parts = text.str.replace(",", ".").str.extract(f"^{CLOCK.pattern}$").astype(float)
    whole, period = 3600 * parts[0] + 60 * parts[1] + parts[2].fillna(0), _DAY
    if parts[2].isna().all():
        if parts[3].notna().any():  # 12:30.5 is minutes and seconds
            whole, period = whole / 60, 3600.0
        else:
            notes.append(f"Times such as {text.iloc[0]} are read as hours and minutes.")
    whole += period * (whole.diff() < -period / 2).cumsum()  # past midnight
    seconds = whole + parts[3].fillna(0)
    return (seconds - seconds.iloc[0]).round(9)


def _from_calendar(text: "pd.Series", dayfirst: bool | None) -> "pd.Series":
    if not text.iloc[:1].str.match(_YEAR_LAST).all():
        return _from_stamps(text)
    parts = text.str.extract(_YEAR_LAST)
    if dayfirst is None and parts[1].iloc[0] == ".":
        dayfirst = True  # no country writes month.day.year
    year = parts[3].where(parts[3].str.len() == 4, "20" + parts[3])
    readings = []
    for day, month in {True: [(0, 2)], False: [(2, 0)], None: [(0, 2), (2, 0)]}[dayfirst]:
        stamps = year + "-" + parts[month] + "-" + parts[day] + parts[4]
        readings.append(_from_stamps(stamps.where(parts[month].astype(float) <= 12, "")))
    best, *others = sorted(readings, key=lambda seconds: seconds.isna().sum())
    if others and not others[0].hasnans and not best.equals(others[0]):
        raise DataError(f"{text.iloc[0]!r} may begin with the day or with the month; set dayfirst")
    return best


def _from_stamps(text: "pd.Series") -> "pd.Series":
    import pandas as pd

    stamps = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    if stamps.hasnans:  # month names, AM and PM: slower, and ready to take any word for a date
        spelled = text.where(text.map(DATE.match).notna()).str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
        with warnings.catch_warnings(action="ignore"):
            stamps = pd.to_datetime(spelled, format="mixed", utc=True, errors="coerce")
    return (stamps - stamps.iloc[0]).dt.total_seconds()
