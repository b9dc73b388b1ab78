"""A system as the two functions of a block.

Their source is made of the parser's templates and of indices alone: no word of the user's text reaches it.
Numbers go into `p`, so equations that differ only in their numbers share their machine code.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from blocks.contract import Functions
from blocks.equations.parse import Apply, Node, Sample
from blocks.equations.system import System
from blocks.native import Vector
from blocks.support.errors import KernelinkError


class Program:
    """Each signal's past is a ring in `x`. The outputs before noise follow the measured ones in `y`."""

    def __init__(
        self,
        system: System,
        dt: float,
        parameters: Mapping[str, float],
        initial: Mapping[str, Vector],
        noise: Sequence[float],
    ) -> None:
        self.system = system
        self.values = {"dt": dt, "pi": math.pi, **parameters}
        sizes = {signal: 1 << (depth - 1).bit_length() for signal, depth in system.depth.items() if depth}
        self.rings = dict(
            zip(sizes, zip(accumulate(sizes.values(), initial=0), sizes.values(), strict=False), strict=True)
        )
        self.constants: list[float] = []
        self.state = np.zeros(sum(sizes.values()))
        self.lines: list[str] = []

        first = {output: self._start(output, initial.get(output)) for output in system.depth}
        for output in system.order:
            _, lead, value = system.equations[output]
            name, i = self._emit(value, lead), system.outputs.index(output)
            if lead:
                name = f"p[{len(self.constants)} + k] if k < {lead} else {name}"
                self.constants += first[output]
            self.lines += [f"o{i} = {name}", f"y[{len(system.outputs) + i}] = o{i}"]
            error = f" + {self._constant(noise[i])} * u[{len(system.inputs) + i}]" if any(noise) else ""
            self.lines.append(f"y[{i}] = o{i}{error}")

        keep = [f"check_mode(u[{len(system.inputs) - 1}], {system.modes})"] if system.modes else []
        for signal in self.rings:
            now = self._sample(signal, 0)
            if signal in system.outputs:
                now = f"y[{len(system.outputs) + system.outputs.index(signal)}]"
            keep.append(f"{self._cell(signal, 0)} = {now}")
        self.functions = Functions(_define("output", *self.lines), _define("update", *keep) if keep else None)

    def _start(self, signal: str, given: Vector | None) -> list[float]:
        """Fill the signal's ring. Returns its first samples, where its equation is written ahead of k."""
        lead = self.system.equations[signal].lead if signal in self.system.outputs else 0
        start, size = self.rings.get(signal, (0, 0))
        values = np.zeros(1) if given is None else given
        past = values[np.minimum(np.arange(lead + size), len(values) - 1)]  # newest first; the oldest repeats
        self.state[start : start + size] = past[lead:][::-1]
        return list(past[:lead][::-1])

    def _emit(self, node: Node, lead: int) -> str:
        if isinstance(node, Sample):
            return self._sample(*node)
        if isinstance(node, Apply):
            operands = [self._emit(operand, lead) for operand in node.operands]
            self.lines.append(f"v{len(self.lines)} = {node.template.format(*operands)}")
            return f"v{len(self.lines) - 1}"
        if isinstance(node, float) or node in self.values:
            return self._constant(node if isinstance(node, float) else self.values[node])
        step = f"np.float64(k - {lead})"
        return step if node == "k" else f"({step} * {self._constant(self.values['dt'])})"

    def _sample(self, signal: str, lag: int) -> str:
        if lag:
            return self._cell(signal, lag)
        system = self.system
        return (
            f"o{system.outputs.index(signal)}"
            if signal in system.outputs
            else f"u[{system.inputs.index(signal)}]"
        )

    def _cell(self, signal: str, lag: int) -> str:
        start, size = self.rings[signal]
        return f"x[{start} + ((k - {lag}) & {size - 1})]"

    def _constant(self, value: float) -> str:
        self.constants.append(value)
        return f"p[{len(self.constants) - 1}]"


def check_mode(mode: float, count: int) -> None:
    if not (0 <= mode < count and mode == int(mode)):
        raise KernelinkError(
            "the mode must be a whole number from 0 to one less than the number of equations"
        )


@lru_cache(maxsize=1024)
def _define(name: str, *lines: str) -> Any:
    scope: dict[str, Any] = {"__name__": __name__, "np": np, "check_mode": check_mode}
    exec("\n    ".join([f"def {name}(k, u, x, p, y):", *lines]), scope)
    return scope[name]
