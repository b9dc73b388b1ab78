"""Plants given by their difference equations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from blocks.contract import Block, Functions, Site, Widths
from blocks.equations import Program, System, parse
from blocks.native import Matrix, Vector
from blocks.support import checks
from blocks.support.errors import KernelinkError, choices

MAX_MODES = 100


class Equations(Block):
    """What `Plant` and `SwitchedPlant` share."""

    parameters: Mapping[str, float]
    initial: Any
    noise: Any
    _system: System
    _initial: dict[str, Vector]
    _noise: list[float]

    def _read(self, texts: Sequence[str], switched: bool) -> None:
        if not isinstance(self.parameters, Mapping):
            raise KernelinkError(f"parameters must be a dict such as {{'a': 0.8}}, not {self.parameters!r}")
        parameters = {name: checks.number(name, value) for name, value in self.parameters.items()}
        system = System([parse(text) for text in texts], parameters, switched)
        initial = _by_signal("initial", self.initial, system, list(system.depth))
        for signal, values in initial.items():
            lead = system.equations[signal].lead if signal in system.outputs else 0
            if len(values) > max(lead + system.depth[signal], 1):
                raise KernelinkError(
                    f"initial has {len(values)} values for {signal}, more than the equations read"
                )
        noise = _by_signal("noise", self.noise, system, system.outputs)
        if any(len(level) > 1 or level[0] < 0 for level in noise.values()):
            raise KernelinkError(f"noise is a standard deviation of 0 or more, not {self.noise!r}")
        vars(self).update(
            parameters=parameters,
            inputs=system.inputs,
            outputs=system.outputs,
            feedthrough=system.feedthrough,
            _system=system,
            _initial=initial,
            _noise=[float(noise[output][0]) if output in noise else 0.0 for output in system.outputs],
        )

    def widths(self, site: Site) -> Widths:
        count = len(self.outputs)
        return super().widths(site)._replace(scratch=count, draws=count * any(self._noise))

    def constants(self, site: Site) -> Sequence[Any]:
        return [self._program(site).constants]

    def initial_state(self, site: Site) -> Sequence[Any]:
        return [self._program(site).state]

    def functions(self, site: Site) -> Functions:
        return self._program(site).functions

    def draw(self, generator: np.random.Generator, shape: tuple[int, int]) -> Matrix:
        return generator.standard_normal(shape)

    def _program(self, site: Site) -> Program:
        return Program(self._system, site.dt, self.parameters, self._initial, self._noise)


@dataclass(frozen=True)
class Plant(Equations):
    """A difference equation as text, such as "y(k) = a*y(k-1) - 0.1*y(k-2)^2 + u(k-1)"

    Each equation, on its own line or after a semicolon, gives an output port. Every other signal is an
    input port. `initial` is the outputs' past: a number, a list (newest first), or a dict of these by
    signal. `noise` is the standard deviation of Gaussian measurement noise, which the state never sees.

    >>> from blocks import respond
    >>> respond(Plant("y(k+1) = a*y(k) + u(k)", {"a": 0.5}, initial=10), [0, 0, 0])
    array([10. ,  5. ,  2.5])
    """

    equation: str
    parameters: Mapping[str, float] = field(default_factory=dict)
    initial: Any = 0.0
    noise: Any = 0.0

    def __post_init__(self) -> None:
        self._read([self.equation], switched=False)


@dataclass(frozen=True)
class SwitchedPlant(Equations):
    """A plant that follows `equations[mode]`, where the last input, `mode`, counts from 0

    The modes share their past. The other settings are those of `Plant`.
    """

    equations: Sequence[str]
    parameters: Mapping[str, float] = field(default_factory=dict)
    initial: Any = 0.0
    noise: Any = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.equations, list | tuple) or not 1 <= len(self.equations) <= MAX_MODES:
            raise KernelinkError(f"equations must be a list of 1 to {MAX_MODES} texts, one for each mode")
        self._read(self.equations, switched=True)


def _by_signal(name: str, setting: Any, system: System, known: Sequence[str]) -> dict[str, Vector]:
    if not isinstance(setting, Mapping):
        if len(checks.vector(name, setting)) > 1 and len(system.outputs) > 1:
            raise KernelinkError(
                f"with several outputs, give {name} as a dict: {{{system.outputs[0]!r}: ...}}"
            )
        setting = dict.fromkeys(system.outputs, setting)
    for signal in setting.keys() - set(known):
        raise KernelinkError(f"{name} names {signal!r}, which is no such signal: {choices(signal, known)}")
    return {signal: checks.vector(name, value) for signal, value in setting.items()}
