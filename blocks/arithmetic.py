"""Blocks without state."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from blocks.contract import Elementwise, Site, numbered
from blocks.native import Vector
from blocks.support import checks
from blocks.support.errors import KernelinkError


@dataclass(frozen=True)
class Gain(Elementwise):
    """y = k u"""

    k: ArrayLike = 1.0

    def __post_init__(self) -> None:
        checks.vectors(k=self.k)

    @staticmethod
    def output(k: int, u: Vector, x: Vector, p: Vector, y: Vector) -> None:
        y[0] = p[0] * u[0]


@dataclass(frozen=True)
class Sum(Elementwise):
    """y = ±u1 ±u2 ..., with one input for each of the signs"""

    signs: str = "++"

    def __post_init__(self) -> None:
        if not isinstance(self.signs, str) or not self.signs or set(self.signs) - set("+-"):
            raise KernelinkError(f"signs must be a string of + and -, such as '+-', not {self.signs!r}")

    @property
    def inputs(self) -> tuple[str, ...]:
        return numbered("u", len(self.signs))

    def constants(self, site: Site) -> Sequence[Any]:
        return [1.0 if sign == "+" else -1.0 for sign in self.signs]

    @staticmethod
    def output(k: int, u: Vector, x: Vector, p: Vector, y: Vector) -> None:
        total = p[0] * u[0]
        for i in range(1, len(u)):
            total += p[i] * u[i]
        y[0] = total


@dataclass(frozen=True)
class Saturation(Elementwise):
    """y = min(max(u, low), high). Either limit may be infinite."""

    low: ArrayLike = -0.5
    high: ArrayLike = 0.5

    def __post_init__(self) -> None:
        checks.interval(self.low, self.high, infinite=True)

    @staticmethod
    def output(k: int, u: Vector, x: Vector, p: Vector, y: Vector) -> None:
        y[0] = min(max(u[0], p[0]), p[1])
