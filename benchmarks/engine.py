"""The engine beside loops written by hand. Run: python benchmarks/engine.py"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc

import numpy as np
from timing import best_of, machine, print_table

from blocks import Constant, Gain, UnitDelay
from graphs import Graph, closed_loop, figure1
from sim import simulate


def closed_loop_by_hand(steps):
    """On Python floats, which are quicker than NumPy's scalars. It records y and u."""
    ys, us = np.empty(steps), np.empty(steps)
    y1 = y2 = u = integral = 0.0
    for k in range(steps):
        y = 0.8 * y1 - 0.1 * y2 * y2 + 1.4 * u
        e = 1.0 - y
        u = min(max(0.2 * e + integral, -1.0), 1.0)
        integral += 0.05 * e
        ys[k], us[k] = y, u
        y1, y2 = y, y1
    return ys


def figure1_by_hand(u, model):
    """The plant and the fitted model. Training, the input and the linear kernel's weights come free."""
    vectors, alpha = np.ascontiguousarray(model.support_vectors_.T), model.alpha_
    weights, x = 0.7 * vectors @ alpha, np.empty(5)
    ys, yhat = np.empty(len(u)), np.empty(len(u))
    y1 = y2 = y3 = u1 = 0.0
    for k, now in enumerate(u.tolist()):
        y = y1 * y2 * (y1 + 4.5) / (1 + y1 * y1 + y2 * y2) + u1
        x[:] = now, u1, y1, y2, y3
        d = vectors - x[:, None]
        yhat[k] = weights @ x + 0.3 * (alpha @ np.exp(-0.5 * np.einsum("ij,ij->j", d, d))) + model.b_
        ys[k] = y
        y1, y2, y3, u1 = y, y1, y2, now
    return yhat


def chain(pairs):
    g = Graph("chain")
    signal = g.add("source", Constant(1.0))
    for i in range(pairs):
        signal = g.add(f"delay{i}", UnitDelay(), g.add(f"gain{i}", Gain(0.999), signal))
    return g


def chain_by_hand(pairs, steps):
    state, out = [0.0] * pairs, np.empty(steps)
    for k in range(steps):
        out[k] = state[-1]
        state = [0.999] + [0.999 * value for value in state[:-1]]
    return out


def side_by_side(label, steps, ours, by_hand, skip=0):
    np.testing.assert_allclose(ours()[skip:], by_hand()[skip:], rtol=1e-9, atol=1e-9)
    fast, slow = best_of(5, ours, by_hand)
    return label, f"{fast / steps * 1e9:,.0f} ns", f"{slow / steps * 1e9:,.0f} ns", f"{slow / fast:.1f}x"


def whole_process(*arguments, cache):
    start = time.perf_counter()
    command = [sys.executable, "-c", "from sim.cli import main; main()", *arguments]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | {"KERNELINK_CACHE": cache})
    return time.perf_counter() - start


def main():
    print(machine())
    loop, learner, long_chain = closed_loop(), figure1(), chain(1000)
    learned = simulate(learner, 100_000)
    rows = [
        side_by_side(
            "Closed loop",
            1_000_000,
            lambda: simulate(loop, 1_000_000, record=["y", "u"])["y"],
            lambda: closed_loop_by_hand(1_000_000),
        ),
        side_by_side(
            "Figure 1, 500 support vectors",
            100_000,
            lambda: simulate(learner, 100_000, record=["y", "yhat"])["yhat"],
            lambda: figure1_by_hand(learned["u"], learned.models["yhat"]),
            skip=500,
        ),
        side_by_side(
            "1,000 gain and delay pairs",
            50_000,
            lambda: simulate(long_chain, 50_000, record="delay999")["delay999"],
            lambda: chain_by_hand(1000, 50_000),
        ),
    ]
    print_table(("A step of", "Kernelink", "By hand", "Ratio"), rows)

    first_step, many_steps = best_of(
        3, lambda: simulate(chain(1000), 1), lambda: simulate(long_chain, 100_000, record="delay999")
    )
    tracemalloc.start()
    recorded = simulate(loop, 10_000_000, record="y")["y"].nbytes
    beyond = tracemalloc.get_traced_memory()[1] - recorded
    tracemalloc.stop()
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (whole_process("run", "figure1", cache=cache) for _ in range(6))
        helps = [whole_process("--help", cache=cache) for _ in range(5)]
    rows = [
        ("1,000 pairs, from the first `add` through the first step", f"{first_step:.2f} s"),
        ("1,000 pairs, each of a step's 3,001 calls", f"{many_steps / 100_000 / 3001 * 1e9:.1f} ns"),
        (f"Memory beyond {recorded / 1e6:.0f} MB of recorded samples", f"{beyond / 1e6:.2f} MB"),
        ("`kernelink run figure1`, the first time on a machine", f"{cold:.1f} s"),
        ("`kernelink run figure1`, after that", f"{min(warm):.2f} s"),
        ("`kernelink --help`", f"{min(helps):.2f} s"),
    ]
    print_table(("Measure", "Kernelink"), rows)


if __name__ == "__main__":
    main()
