"""How close an estimate is.

Each measure takes `(N,)` arrays and gives a number, or `(N, channels)` and gives one number a channel.
Samples whose measurement is missing (NaN) are left out.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from blocks.native import Vector
from blocks.support import checks
from blocks.support.errors import DataError


def rmse(y: ArrayLike, yhat: ArrayLike) -> Any:
    """sqrt(mean((yhat - y)^2))

    >>> rmse([0, 0], [3, -3])
    3.0
    """
    return _by_channel(lambda measured, error: _rms(error), y, yhat)


def fit_percent(y: ArrayLike, yhat: ArrayLike) -> Any:
    """FIT = 100 (1 - |yhat - y| / |y - mean(y)|). It is undefined, and NaN, where y is constant.

    >>> fit_percent([0, 2], [0.5, 1.5])
    50.0
    """

    def fit(measured: Vector, error: Vector) -> float:
        return 100 * (1 - _rms(error) / _rms(measured - measured.mean())) if np.ptp(measured) else np.nan

    return _by_channel(fit, y, yhat)


def _rms(values: Vector) -> float:
    peak = float(np.abs(values).max())  # dividing by it keeps the squares in range
    return peak * float(np.sqrt(np.mean((values / peak) ** 2))) if 0 < peak < np.inf else peak


def _by_channel(measure: Callable[[Vector, Vector], float], y: ArrayLike, yhat: ArrayLike) -> Any:
    measured, estimate = checks.samples("y", y, missing=True), np.asarray(yhat, dtype=np.float64)
    if estimate.shape != measured.shape and (*estimate.shape, 1) != measured.shape:
        raise DataError(f"y has the shape {np.shape(y)} and its estimate {estimate.shape}")
    values = []
    for column, error in zip(measured.T, (estimate.reshape(measured.shape) - measured).T, strict=True):
        known = ~np.isnan(column)
        values.append(measure(column[known], error[known]) if known.any() else np.nan)
    return values[0] if np.ndim(y) == 1 else np.array(values)
