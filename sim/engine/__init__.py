"""A graph is lowered to a table of calls (`table`), which one compiled loop walks (`loop`) for a `run`."""

from sim.engine.run import NonFiniteError
from sim.engine.simulate import simulate

__all__ = ["NonFiniteError", "simulate"]
