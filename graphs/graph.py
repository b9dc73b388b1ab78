"""A diagram: named blocks, and the wires between their ports."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import networkx as nx

from blocks import Block, Function
from blocks.function import ports_of
from blocks.support import checks
from blocks.support.errors import KernelinkError, WiringError, choices
from blocks.support.settings import with_setting
from graphs.ports import End, Handle, Port
from graphs.schedule import Schedule, schedule
from graphs.wiring import Wiring


class Comparison(NamedTuple):
    """Two signals that every run scores against each other."""

    estimate: str
    measured: str
    start: int
    horizon: str


class Graph:
    """Blocks and wires, stepped every `dt`. `steps` is how long a run lasts unless it is told otherwise.

    >>> from blocks import Constant, Gain
    >>> g = Graph("doubler")
    >>> y = g.add("y", Gain(2), g.add("u", Constant(1)))
    >>> list(g.dag.edges)
    [('u', 'y')]
    """

    def __init__(self, name: str = "graph", dt: float = 1.0, steps: int | None = None) -> None:
        self.name = name
        self.dt = checks.positive("dt", dt)
        self.steps = None if steps is None else checks.whole("steps", steps, 1)
        self.wiring = Wiring()
        self.comparisons: list[Comparison] = []
        self.scopes: list[dict[str, int]] = []

    @property
    def blocks(self) -> Mapping[str, Block]:
        return self.wiring.blocks

    @property
    def dag(self) -> nx.DiGraph:
        """A node for each signal, and an edge to each signal that reads it in the same step."""
        return self.wiring.dependencies()

    def add(self, name: str, block: Block | Callable[..., Any], /, *inputs: End, **by_port: End) -> Handle:
        """Add a block, or a Python callable, and wire its inputs in their order or by their names."""
        if not isinstance(name, str) or not name.strip() or {".", "/"} & set(name):
            raise WiringError(f"a block's name is text without '.' or '/', not {name!r}")
        if name in self.blocks:
            raise WiringError(f"there is already a block named {name!r}")
        if isinstance(block, type) or not (isinstance(block, Block) or callable(block)):
            hint = f": write {block.__name__}(...)" if isinstance(block, type) else ""
            raise WiringError(f"{name!r} must be a block or a function, not {block!r}{hint}")
        if not isinstance(block, Block):
            block = Function(block, ports_of(block, len(inputs) + len(by_port)))
        if len(inputs) > len(block.inputs):
            ports = ", ".join(block.inputs) or "none"
            raise WiringError(
                f"{name!r} is given {len(inputs)} inputs, but has {len(block.inputs)} ({ports})"
            )
        ends = [*zip(block.inputs, inputs, strict=False), *by_port.items()]
        self.wiring.add(name, block, [(port, self._source(end)) for port, end in ends])
        return Handle(self, name)

    def connect(self, source: End, target: End) -> None:
        """Wire an output to an input. Where `target` names no port, its first unwired input is taken."""
        self.wiring.connect(self._source(source), self.wiring.input(*self._split(target)))

    def score(self, estimate: End, measured: End, start: int = 0, horizon: str = "one-step") -> None:
        """Have each run report FIT and RMSE from step `start` on.

        `horizon` is the label that they carry, unless the estimate sees the measurement in the same step:
        then they are labelled a reconstruction.
        """
        pair = self.signal(estimate), self.signal(measured)
        self.comparisons.append(Comparison(*pair, checks.whole("start", start), horizon))

    def scope(self, *signals: End, start: int = 0) -> None:
        """Give these signals one panel in the plot of a run, from step `start` on."""
        self.scopes.append(dict.fromkeys(map(self.signal, signals), checks.whole("start", start)))

    def signal(self, end: End) -> str:
        """An output's name in results: the block's, or `block.port` where the block has several."""
        return self.wiring.signal(self._source(end))

    def outputs(self, end: End) -> list[Port]:
        """The output that `end` names, or all of a block's."""
        name, port = self._split(end)
        return self.wiring.outputs(name) if port is None and name in self.blocks else [self._source(end)]

    def with_settings(self, settings: Mapping[str, Any]) -> "Graph":
        """A copy with other block settings, such as `{"pi.kp": 0.3, "yhat.estimator.C": 10}`."""
        other = copy.copy(self)
        other.wiring, other.comparisons, other.scopes = (
            self.wiring.copy(),
            [*self.comparisons],
            [*self.scopes],
        )
        for key, value in settings.items():
            name, *path = key.split(".")
            if name not in self.blocks or not path:
                hint = f"write {name}.<setting>" if name in self.blocks else choices(name, self.blocks)
                raise KernelinkError(f"{key!r} names no block's setting: {hint}")
            try:
                other.wiring.replace(name, with_setting(other.blocks[name], path, value))
            except KernelinkError as error:
                raise type(error)(f"cannot set {key}: {error}") from None
        return other

    def check(self) -> Schedule:
        """Raise `WiringError` unless the graph can run. Returns the widths and the order of the blocks."""
        return schedule(self.wiring, self.dt)

    def __repr__(self) -> str:
        return f"<Graph {self.name!r}: {len(self.blocks)} blocks, dt = {self.dt:g}>"

    def _source(self, end: End) -> Port:
        return self.wiring.output(*self._split(end))

    def _split(self, end: End) -> tuple[str, str | None]:
        if isinstance(end, str):
            block, _, port = end.partition(".")
            return block, port or None
        if not isinstance(end, Handle):
            raise WiringError(f"a wire ends at what add() returned, or at a block's name, not at {end!r}")
        if end.graph is not self:
            raise WiringError(f"{end.block!r} belongs to another graph")
        return end.block, end.port
