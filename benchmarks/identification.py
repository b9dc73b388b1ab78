"""Default settings on the official splits. Run: python benchmarks/identification.py FOLDER [RECORD ...]"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from records import OFFICIAL
from timing import machine, print_table

from blocks.models import ExtrapolationWarning, NarxModel, rmse


def rows(folder, names, seed):
    for name in names:
        split = OFFICIAL[name](folder)
        start = time.perf_counter()
        model = NarxModel(seed=seed).fit(*split.train)
        seconds = time.perf_counter() - start
        linear = NarxModel(method="arx").fit(*split.train)
        for test, (u, y) in split.tests.items():
            ours, arx = (each.forecast(u, y[: split.init]) for each in (model, linear))
            errors = (split.unit * rmse(y[split.init :], each.y[split.init :])[0] for each in (ours, arx))
            covered = f"{100 * np.mean(ours.coverage(y)):.0f} %"
            yield f"{name}, {test}", *(f"{error:#.3g}" for error in errors), covered, f"{seconds:.0f} s"


if __name__ == "__main__":
    warnings.simplefilter("ignore", ExtrapolationWarning)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("records", nargs="*", default=list(OFFICIAL))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(machine())
    header = "Record", "Free-run RMSE", "Linear ARX", "Within the 90 % interval", "Fit time"
    print_table(header, rows(options.folder, options.records, options.seed))
