"""The diagrams that come with Kernelink: the first paper's two, and a closed loop."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from blocks import (
    PID,
    Constant,
    Identifier,
    MultiSquare,
    NarxDelayLine,
    Plant,
    Predictor,
    Saturation,
    Stairs,
    Sum,
    Switch,
    SwitchedPlant,
    UniformRandom,
    ValidityCalculator,
    respond,
)
from blocks.contract import stream
from blocks.kernels import Gaussian, Polynomial
from blocks.models import LSSVM, TunedLSSVM
from graphs.graph import Graph

EQUATION_11 = "y(k) = y(k-1)*y(k-2)*(y(k-1) + 4.5) / (1 + y(k-1)^2 + y(k-2)^2) + u(k-1)"
S1 = "y(k) = 0.8*y(k-1) - 0.12*y(k-2)^2 + 1.2*u(k-1) - 0.4*u(k-2)^2"
S2 = "y(k) = 0.8*y(k-1) - 0.1*y(k-2)^2 + 1.4*u(k-1)"
LINEAR, GAUSSIAN = Polynomial(1, 120), Gaussian(1.0)


def figure1() -> Graph:
    """A multi-kernel LS-SVM learns eq. 11 during 500 steps, and then predicts it for 500."""
    g = Graph("figure1", steps=1000)
    u = g.add("u", MultiSquare(-1, 1, hold=50))
    y = g.add("y", Plant(EQUATION_11), u)
    x = g.add("x", NarxDelayLine(), u, y)
    yhat = g.add("yhat", Identifier(LSSVM(0.7 * LINEAR + 0.3 * GAUSSIAN, C=5), train=500), x, y)
    error = g.add("error", Sum("+-"), y, yhat)

    g.score(yhat, y, start=500)
    g.scope(u)
    g.scope(y, yhat)
    g.scope(error, start=500)
    return g


def figure1_tuned() -> Graph:
    """Figure 1 with an identifier that tunes itself, and with holds of 5 to 50 steps, which show it more."""
    g = figure1().with_settings({"u.hold": (5, 50), "yhat.estimator": TunedLSSVM()})
    g.name = "figure1-tuned"
    return g


def figure8(seed: int = 0) -> Graph:
    """A library of two models, their validities and a switch follow a plant through S1;S2;S1.

    Each model is first fitted to 400 samples of its own subsystem, drawn from `seed`.
    """
    g = Graph("figure8", steps=1200)
    u = g.add("u", UniformRandom(0, 1))
    mode = g.add("mode", Stairs([0, 1, 0], hold=400))
    y = g.add("y", SwitchedPlant([S1, S2]), u, mode)
    x = g.add("x", NarxDelayLine(), u, y)
    library = [g.add(f"model{i}", Predictor(_library_model(each, seed)), x) for i, each in ((1, S1), (2, S2))]
    validity = g.add("validity", ValidityCalculator(), y, *library)
    yhat = g.add("yhat", Switch(), validity, *library)
    error = g.add("error", Sum("+-"), y, yhat)

    for estimate in yhat, *library:
        g.score(estimate, y)
    for panel in [y, yhat], [error], [validity], [mode]:
        g.scope(*panel)
    return g


def closed_loop() -> Graph:
    """A PI controller with a saturating actuator holds the subsystem S2 at a level."""
    g = Graph("closed-loop", steps=200)
    r = g.add("r", Constant(1.0))
    y = g.add("y", Plant(S2))
    e = g.add("e", Sum("+-"), r, y)
    pi = g.add("pi", PID(kp=0.2, ki=0.05), e)
    u = g.add("u", Saturation(-1, 1), pi)
    g.connect(u, y)

    g.scope(r, y)
    g.scope(u)
    return g


def _library_model(equation: str, seed: int) -> LSSVM:
    """With the settings that the paper finds best: row 4 of its Table 1."""
    u = stream(seed, equation).uniform(0, 1, 400)
    y = respond(Plant(equation), u)
    kernel = 0.7 * Polynomial(1, -10) + 0.3 * Gaussian(0.5**0.5)
    return LSSVM(kernel, C=2).fit(respond(NarxDelayLine(), u, y), y)


class Reading(NamedTuple):
    """One of the paper's figures, and the change of settings that gives ours."""

    label: str
    settings: Mapping[str, Any]
    printed: float | None


class Builtin(NamedTuple):
    summary: str
    build: Callable[[int], Graph]  # from a seed
    readings: tuple[Reading, ...] = ()


BUILTINS = {
    "figure1": Builtin(
        "a multi-kernel LS-SVM learns a nonlinear plant during the run, then predicts it",
        lambda seed: figure1(),
        (
            Reading("linear + Gaussian kernel", {}, 88.64),
            Reading("linear kernel", {"yhat.estimator.kernel": LINEAR}, 82.40),
            Reading("Gaussian kernel", {"yhat.estimator.kernel": GAUSSIAN}, 80.95),
        ),
    ),
    "figure1-tuned": Builtin(
        "the same, with kernel weights, widths and C chosen by the identifier",
        lambda seed: figure1_tuned(),
    ),
    "figure8": Builtin(
        "a model library, validities and a switch follow a plant through S1;S2;S1",
        figure8,
        (
            Reading("causal validities", {}, None),
            Reading("same-step validities", {"validity.causal": False}, 95.47),
        ),
    ),
    "closed-loop": Builtin("a PI controller holds a nonlinear plant at a level", lambda seed: closed_loop()),
}
