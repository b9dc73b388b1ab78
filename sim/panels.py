"""What a picture of signals shows, whether it is drawn by matplotlib or in the terminal."""

from typing import NamedTuple

import numpy as np

from blocks.native import Vector
from sim.result import Result

MAX_PANELS, MAX_CURVES = 8, 8


class Panel(NamedTuple):
    curves: dict[str, Vector]
    unscored: int = 0  # how many samples at the start no score counts


def panels_of(result: Result) -> list[Panel]:
    """The graph's scopes, or else its first signals. A reconstruction is called one."""
    scored = {each.estimate: each for each in result.comparisons}
    unscored = min([result.steps, *(each.start for each in result.comparisons)]) if scored else 0
    scopes = [
        {name: start for name, start in scope.items() if name in result and start < result.steps}
        for scope in result.scopes
    ]
    panels = []
    for scope in [each for each in scopes if each] or [{name: 0} for name in result][:MAX_PANELS]:
        curves: dict[str, Vector] = {}
        for name, start in scope.items():
            horizon = f" ({scored[name].horizon})" if name in scored else ""
            start = max(start, scored[name].start) if name in scored else start
            for label, values in list(result.columns(name).items())[: MAX_CURVES - len(curves)]:
                curves[label + horizon] = np.where(np.arange(len(values)) < start, np.nan, values)
        panels.append(Panel(curves, unscored))
    return panels


def envelope(values: Vector, bins: int) -> tuple[np.ndarray, Vector, Vector]:
    """The first sample, the least and the greatest value of each bin, so that no peak is lost."""
    starts = np.linspace(0, len(values), bins, endpoint=False).astype(int)
    following = values[np.append(starts[1:], -1)]  # so that the bins join up
    low, high = (extreme(extreme.reduceat(values, starts), following) for extreme in (np.fmin, np.fmax))
    return starts, low, high
