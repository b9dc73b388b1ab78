"""The first paper's experiments over the seeds 0 to 9. Run: python benchmarks/papers.py"""

import warnings

import numpy as np
from timing import print_table

from blocks.models import ExtrapolationWarning, NarxModel, fit_percent
from graphs import figure1_tuned
from graphs.builtin import BUILTINS
from sim import simulate

SEEDS = range(10)


def row(label, horizon, fits, printed=None):
    return (
        label,
        horizon,
        f"{np.median(fits):.2f}",
        f"{min(fits):.2f} (seed {np.argmin(fits)})",
        f"{printed:.2f}" if printed else "",
    )


def rows():
    for name, builtin in BUILTINS.items():
        for label, settings, printed in builtin.readings:
            scores = [
                simulate(builtin.build(seed).with_settings(settings), seed=seed).scores[0] for seed in SEEDS
            ]
            yield row(f"`{name}`, {label}", scores[0].horizon, [score.fit for score in scores], printed)

    runs = [simulate(figure1_tuned(), seed=seed) for seed in SEEDS]
    yield row("`figure1-tuned`", "one-step", [run.scores[0].fit for run in runs])
    ahead, free = [], []
    for run in runs:
        model = NarxModel().fit(run["u"][:500], run["y"][:500])
        ahead.append(fit_percent(run["y"][500:], model.predict(run["u"], run["y"])[500:]))
        free.append(fit_percent(run["y"][500:], model.simulate(run["u"], run["y"][:500])[500:]))
    yield row("`NarxModel()` on the same records", "one-step", ahead)
    yield row("`NarxModel()` on the same records", "free run", free)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ExtrapolationWarning)
    print_table(("Experiment", "Horizon", "Median FIT %", "Worst", "Printed"), rows())
