"""Correlation tests: whether the one-step errors still hold something that a model could have used."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from blocks.native import Matrix, Vector

CONFIDENCE = 0.99


class ResidualTest(NamedTuple):
    """The correlation of the residual at step k with `other` at step k - lag."""

    residual: str
    other: str | None  # an input, or None for the residual itself
    lags: np.ndarray
    correlation: Vector
    band: float  # without a true correlation, all lags stay within it with 99 % probability

    @property
    def passed(self) -> bool:
        return bool((abs(self.correlation) <= self.band).all())


def residual_tests(
    residuals: Matrix, inputs: Matrix, output_names: Sequence[str], input_names: Sequence[str], lags: int
) -> list[ResidualTest]:
    """NaN marks what is left out. A signal that does not vary has no test."""
    tests = []
    for name, residual in zip(output_names, residuals.T, strict=True):
        count = int(np.count_nonzero(~np.isnan(residual)))
        reach = min(lags, count // 4)
        if not reach or (error := _unit(residual)) is None:
            continue
        quantile = NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / (2 * reach))
        own = _correlation(error, error, reach)
        tests.append(ResidualTest(name, None, np.arange(1, reach + 1), own[1:], quantile / count**0.5))
        for other, signal in zip(input_names, inputs.T, strict=True):
            if (drive := _unit(signal)) is not None:
                # Bartlett's formula: two slow signals correlate more by chance.
                variance = max(1 + 2 * float(own[1:] @ _correlation(drive, drive, reach)[1:]), 0.1) / count
                cross = _correlation(error, drive, reach)
                tests.append(ResidualTest(name, other, np.arange(reach + 1), cross, quantile * variance**0.5))
    return tests


def _unit(signal: Vector) -> Vector | None:
    known = ~np.isnan(signal)
    if not known.any() or not 0 < np.ptp(signal[known]) < np.inf:
        return None
    centred = np.where(known, signal - signal[known].mean(), 0.0) / np.ptp(signal[known])
    return centred / np.linalg.norm(centred)


def _correlation(later: Vector, earlier: Vector, reach: int) -> Vector:
    return np.array([later[lag:] @ earlier[: len(later) - lag] for lag in range(reach + 1)])
