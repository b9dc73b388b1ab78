"""A block of your own: it runs compiled, on scalars and on vectors."""

from dataclasses import dataclass

from blocks import Elementwise, Sine, check_block
from graphs import Graph
from sim import simulate


@dataclass(frozen=True)
class PeakHold(Elementwise):
    """y(k) = max(u(k), decay y(k-1))"""

    decay: float = 0.95

    def initial_state(self, site):
        return [0.0]

    @staticmethod
    def output(k, u, x, p, y):
        y[0] = max(u[0], p[0] * x[0])

    @staticmethod
    def update(k, u, x, p, y):
        x[0] = y[0]


graph = Graph("peaks", dt=0.1, steps=200)
graph.add("peak", PeakHold(0.99), graph.add("wave", Sine(amplitude=[1, 2])))

if __name__ == "__main__":
    check_block(PeakHold())
    print(simulate(graph)["peak"][-1])
