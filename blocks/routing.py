"""Joining signals into vectors, and taking vectors apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from blocks.contract import Block, Site, Widths, numbered
from blocks.native import Vector
from blocks.support import checks

MAX_PORTS = 10_000


@dataclass(frozen=True)
class Routing(Block):
    count: int = 2

    def __post_init__(self) -> None:
        vars(self).update(count=checks.whole("count", self.count, 1, MAX_PORTS))

    def constants(self, site: Site) -> Sequence[Any]:
        return []

    @staticmethod
    def output(k: int, u: Vector, x: Vector, p: Vector, y: Vector) -> None:
        for i in range(len(y)):
            y[i] = u[i]


class Mux(Routing):
    """y = [u1, u2, ...], for `count` inputs of any widths"""

    @property
    def inputs(self) -> tuple[str, ...]:
        return numbered("u", self.count)

    def widths(self, site: Site) -> Widths:
        return Widths(site.widths, (sum(site.widths),))


class Demux(Routing):
    """[y1, y2, ...] = u, for a vector of `count` numbers"""

    @property
    def outputs(self) -> tuple[str, ...]:
        return numbered("y", self.count)

    def widths(self, site: Site) -> Widths:
        return Widths((self.count,), (1,) * self.count)
