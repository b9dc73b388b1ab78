"""The fast way through a text table in which every line is one sample."""

import re
import warnings
from collections import deque
from itertools import islice
from typing import TYPE_CHECKING, TextIO

import numpy as np

from sim.data.cells import MISSING, is_word
from sim.data.grid import read_column
from sim.data.layout import Layout
from sim.data.table import Column, filled_length

if TYPE_CHECKING:
    import pandas as pd


def read_regular(file: TextIO, separator: str, layout: Layout, mark: str | None) -> list[Column] | None:
    """The columns at pandas' speed, or None if the rows need a look one by one."""
    try:
        frame = _parse(file, separator, layout.first_line, mark)
    except ValueError:
        return None
    numbers = frame.select_dtypes("number")
    filled = numbers.notna().any(axis=1).to_numpy()
    length = filled_length(filled)
    file.seek(0)
    tail = deque(file, maxlen=len(frame) - length) if length < len(frame) else ()
    if (
        not (length and filled[:length].all())  # blank lines or comments among the samples
        or any(line.strip(f"{separator} \t\n") for line in tail)  # a footer
        or (layout.names and frame.iloc[:, len(layout.names) :].notna().any(axis=None))  # surplus cells
        or (separator == " " and frame.iloc[:length, -1].hasnans)  # cells that may have slid to the left
        or (separator in ";\t" and not mark and (numbers.dtypes == "float64").any())  # 1.234 may be 1234
    ):
        return None
    columns = []
    lines = range(layout.first_line, layout.first_line + length)
    for position, series in frame.iloc[:length].items():
        if position in numbers:
            columns.append(Column(series.to_numpy(np.float64)))
        elif text := _plain_text(series, position == 0, mark):
            columns.append(read_column(text, lines, mark, "."))
        else:
            return None
    return columns


def _parse(file: TextIO, separator: str, first_line: int, mark: str | None) -> "pd.DataFrame":
    import pandas as pd

    file.seek(0)
    deque(islice(file, first_line - 1), maxlen=0)
    # Before 3.1, pandas may miss the last bit unless it is asked not to.
    exact = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        return pd.read_csv(
            file,
            sep=r"\s+" if separator == " " else separator,
            header=None,
            decimal=mark or ".",
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[*MISSING, "NaN", "NA"],
            **({} if exact else {"float_precision": "round_trip"}),
        )


def _plain_text(series: "pd.Series", leading: bool, mark: str | None) -> list[str] | None:
    """The cells of a column of dates or remarks, unless they bear on the rows or on the decimal mark."""
    from pandas.api.types import infer_dtype

    if infer_dtype(series) != "string":
        return None
    text = [cell.strip() for cell in series.fillna("").tolist()]
    joined = "\n" + "\n".join(text)
    spans_lines = joined.count("\n") > len(text)
    comment_or_footer = leading and (re.search("\n[#%/]", joined) or is_word(text[-1]))
    return None if spans_lines or comment_or_footer or (not mark and "," in joined) else text
