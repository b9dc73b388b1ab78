"""Which column or scalar of a file tells the time, and in which unit."""

import re
from math import isclose

import numpy as np

from blocks.support.errors import DataError
from sim.data.cells import DATE, is_missing
from sim.data.dates import elapsed_seconds
from sim.data.sampling import sample_time
from sim.data.table import Column, Data

_TIME = r"(?:elapsed.?)?time(?:.?stamps?)?|date.?time|tout|elapsed|zeit|temps|tiempo|t|date|datum"
_DAY = ("date", "datum", "day")
_PERIOD = r"ts|dt|sampl(?:e|ing).?(?:time|period|interval)"
_RATE = r"fs|sampl(?:e|ing).?(?:rate|freq|frequency)"
_SECONDS = {
    **dict.fromkeys(["", "s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "µs", "μs", "usec", "micros", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nanoseconds"], 1e-9),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600.0),
    **dict.fromkeys(["d", "day", "days"], 86400.0),
}
_ANYTHING = rf".*?(?=[ _/](?:in )?(?:{'|'.join(filter(None, _SECONDS))})$|\s*[\[(]|$)"  # up to its unit
_HERTZ = {"": 1.0, "hz": 1.0, "khz": 1e3, "mhz": 1e6}


def set_timing(data: Data, time: str | int | None, dayfirst: bool | None) -> None:
    """Give `data` its `dt`, and notes on its sampling. A column that the user named must serve."""
    if time is not None:
        name = data.resolve_one(time)
        try:
            _use_time(data, name, dayfirst)
        except DataError as error:
            raise DataError(f"{data.source}: {name!r} gives no sample time: {error}") from None
    elif names := _time_columns(data):
        try:
            _check_seconds(names[0], data.columns[names[0]])
            _use_time(data, names[0], dayfirst)
        except DataError as error:
            data.notes.append(f"Column {names[0]!r} gives no sample time: {error}.")
        if others := [name for name in names[1:] if _differs(data, name, names[0])]:
            data.notes.append(f"Time is taken from {names[0]!r}; set time to use {others[0]!r}.")
    for name, stated in _stated_periods(data).items():
        if data.dt is None:
            data.dt = stated
        elif not isclose(stated, data.dt, rel_tol=0.01):
            data.notes.append(f"The sample time is taken as {data.dt:g} s, but {name!r} says {stated:g} s.")


def _check_seconds(name: str, column: Column) -> None:
    """Refuse bare numbers that look like a spreadsheet's dates, or like milliseconds since 1970."""
    first = column.values[np.isfinite(column.values)][:1].sum()
    doubtful = name.lower() in _DAY or 3e4 < first < 6e4 or first > 1e11
    if doubtful and not column.fault and _unit(name, column, _TIME) == "":
        raise DataError(
            f"it starts at {first:g} and may not count seconds; name its unit, as in 'time [ms]' or "
            f"'time [d]', or set time to {name!r} to read seconds"
        )


def _use_time(data: Data, name: str, dayfirst: bool | None) -> None:
    column = data.columns[name]
    if _holds_dates(column):
        seconds = elapsed_seconds(_stamps(data, name), dayfirst, data.notes)
        data.columns[name] = Column(seconds)
    elif column.fault:
        raise DataError(column.fault)
    elif (unit := _unit(name, column, _ANYTHING) or "") in _SECONDS:
        seconds = column.values * _SECONDS[unit]
    else:
        raise DataError(f"{unit!r} is no unit of time; name it as in 'time [ms]'")
    data.dt, notes = sample_time(_drop_spacers(data, seconds))
    data.notes += notes


def _stamps(data: Data, name: str) -> np.ndarray:
    """The cells of a time column; clock times are joined to the date column beside them."""
    cells = np.asarray(data.columns[name].text)
    days = [np.asarray(c.text) for n, c in data.columns.items() if _holds_days(n, c)]
    if not days or not all(re.match(r"\d\d?:", str(cell)) or is_missing(cell) for cell in cells):
        return cells
    pairs = zip(days[0], cells, strict=True)
    return np.array(
        ["" if is_missing(t) else f"{str(day).removesuffix(' 00:00:00')} {t}" for day, t in pairs]
    )


def _drop_spacers(data: Data, seconds: np.ndarray) -> np.ndarray:
    """Remove the empty rows for which the time stamps leave no room, and return the stamps left."""
    stamped = np.flatnonzero(np.isfinite(seconds))
    if not 1 < len(stamped) < len(seconds) or any(
        len(c.values) != len(seconds) for c in data.columns.values()
    ):
        return seconds
    step = np.quantile(np.diff(seconds[stamped]), 0.5, method="lower")
    rows = np.arange(len(seconds))
    before = np.searchsorted(stamped, rows, side="right") - 1
    gap = np.append(np.diff(seconds[stamped]), 0)[before]
    keep = ~empty_rows(data) | ((before >= 0) & ((rows - stamped[before] + 0.5) * step < gap))
    for column in data.columns.values():
        column.values = column.values[keep]
        column.text = None if column.text is None else column.text[keep]
    return seconds[keep]


def empty_rows(data: Data) -> np.ndarray:
    """True for each row that has no sample in any column."""
    empty = np.ones(len(data), dtype=bool)
    for column in data.columns.values():
        empty[: len(column.values)] &= np.isnan(column.values)
    for column in data.columns.values():
        if column.text is not None:
            empty[empty] = [is_missing(cell) for cell in column.text[empty]]
    return empty


def _time_columns(data: Data) -> list[str]:
    """The columns that look like time, the likeliest first."""
    found = []
    for name, column in data.columns.items():
        unit = _unit(name, column, _TIME)
        if _holds_dates(column):
            found.append(name)
        elif unit is not None and name not in data.scalars and (unit in _SECONDS or name[-1] in ")]"):
            # A capital T is as often a temperature.
            doubtful = re.match(r"(.*\.)?T(?![a-zA-Z])", name)
            if not doubtful or (unit in _SECONDS and _is_even(column.values)):
                found.append(name)

    def rank(name: str) -> tuple[bool, bool]:
        column = data.columns[name]
        return name.lower() in _DAY or _holds_days(name, column), _unit(name, column, _TIME) is None

    return sorted(found, key=rank)


def _stated_periods(data: Data) -> dict[str, float]:
    """The sample times that scalars or constant columns such as Ts and fs state."""
    periods = {}
    for name in {**data.scalars, **data.columns}:
        column = data.columns.get(name) or Column(np.array([data.scalars[name]]))
        period, rate = _unit(name, column, _PERIOD), _unit(name, column, _RATE)
        if period in _SECONDS or rate in _HERTZ:
            values = np.unique(column.values[np.isfinite(column.values)]).tolist()
            if len(values) == 1 and values[0] > 0:
                value = values[0]
                periods[name] = (
                    value * _SECONDS[period] if period in _SECONDS else 1 / (value * _HERTZ[rate or ""])
                )
    return periods


def _unit(name: str, column: Column, quantity: str) -> str | None:
    """The unit in a name such as "log.Time (ms)" or in the unit row; None if it names another quantity."""
    match = re.fullmatch(rf"(?:\w+\.)*(?:{quantity})(?:[ _/]+(?:in )?(\w+)|\s*[\[(](.*)[\])])?", name, re.I)
    return match and (match[1] or match[2] or column.unit.strip("[]()-")).strip().lower()


def _first_text(column: Column) -> str:
    cells = () if column.text is None else column.text
    return str(next((cell for cell in cells if not is_missing(cell)), ""))


def _holds_dates(column: Column) -> bool:
    return bool(DATE.match(_first_text(column)))


def _holds_days(name: str, column: Column) -> bool:
    """Whether the column holds dates without a clock time, which a workbook stores as midnight."""
    return _holds_dates(column) and (name.lower() in _DAY or ":" not in _first_text(column))


def _is_even(values: np.ndarray) -> bool:
    dt, notes = sample_time(values)
    return dt is not None and not notes


def _differs(data: Data, name: str, chosen: str) -> bool:
    other = data.columns[name]
    same = np.array_equal(other.values, data.columns[chosen].values, equal_nan=True)
    return not same and not _holds_days(name, other)
