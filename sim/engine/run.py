"""One run of a graph: its state, and all that the compiled loop hands back to Python."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from blocks import Block, Site
from blocks.contract import Instance, stream
from blocks.native import Matrix
from blocks.support.errors import KernelinkError
from graphs import Graph
from graphs.ports import Port
from sim.engine.loop import ADDRESS, END_STEP, IN_PYTHON, ROW, STEP, walk
from sim.engine.table import Table

# Steps are taken in batches, so that random numbers need little memory and Ctrl-C is soon heard.
BATCH_STEPS, BATCH_WORK = 32_768, 50_000_000


class NonFiniteError(KernelinkError):
    """A signal turned infinite or NaN. `result` holds the samples before that step."""

    result: Any

    def __init__(self, message: str, block: str = "", step: int = 0) -> None:
        super().__init__(message)
        self.block, self.step = block, step


class Run:
    def __init__(self, graph: Graph, seed: int, compiled: bool) -> None:
        self.wiring, self.schedule, self.compiled = graph.wiring.copy(), graph.check(), compiled
        self.instances = {
            name: _instance(name, graph.blocks[name], site)
            for name, site in sorted(self.schedule.sites.items())
        }
        self.streams = {
            name: stream(seed, name) for name, each in self.instances.items() if each.widths.draws
        }
        self.cursor = np.zeros(4, dtype=np.int64)
        self._lower()

    @property
    def step(self) -> int:
        """The number of whole steps taken."""
        return int(self.cursor[STEP])

    def advance(self, ports: Sequence[Port], record: Matrix) -> None:
        """Take one step for each row of `record`, and write the signals at `ports` there."""
        first, recorded = self.step, self.table.indices(ports)
        while (taken := self.step - first) < len(record):
            due = min(self.handovers.values(), default=np.inf) - self.step
            self._batch(recorded, record[taken : taken + int(min(due, self.batch))])
            if self.step in self.handovers.values():
                self._hand_over()
                recorded = self.table.indices(ports)

    def _lower(self) -> None:
        self.table = Table(self.wiring, self.instances, self.schedule.calls, self.compiled)
        self.watched = self.table.indices(list(self.table.signals))
        self.handovers = {
            name: step for name, each in self.instances.items() if (step := each.block.handover) is not None
        }
        # A block's work is taken to grow with its constants, unless it only looks them up.
        work = 20 * len(self.table.rows) + sum(
            each.p.size for each in self.instances.values() if each.widths.scratch
        )
        self.batch = max(1, min(BATCH_STEPS, BATCH_WORK // work))

    def _batch(self, recorded: Any, record: Matrix) -> None:
        table, cursor = self.table, self.cursor
        draws = np.empty((len(record), table.random))
        for name, generator in self.streams.items():
            span = table.draws[name]
            draws[:, span.start : span.stop] = self.instances[name].block.draw(
                generator, (len(record), len(span))
            )
        cursor[:] = self.step, 0, self.step, self.step + len(record)
        resume = walk.bind(
            cursor, table.rows, table.moves, table.cells, self.watched, recorded, draws, record
        )

        place, end, prepared = cursor.data, int(cursor[END_STEP]), {}  # a memoryview is the quickest to index
        with np.errstate(all="ignore"):
            resume()
            while (k := place[STEP]) < end:
                if (row := place[ROW]) not in prepared:
                    prepared[row] = self._prepare(row)
                name, law, arguments, was_compiled = prepared[row]
                try:
                    law(k, *arguments)  # after compiled code raised, this raises again, with a traceback
                    if was_compiled:
                        raise KernelinkError(
                            "its compiled function raised; simulate with compiled=False to see why"
                        )
                except Exception as error:
                    error.add_note(f"in block {name!r} at step {k}")
                    raise
                place[ROW] = row + 1
                resume()

    def _prepare(self, row: int) -> tuple[str, Any, Any, bool]:
        if (call := self.table.calls[row]) is None:
            raise self._non_finite()
        law = self.instances[call.name].law(call.phase)
        return call.name, law, self.table.arguments(call), bool(self.table.rows[row, ADDRESS] != IN_PYTHON)

    def _non_finite(self) -> NonFiniteError:
        """Names the signal where it began: one whose own same-step inputs are all finite."""
        dag = self.schedule.dag
        values = {
            signal: self.table.cells[self.table.signals[port]] for signal, port in dag.nodes(data="port")
        }
        bad = {
            signal: value[~np.isfinite(value)][0]
            for signal, value in values.items()
            if not np.isfinite(value).all()
        }
        signal = min(each for each in bad if not bad.keys() & dag.pred[each].keys())
        port = dag.nodes[signal]["port"]
        return NonFiniteError(
            f"the output {port.name!r} of block {port.block!r} turned {bad[signal]} at step {self.step}",
            port.block,
            self.step,
        )

    def _hand_over(self) -> None:
        for name in [name for name, step in self.handovers.items() if step == self.step]:
            try:
                self.instances[name] = self.instances[name].successor()
            except Exception as error:
                error.add_note(f"in block {name!r} at step {self.step}")
                raise
        self._lower()


def _instance(name: str, block: Block, site: Site) -> Instance:
    try:
        return Instance(block, site)
    except KernelinkError as error:
        raise type(error)(f"block {name!r}: {error}") from None
