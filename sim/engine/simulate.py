"""A whole run in one call."""

from collections.abc import Iterable
from itertools import accumulate, pairwise

import numpy as np

from blocks.support import checks
from blocks.support.errors import KernelinkError
from graphs import Graph, Handle
from graphs.ports import End, Port
from sim.engine.run import Run
from sim.result import Result
from sim.scores import labelled


def simulate(
    graph: Graph,
    steps: int | None = None,
    seed: int = 0,
    record: Iterable[End] | End | None = None,
    compiled: bool = True,
) -> Result:
    """Run `graph` from its initial state.

    `steps` defaults to the graph's own, or else to the length of its data. `record` names the signals or
    blocks to keep; by default all are. With `compiled=False` the blocks run as Python, for a debugger.
    Whatever stops a run carries the samples so far as its `result` attribute.

    >>> from graphs import closed_loop
    >>> simulate(closed_loop(), steps=200)["y"][:4].round(4)
    array([0.    , 0.28  , 0.4956, 0.6503])
    """
    if not isinstance(graph, Graph):
        raise KernelinkError(f"simulate takes a Graph, not {graph!r}")
    run = Run(graph, checks.whole("seed", seed, 0, 2**128), compiled)
    ports, steps = _recorded(graph, record), _steps(graph, steps)
    ends = list(accumulate((len(run.table.signals[port]) for port in ports), initial=0))
    checks.memory(
        8 * steps * ends[-1], f"recording {steps:,} steps", "take fewer steps, or record fewer signals"
    )
    samples = np.empty((steps, ends[-1]))

    def result() -> Result:
        signals = {
            graph.wiring.signal(port): samples[: run.step, a] if b - a == 1 else samples[: run.step, a:b]
            for port, (a, b) in zip(ports, pairwise(ends), strict=True)
        }
        blocks = {name: run.instances[name].block for name in graph.blocks}
        models = {name: each.model for name, each in blocks.items() if hasattr(each, "model")}
        comparisons = [labelled(each, run.schedule.dag) for each in graph.comparisons]
        return Result(graph.name, graph.dt, run.step, signals, models, comparisons, graph.scopes)

    try:
        run.advance(ports, samples)
    except (Exception, KeyboardInterrupt) as error:
        vars(error)["result"] = result()
        raise
    return result()


def _recorded(graph: Graph, record: Iterable[End] | End | None) -> list[Port]:
    ends = graph.blocks if record is None else [record] if isinstance(record, str | Handle) else record
    return list(dict.fromkeys(port for end in ends for port in graph.outputs(end)))


def _steps(graph: Graph, steps: int | None) -> int:
    durations = {name: block.duration for name, block in graph.blocks.items() if block.duration is not None}
    if steps is None and (steps := graph.steps or min(durations.values(), default=None)) is None:
        raise KernelinkError(f"the graph {graph.name!r} has no length of its own: give the number of steps")
    steps = checks.whole("steps", steps, 1)
    for name, duration in durations.items():
        if duration < steps:
            raise KernelinkError(f"block {name!r} holds {duration:,} samples, too few for {steps:,} steps")
    return steps
