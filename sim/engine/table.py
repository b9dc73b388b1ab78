"""Lowering: a scheduled graph as one array of cells, and one table of calls over it."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from blocks.contract import Instance
from blocks.native import Vector
from blocks.support.errors import KernelinkError
from graphs.ports import Port
from graphs.wiring import Wiring
from sim.engine.loop import COLUMNS, IN_PYTHON, RECORD

WORD = 8


class Call(NamedTuple):
    """A row of the table, as Python sees it."""

    name: str
    phase: str
    channel: int
    u: range
    y: range


class Table:
    """The cells are, in this order: the step's random numbers, every block's y, and room to gather a u."""

    def __init__(
        self, wiring: Wiring, instances: Mapping[str, Instance], order: Sequence[str], compiled: bool
    ) -> None:
        self.instances = instances
        self.draws = _spans({name: each.channels * each.widths.draws for name, each in instances.items()}, 0)
        self.random = sum(map(len, self.draws.values()))
        owned = _spans({name: each.channels * each.cells for name, each in instances.items()}, self.random)
        self.signals: dict[Port, range] = {
            port: owned[name][where]
            for name, each in instances.items()
            for port, where in zip(wiring.outputs(name), each.ports, strict=True)
        }
        reads = {
            name: each.gather(
                [self.signals[wiring.wires[Port(name, port)]] for port in each.block.inputs], self.draws[name]
            )
            for name, each in instances.items()
        }
        spare = self.random + sum(map(len, owned.values()))
        self.cells = np.zeros(spare + max(len(each[0]) for each in reads.values()))

        phases = [(name, "output") for name in order]
        phases += [(name, "update") for name, each in instances.items() if each.functions.update]
        self.calls: list[Call | None] = []
        rows: list[list[int]] = []
        moves: list[tuple[int, int]] = []
        addresses: dict[Any, int] = {}
        cells = self.cells.ctypes.data
        for name, phase in phases:
            instance, address = instances[name], IN_PYTHON
            if compiled and instance.functions.compiled:
                if (key := (instance.law(phase), phase)) not in addresses:
                    addresses[key] = _address(name, instance, phase)
                address = addresses[key]
            for channel, read in enumerate(reads[name]):
                first_move, u = len(moves), range(read[0], read[0] + len(read)) if read else range(0)
                if list(u) != read:  # inputs that already lie side by side are read in place
                    u = range(spare, spare + len(read))
                    moves += zip(u, read, strict=True)
                y = owned[name][channel * instance.cells : (channel + 1) * instance.cells]
                x, p = instance.x[channel], instance.p[channel]
                frame = [0, cells + WORD * u.start, len(u), x.ctypes.data, len(x), p.ctypes.data, len(p)]
                rows.append([address, first_move, len(moves), *frame, cells + WORD * y.start, len(y)])
                self.calls.append(Call(name, phase, channel, u, y))

        outputs = sum(instances[name].channels for name in order)
        rows.insert(outputs, [RECORD] + [0] * (COLUMNS - 1))
        self.calls.insert(outputs, None)
        self.rows = np.array(rows, dtype=np.int64)
        self.moves = np.array(moves, dtype=np.uint64).reshape(
            -1, 2
        )  # unsigned, to spare a test for negatives

    def indices(self, ports: Sequence[Port]) -> Any:
        return np.array([cell for port in ports for cell in self.signals[port]], dtype=np.uint64)

    def arguments(self, call: Call) -> list[Vector]:
        u, y = (self.cells[span.start : span.stop] for span in (call.u, call.y))
        return self.instances[call.name].arguments(call.phase, call.channel, u, y)


def _spans(sizes: Mapping[str, int], start: int) -> dict[str, range]:
    ends = pairwise(accumulate(sizes.values(), initial=start))
    return {name: range(*span) for name, span in zip(sizes, ends, strict=True)}


def _address(name: str, instance: Instance, phase: str) -> int:
    try:
        return instance.address(phase)
    except KernelinkError as error:
        raise KernelinkError(f"block {name!r}: {error}") from None
