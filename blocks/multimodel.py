"""The first paper's Figure 8: how far to trust each model of a library, and one output from them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from blocks.contract import Block, Functions, Site, Widths, numbered
from blocks.native import Vector
from blocks.support import checks
from blocks.support.errors import KernelinkError

MAX_MODELS = 1000
METHODS = ("simple", "reinforced", "bayesian")
SIMPLE, REINFORCED, BAYESIAN = range(3)
MODELS, METHOD, STAY, VARIANCE = range(4)
NOISE_MEMORY = 50  # steps over which an unknown noise level is estimated


@dataclass(frozen=True)
class ValidityCalculator(Block):
    """One validity v_i for each of M models, from the residuals r_i = |y - yhat_i|. They sum to 1.

    simple:     v_i = (1 - r_i / sum(r)) / (M - 1)
    reinforced: v_i prod(1 - v_j, j != i) of the simple ones, renormalised
    bayesian:   the mode probabilities of a Markov chain that keeps its mode with the probability `stay`,
                under Gaussian residuals of the standard deviation `noise` (estimated, if left unset)

    Causal validities use residuals up to the step before. With `causal=False` they see y(k), so whatever
    they select is a reconstruction of y(k), and no prediction.
    """

    models: int = 2
    method: str = "reinforced"
    causal: bool = True
    stay: float = 0.995
    noise: float | None = None
    outputs = ("validity",)

    def __post_init__(self) -> None:
        vars(self).update(models=checks.whole("models", self.models, 2, MAX_MODELS))
        checks.one_of("method", self.method, METHODS)
        checks.flag("causal", self.causal)
        if not 0 < checks.number("stay", self.stay) < 1:
            raise KernelinkError(f"stay is a probability between 0 and 1, both left out, not {self.stay}")
        if self.noise is not None:
            checks.positive("noise", self.noise)

    @property
    def inputs(self) -> tuple[str, ...]:
        return ("y", *numbered("yhat", self.models))

    @property
    def feedthrough(self) -> bool:
        return not self.causal

    def widths(self, site: Site) -> Widths:
        return Widths(
            site.widths[:1] * len(site.widths), (self.models,), 0 if self.causal else self.models + 1
        )

    def constants(self, site: Site) -> Sequence[Any]:
        return [self.models, METHODS.index(self.method), self.stay, (self.noise or 0.0) ** 2]

    def initial_state(self, site: Site) -> Sequence[Any]:
        return [np.full(self.models, 1 / self.models), 0.0, np.zeros(self.models)]  # v, variance, work

    def functions(self, site: Site) -> Functions:
        return Functions(self.output if self.causal else self.same_step_output, self.update)

    @staticmethod
    def output(k: int, u: Vector, x: Vector, p: Vector, y: Vector) -> None:
        for i in range(len(y)):
            y[i] = x[i]

    @staticmethod
    def same_step_output(k: int, u: Vector, x: Vector, p: Vector, y: Vector) -> None:
        for i in range(len(y)):
            y[i] = x[i]
        _assess(k, u, p, y)

    @staticmethod
    def update(k: int, u: Vector, x: Vector, p: Vector, y: Vector) -> None:
        _assess(k, u, p, x)
        models = int(p[MODELS])
        for i in range(models if p[METHOD] == BAYESIAN else 0):
            x[i] = p[STAY] * x[i] + (1 - p[STAY]) * (1 - x[i]) / (models - 1)


def _assess(k: int, u: Vector, p: Vector, state: Vector) -> None:
    """Bring the validities at the start of `state` up to date with the residuals of step k."""
    models = int(p[MODELS])
    width, validity, work = len(u) // (models + 1), state[:models], state[models + 1 :]
    least, total = np.inf, 0.0
    for i in range(models):
        work[i] = 0.0
        for j in range(width):
            work[i] += (u[j] - u[(i + 1) * width + j]) ** 2
        least, total = min(least, work[i]), total + np.sqrt(work[i])

    if p[METHOD] == BAYESIAN:
        state[models] += (least / width - state[models]) / min(k + 1, NOISE_MEMORY)
        variance = p[VARIANCE] if p[VARIANCE] else state[models]
        for i in range(models):
            validity[i] *= np.exp((least - work[i]) / (2 * variance)) if work[i] > least else 1.0
    else:
        for i in range(models):
            validity[i] = work[i] = (1 - np.sqrt(work[i]) / total) / (models - 1) if total else 1 / models
        for i in range(models if p[METHOD] == REINFORCED else 0):
            for j in range(models):
                validity[i] *= 1 - work[j] if j != i else 1.0

    total = 0.0
    for i in range(models):
        total += validity[i]
    for i in range(models):
        validity[i] /= total


@dataclass(frozen=True)
class Combiner(Block):
    models: int = 2
    outputs = ("yhat",)

    def __post_init__(self) -> None:
        vars(self).update(models=checks.whole("models", self.models, 2, MAX_MODELS))

    @property
    def inputs(self) -> tuple[str, ...]:
        return ("validity", *numbered("yhat", self.models))

    def widths(self, site: Site) -> Widths:
        width = max(site.widths[1:])
        return Widths((self.models, *[width] * self.models), (width,))


class Switch(Combiner):
    """yhat = the yhat_i whose validity is the largest; of equals, the first"""

    @staticmethod
    def output(k: int, u: Vector, x: Vector, p: Vector, y: Vector) -> None:
        models, best = int(p[0]), 0
        for i in range(models):
            best = i if u[i] > u[best] else best
        for j in range(len(y)):
            y[j] = u[models + best * len(y) + j]


class Fusion(Combiner):
    """yhat = sum(v_i yhat_i)"""

    @staticmethod
    def output(k: int, u: Vector, x: Vector, p: Vector, y: Vector) -> None:
        models = int(p[0])
        for j in range(len(y)):
            y[j] = 0.0
            for i in range(models):
                y[j] += u[i] * u[models + i * len(y) + j]
