"""Linear blocks with memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from blocks.contract import Elementwise, Site
from blocks.native import Vector
from blocks.support import checks


@dataclass(frozen=True)
class UnitDelay(Elementwise):
    """y(k) = u(k-1), and y(0) = initial"""

    initial: ArrayLike = 0.0
    feedthrough = False

    def __post_init__(self) -> None:
        checks.vectors(initial=self.initial)

    def initial_state(self, site: Site) -> Sequence[Any]:
        return [self.initial]

    @staticmethod
    def output(k: int, u: Vector, x: Vector, p: Vector, y: Vector) -> None:
        y[0] = x[0]

    @staticmethod
    def update(k: int, u: Vector, x: Vector, p: Vector, y: Vector) -> None:
        x[0] = u[0]
