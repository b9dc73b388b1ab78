"""What a cell spells: a number, a missing sample, a date or a word."""

import re
from collections import Counter
from collections.abc import Iterable
from math import nan

Cell = str | float  # a workbook stores numbers as numbers

MISSING = {"", "nan", "-nan", "+nan", "na", "n/a", "#n/a", "<na>", "null", "none", "nat", "-", "--", "?"}
SWITCHES = {"true": 1.0, "false": 0.0}
CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d))?([.,]\d+)?")
DATE = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d{1,4}(?![\d.])|\d+:\d\d|\d{8}T\d"  # 2024-01-31, 31.1.24, 12:30, 20240131T12
    r"|(\w+,? )?\d\d?\w{0,2}\.?[- ][a-z]{3,9}[-., ]+\d\d"  # Wed, 31 Jan 2024
    r"|(\w+,? )?[a-z]{3,9}\.? \d\d?\w{0,2},? (\d{4}|\d\d:)",  # January 31, 2024
    re.IGNORECASE,
)
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?")
_AMBIGUOUS = re.compile(r"[-+−]?[1-9]\d?\d?[.,]\d\d\d")
_THOUSANDS = {".": ", '’\xa0\u202f", ",": ". '’\xa0\u202f"}
_NUMBER = {
    mark: re.compile(
        rf"[-+−]?(([1-9]\d?\d?([{groups}]\d\d\d)+|\d+)(\.(?!.)|[{mark}]\d+)?|[{mark}]\d+|\d+\.(?=e))"
        r"([ed][-+−]?\d+)?|[-+]?inf(inity)?",
        re.IGNORECASE | re.ASCII,
    )
    for mark, groups in _THOUSANDS.items()
}
_TO_PYTHON = {mark: str.maketrans(f"{mark}−dD", ".-ee", groups) for mark, groups in _THOUSANDS.items()}


def number(cell: Cell, mark: str) -> float | None:
    """The value of a cell under a decimal mark: NaN if it is missing, None if it is no number."""
    if not isinstance(cell, str):
        return cell
    if mark == "." and _PLAIN.fullmatch(cell):  # the usual cell, by a shorter way
        return float(cell)
    if _NUMBER[mark].fullmatch(cell):
        return float(cell.translate(_TO_PYTHON[mark]))
    return nan if cell.lower() in MISSING else SWITCHES.get(cell.lower())


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.lower() in MISSING


def is_value(cell: Cell) -> bool:
    """Whether the cell is a number, under either decimal mark, or a date."""
    if not isinstance(cell, str):
        return True
    return any(form.fullmatch(cell) for form in _NUMBER.values()) or bool(DATE.match(cell))


def is_word(cell: Cell) -> bool:
    return not is_missing(cell) and not is_value(cell)


def is_ambiguous(cell: Cell) -> bool:
    """Whether the cell is a number under both marks, but not the same one: 1,234 or 1.234."""
    return isinstance(cell, str) and bool(_AMBIGUOUS.fullmatch(cell))


def decimal_mark(cells: Iterable[Cell]) -> str | None:
    """The mark that most cells prove, as 0,5 and 1.25 do; None if no cell proves one."""
    votes: Counter[str] = Counter()
    for cell in cells:
        fits = [mark for mark in ".," if number(cell, mark) is not None]
        if len(fits) == 1:
            votes[fits[0]] += 1
            if votes.total() == 1000:
                break
    return max(votes, key=votes.__getitem__, default=None)
