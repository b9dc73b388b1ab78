"""A dynamic model learned from a record of inputs and outputs."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from blocks.kernels import Gaussian, Kernel, Linear
from blocks.models.archive import read_archive, write_archive
from blocks.models.dynamics import Dynamics, Member
from blocks.models.estimator import Estimator
from blocks.models.expansion import Expansion
from blocks.models.lssvm import LSSVM
from blocks.models.regressors import Lag, lag_table, lags_from, regressor_rows
from blocks.native import Matrix
from blocks.support import checks
from blocks.support.errors import DataError
from blocks.support.files import PathLike


class NarxModel(Estimator):
    """y(k) = f(u(k-1), ..., y(k-1), ...), where f is an LS-SVM on signals scaled to unit variance."""

    def __init__(
        self,
        input_lags: int | Sequence[int] = 3,
        output_lags: int | Sequence[int] = 3,
        kernel: Kernel | None = None,
        C: float = 1000.0,
    ) -> None:
        self.input_lags = input_lags
        self.output_lags = output_lags
        self.kernel = kernel
        self.C = C

    def fit(
        self, u: ArrayLike, y: ArrayLike, *, names: Sequence[str] | None = None, dt: float | None = None
    ) -> Self:
        inputs, outputs = checks.samples("u", u), checks.samples("y", y)
        if len(inputs) != len(outputs):
            raise DataError(f"u has {len(inputs)} samples and y has {len(outputs)}")
        record = np.hstack([inputs, outputs])
        offset, scale = record.mean(axis=0), np.where(np.ptp(record, axis=0), record.std(axis=0), 1.0)
        record = (record - offset) / scale
        width = inputs.shape[1]
        lags = lag_table(
            width,
            lags_from("input_lags", self.input_lags, 0),
            outputs.shape[1],
            lags_from("output_lags", self.output_lags, 1),
        )
        steps = np.arange(max(lag.steps for lag in lags), len(record))
        if len(steps) <= len(lags):
            raise DataError(f"{len(record)} samples are too few for {len(lags)} regressors")
        kernel = self.kernel or 0.7 * Linear() + 0.3 * Gaussian(len(lags) ** 0.5)
        svm = LSSVM(kernel, self.C).fit(regressor_rows(record, lags, steps), record[steps, width:])
        self.dynamics_ = Dynamics(width, offset, scale, [Member(lags, [svm.expansion_])])
        self.names_ = list(names or [f"c{i}" for i in range(record.shape[1])])
        self.dt_ = dt
        return self

    def predict(self, u: ArrayLike, y: ArrayLike, horizon: int = 1) -> Any:
        inputs, outputs = self._signals(u, y)
        if len(inputs) != len(outputs):
            raise DataError(f"u has {len(inputs)} samples and y has {len(outputs)}")
        horizon = checks.whole("horizon", horizon, 1)
        return self.dynamics_.forecast(inputs, outputs, self.dynamics_.depth, horizon).reshape(np.shape(y))

    def simulate(self, u: ArrayLike, y_init: ArrayLike) -> Any:
        inputs, first = self._signals(u, np.atleast_1d(y_init))
        out = self.dynamics_.forecast(inputs, first, len(first))
        return out if np.ndim(y_init) == 2 else out[:, 0]

    def save(self, path: PathLike) -> None:
        self.require_fitted()
        dynamics = self.dynamics_
        members = [
            {
                "lags": lags,
                "parts": [{each.name: getattr(part, each.name) for each in fields(part)} for part in parts],
            }
            for lags, parts in dynamics.members
        ]
        content = {
            "inputs": dynamics.inputs,
            "offset": dynamics.offset,
            "scale": dynamics.scale,
            "members": members,
        }
        write_archive(
            path, {"settings": self.get_params(False), "names": self.names_, "dt": self.dt_, **content}
        )

    def _signals(self, u: ArrayLike, y: ArrayLike) -> tuple[Matrix, Matrix]:
        self.require_fitted()
        inputs, outputs = checks.samples("u", u), checks.samples("y", y)
        for name, signal, width in (
            ("u", inputs, self.dynamics_.inputs),
            ("y", outputs, self.dynamics_.outputs),
        ):
            if signal.shape[1] != width:
                raise DataError(f"{name} has {signal.shape[1]} channels, but the model was fitted on {width}")
        return inputs, outputs


def load(path: PathLike) -> NarxModel:
    def build(content: dict[str, Any]) -> NarxModel:
        model = NarxModel(**content["settings"])
        members = [
            Member([Lag(*lag) for lag in each["lags"]], [Expansion(**part) for part in each["parts"]])
            for each in content["members"]
        ]
        model.dynamics_ = Dynamics(content["inputs"], content["offset"], content["scale"], members)
        model.names_, model.dt_ = content["names"], content["dt"]
        return model

    return read_archive(path, build)
