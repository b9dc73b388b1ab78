"""A model beside a measured record."""

import math
from typing import NamedTuple

import numpy as np

from blocks.models import NarxModel
from blocks.models.narx.residuals import ResidualTest
from blocks.native import Matrix, Vector
from blocks.support.errors import DataError
from blocks.support.text import spans
from sim.panels import Panel
from sim.scores import Score, scores


class Measurement(NamedTuple):
    u: Matrix
    y: Matrix
    input_names: list[str]
    output_names: list[str]
    first_row: int  # in its file
    dt: float | None


class Validation(NamedTuple):
    scores: list[Score]
    coverage: list[float]  # of the 90 % interval, for each score
    tests: list[ResidualTest]
    warnings: list[str]
    samples: Vector
    panels: list[Panel]  # for each output: the free run, then its error


def validation(model: NarxModel, record: Measurement, init: int | None, horizon: int) -> Validation:
    u, y, _, names, first, dt = record
    init, fitted_dt = init or model.history_, model.learned_.dt
    if len(y) <= max(init, model.history_):
        raise DataError(
            f"the record has {len(y)} samples, and the first {max(init, model.history_)} only start the model"
        )
    if dt and fitted_dt and not math.isclose(dt, fitted_dt, rel_tol=0.01):
        raise DataError(
            f"the model was fitted at a sample time of {fitted_dt:g} s, and this record has {dt:g} s"
        )
    free, ahead = model.forecast(u, y[:init]), model.forecast(u, y, horizon)

    figures, coverage = [], []
    for label, forecast in ("free run", free), ("one-step" if horizon == 1 else f"{horizon}-step", ahead):
        start = max(init, forecast.start)
        figures += [
            s._replace(start=s.start + first, stop=s.stop + first)
            for s in scores(names, label, y, forecast.y, start)
        ]
        coverage += forecast._replace(start=start).coverage(y).tolist()

    warnings = []
    if init < (depth := model.learned_.simulator.depth):
        warnings.append(f"the model looks back {depth} samples, so the plant is taken to start at rest.")
    if missing := np.isnan(u).any(axis=1).sum():
        warnings.append(f"{missing:,} samples lack an input; the last known value stands in.")
    if (lost := ~np.isfinite(free.y).all(axis=1)).any():
        warnings.append(f"the free run diverges at sample {lost.argmax() + first}.")
    if free.outside.any():
        warnings.append(
            f"the model extrapolates at {free.outside.sum():,} samples: {spans(free.outside, first)}."
        )

    panels = []
    for i, name in enumerate(names):
        estimate = np.where(np.isfinite(free.y[:, i]), free.y[:, i], np.nan)
        panels += [
            Panel({name: y[:, i], "free run": estimate}, init),
            Panel({"error": y[:, i] - estimate}, init),
        ]
    samples = np.arange(first, first + len(y), dtype=np.float64)
    return Validation(figures, coverage, model.residual_tests(u, y), warnings, samples, panels)
