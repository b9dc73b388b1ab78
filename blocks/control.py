"""Controllers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from blocks.contract import Elementwise, Site
from blocks.native import Vector
from blocks.support import checks
from blocks.support.errors import KernelinkError


@dataclass(frozen=True)
class PID(Elementwise):
    """y = [kp + ki dt / (z - 1) + kd n / (1 + n dt / (z - 1))] u: parallel form, forward Euler

    The derivative's filter is stable for n dt < 2. Left unset, n is 100, or 1/dt (a plain backward
    difference) where that is less.
    """

    kp: ArrayLike = 1.0
    ki: ArrayLike = 0.0
    kd: ArrayLike = 0.0
    n: float | None = None

    def __post_init__(self) -> None:
        checks.vectors(kp=self.kp, ki=self.ki, kd=self.kd)
        if self.n is not None:
            checks.positive("n", self.n)

    @property
    def feedthrough(self) -> bool:
        return bool(np.any(self.kp) or np.any(self.kd))

    def constants(self, site: Site) -> Sequence[Any]:
        n = min(100.0, 1 / site.dt) if self.n is None else self.n
        if np.any(self.kd) and n * site.dt >= 2:
            raise KernelinkError(
                f"n = {n:g} makes the derivative unstable at dt = {site.dt:g}: keep n dt below 2"
            )
        return [self.kp, np.multiply(self.ki, site.dt), np.multiply(self.kd, n), n * site.dt]

    def initial_state(self, site: Site) -> Sequence[Any]:
        return [0.0, 0.0]  # the integral, and the filtered kd n u

    @staticmethod
    def output(k: int, u: Vector, x: Vector, p: Vector, y: Vector) -> None:
        y[0] = p[0] * u[0] + x[0] + (p[2] * u[0] - x[1]) if p[0] or p[2] else x[0]

    @staticmethod
    def update(k: int, u: Vector, x: Vector, p: Vector, y: Vector) -> None:
        x[0] += p[1] * u[0]
        x[1] += p[3] * (p[2] * u[0] - x[1])
