"""The search among refined networks: try many small ones, vary the best, and let those grow."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from blocks.models.narx.budget import Budget
from blocks.models.narx.candidates import Candidate
from blocks.models.narx.dynamics import Member
from blocks.models.narx.folds import Folds
from blocks.models.narx.network import FAMILIES, SEES, Network, Recipe
from blocks.models.narx.record import WHOLE
from blocks.models.narx.refine import nominal_seconds, refine
from blocks.models.regressors import Lag

OPTIONS: dict[str, Any] = {
    "family": FAMILIES,
    "units": (2, 3, 5, 8, 12),
    "prior": (0.01, 0.1, 1.0, 5.0, 25.0),
    "gain": (0.5, 1.0, 2.0),
    "sees": SEES,
    "whitening": (0.0, 0.25, 0.5, 1.0),
}
BATCH = 4  # trials at a time. It is not the number of cores, which must not change the result.
EXPLORING = 0.6  # share of the budget
USUAL_SIZE = 50  # parameters
PATIENCE = 24  # trials without a gain
GAIN = 0.99  # the ratio of two errors that counts as one
ITERATIONS, FIRST_ROWS, FINISHING_ROWS, MAX_JACOBIAN = 15, 8000, 40_000, 40_000_000


class Trial(NamedTuple):
    candidate: Candidate
    networks: list[Network]  # one for each fold
    horizon: int
    rows: int


Job = Callable[[np.random.Generator, Callable[[float], None]], list[Trial]]


class Search:
    def __init__(
        self,
        folds: Folds,
        menu: Sequence[tuple[Lag, ...]],
        integrating: tuple[int, ...],
        drifting: bool,
        budget: Budget,
        seed: int,
    ) -> None:
        self.folds, self.menu, self.integrating, self.budget = folds, menu, integrating, budget
        self.generator = np.random.default_rng(seed)
        self.drifting = drifting
        self.trials: list[Trial] = []
        self.predictors: list[Trial] = []  # fitted for one step, whether or not they went on to more
        length = min(len(folds.fitting[0]), 4 * folds.run_length)
        self.horizons = [1, *(h for h in (12, 72, 432, 2592) if 3 * h < length), WHOLE]

    def run(self) -> list[Candidate]:
        broad = self.drifting  # its committee needs many good candidates, and not a few better ones
        opening, stale = self._opening(), 0
        while not self.trials or (
            self.budget.share < (0.85 if broad else EXPLORING) and (broad or stale < PATIENCE)
        ):
            before = self._ranked()[0].candidate.error if self.trials else np.inf
            planned = [next(opening, None) for _ in range(BATCH)]
            self.trials += self._run(
                [partial(self._fresh, recipe or self._variation()) for recipe in planned]
            )
            stale = 0 if all(planned) or self._ranked()[0].candidate.error < GAIN * before else stale + BATCH

        growing = (
            [] if broad else [trial for trial in self._ranked() if trial.networks[0].recipe.units][:BATCH]
        )
        while growing and self.budget.share < 0.95:
            seconds = (1 - self.budget.share) * self.budget.seconds / len(growing)
            grown = self._run([partial(self._grow, trial, seconds) for trial in growing])
            better = [
                (old, new)
                for old, new in zip(growing, grown, strict=True)
                if new.candidate.error < GAIN * old.candidate.error
            ]
            self.trials = [trial for trial in self.trials if not any(trial is old for old, _ in better)]
            self.trials += [new for _, new in better]
            growing = [
                new for _, new in better if new.candidate.error < 2 * self._ranked()[0].candidate.error
            ]
        runners = [trial for trial in self._ranked() if trial.horizon > 1]
        steppers = _unlike(sorted(self.predictors, key=lambda trial: trial.candidate.step_error), 1)
        return [trial.candidate for trial in runners + steppers]

    def _ranked(self) -> list[Trial]:
        return _unlike(
            sorted(self.trials, key=lambda trial: trial.candidate.error), 1 if self.drifting else 2
        )

    def _run(self, jobs: Sequence[Job]) -> list[Trial]:
        """Each job's best trial."""
        streams = self.generator.spawn(len(jobs))
        results = self.budget.run([partial(job, stream) for job, stream in zip(jobs, streams, strict=True)])
        self.predictors += [trial for trials in results for trial in trials if trial.horizon == 1]
        return [min(trials, key=lambda trial: trial.candidate.error) for trials in results]

    def _opening(self) -> Iterator[Recipe]:
        """Each kind of model once, before any is preferred."""
        for family in FAMILIES:
            yield Recipe(self.menu[0], family, 5, prior=0.1)
        yield Recipe(self.menu[0])
        for i, lags in enumerate([*self.menu[1:12], *self.menu[2:3]]):
            family, prior = ("gaussian", "gaussian", "sigmoid")[i % 3], (1.0, 5.0)[i % 2]
            yield Recipe(lags, family, 5, prior, integrating=self.integrating * (i % 4 > 0))
        for lags, sees in product(self.menu[2:4], SEES[1:]):
            yield Recipe(lags, "sigmoid", 3, 0.3, whitening=0.25, sees=sees, integrating=self.integrating)

    def _variation(self) -> Recipe:
        """One of the best recipes, with two of its choices made anew."""
        ranked, pick = [trial for trial in self._ranked() if trial.networks[0].recipe.units], self.generator
        recipe = ranked[min(pick.geometric(0.2), len(ranked)) - 1].networks[0].recipe
        options: dict[str, Any] = {**OPTIONS, "lags": self.menu}
        if self.integrating:
            options["integrating"] = (), self.integrating
        names = pick.choice([*options, "lags"], 2, replace=False).tolist()
        return recipe._replace(**{name: options[name][pick.integers(len(options[name]))] for name in names})

    def _fresh(
        self, recipe: Recipe, generator: np.random.Generator, spend: Callable[[float], None]
    ) -> list[Trial]:
        """From the linear model, through ever longer horizons."""
        records = [
            record.sample(FIRST_ROWS // record.y.shape[1], self.folds.pieces) for record in self.folds.fitting
        ]
        networks = [Network.linear_fit(recipe, record) for record in records]
        if recipe.units:
            networks = [
                each.grown(recipe.units, record, generator)
                for each, record in zip(networks, records, strict=True)
            ]
        trials = []
        for horizon in self.horizons:
            networks = [
                refine(each, record, horizon, ITERATIONS, spend)
                for each, record in zip(networks, records, strict=True)
            ]
            trials.append(self._trial(networks, horizon, len(records[0])))
            best = min(trials, key=lambda trial: trial.candidate.error)
            if trials[-1].candidate.error > 10 * best.candidate.error:  # short runs can hide an unstable mode
                networks = best.networks
        return trials

    def _grow(
        self, trial: Trial, seconds: float, generator: np.random.Generator, spend: Callable[[float], None]
    ) -> list[Trial]:
        """More rows and more iterations, and then more units."""
        networks, trials, fitting = trial.networks, [], self.folds.fitting
        outputs = fitting[0].y.shape[1]
        for units in 0, -(-networks[0].recipe.units // 2):
            if units:
                networks = [
                    each.grown(units, record.sample(FIRST_ROWS), generator)
                    for each, record in zip(networks, fitting, strict=True)
                ]
            size = len(networks[0].theta)
            rows = min(2 * trial.rows, MAX_JACOBIAN // (size * outputs), len(fitting[0]))
            share = (0.75 if units else 0.25) * seconds / len(fitting)
            iterations = min(
                int(share / nominal_seconds(rows * outputs, size)), (4 if units else 1) * ITERATIONS
            )
            networks = [
                refine(each, record.sample(rows, self.folds.pieces), trial.horizon, iterations, spend)
                for each, record in zip(networks, fitting, strict=True)
            ]
            trials.append(self._trial(networks, trial.horizon, rows))
        return trials[:1] if trials[1].candidate.error > GAIN * trials[0].candidate.error else trials[1:]

    def _trial(self, networks: list[Network], horizon: int, rows: int) -> Trial:
        recipe, members = networks[0].recipe, [network.member() for network in networks]
        kind = f"{recipe.units} {recipe.family} units" if recipe.units else "linear"
        goal = {1: "one-step", WHOLE: "free-run"}.get(horizon, f"{horizon}-step")
        label = f"{'integrating, ' * bool(recipe.integrating)}{kind}, refined on {goal} error"

        def finish(fold: int) -> Member:
            if len(networks) == 1 and not self.drifting:  # it has grown, and misses its held-out fifth little
                return members[0]
            record = self.folds.record.sample(FINISHING_ROWS, self.folds.pieces)
            longest = WHOLE if self.drifting else horizon
            return refine(networks[fold], record, longest, ITERATIONS, lambda seconds: None).member()

        candidate = Candidate.scored(label, members, self.folds, finish)
        if self.drifting:  # every parameter is one more way to answer a new input wrongly, and that adds up
            candidate = candidate._replace(error=candidate.error * len(networks[0].theta) / USUAL_SIZE)
        return Trial(candidate, networks, horizon, rows)


def _unlike(trials: list[Trial], most: int) -> list[Trial]:
    """The first few of each shape. Trials that differ only in how they started tend to end as twins."""
    seen, kept = Counter[Recipe](), []
    for trial in trials:
        shape = trial.networks[0].recipe._replace(prior=0, gain=0, whitening=0)
        seen[shape] += 1
        kept += [trial] * (seen[shape] <= most)
    return kept
