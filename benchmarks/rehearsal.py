"""Default settings beside tuned peers. Run: python benchmarks/rehearsal.py FOLDER [SEED]

It needs the `bench` extra. Errors are free-run RMSE, in per cent of the training output's spread.
"""

import sys
import time
from pathlib import Path

import numpy as np
from peers import peers
from plants import PLANTS, rehearsal
from records import REHEARSAL
from timing import machine, print_table

from blocks.models import NarxModel


def row(name, train, test, init, truth=None):
    u, y, v, z = (np.reshape(each, (len(each), -1)) for each in (*train, *test))
    truth = z if truth is None else truth[:, None]
    u, v = ((each - u.mean(axis=0)) / u.std(axis=0) for each in (u, v))
    y, z, truth = ((each - y.mean(axis=0)) / y.std(axis=0) for each in (y, z, truth))
    start = time.perf_counter()
    model = NarxModel().fit(u, y)
    seconds, ours = time.perf_counter() - start, model.forecast(v, z[:init])
    with np.errstate(all="ignore"):
        runs = [ours.y, *(peer.simulate(v, z[:init]) for peer in peers(u, y, init).values())]
        errors = [
            np.nan_to_num(100 * np.sqrt(np.mean((run - truth)[init:] ** 2)), nan=np.inf) for run in runs
        ]
    cells = [f"{error:.3g}" if error < 1e3 else "diverges" for error in errors]
    covered = f"{100 * ours.coverage(z).mean():.0f} %"
    return name, *cells, f"{errors[0] / min(errors[1:]):.2f}", covered, f"{seconds:.0f} s"


def rows(folder, seed):
    for name, read in REHEARSAL.items():
        split = read(folder)
        yield row(name, split.train, split.tests[""], split.init)
    for name in PLANTS:
        train, (*test, clean) = rehearsal(name, seed)
        yield row(name, train, test, 30, clean)


if __name__ == "__main__":
    print(machine())
    header = (
        "Record",
        "Kernelink",
        "ARX",
        "SysIdentPy",
        "KernelRidge",
        "Ratio to the best",
        "In the 90 % interval",
        "Fit",
    )
    print_table(header, rows(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0))
