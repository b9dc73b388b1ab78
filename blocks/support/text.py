"""Figures as text."""

import math
from collections.abc import Iterable, Sequence

import numpy as np


def table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """The first columns are text, set left; the rest are figures, set right."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligned = (
        "  ".join(
            cell.ljust(widths[i]) if i < text_columns else cell.rjust(widths[i])
            for i, cell in enumerate(line)
        )
        for line in lines
    )
    return "\n".join(line.rstrip() for line in aligned)


def percent(fit: float) -> str:
    return "undefined" if math.isnan(fit) else f"{fit:.2f}" if fit > -1e4 else f"{fit:.2g}"


def spans(flags: np.ndarray, first: int = 0, most: int = 5) -> str:
    """Where the flags are set, as `3:7, 20:21`."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2) + first
    return ", ".join(f"{a}:{b}" for a, b in edges[:most]) + (", ..." if len(edges) > most else "")
