"""A PI controller holds a nonlinear plant at a level. Also runs as `kernelink run examples/level_loop.py`."""

from blocks import PID, Plant, Saturation, Stairs, Sum
from graphs import Graph
from sim import simulate

graph = Graph("level loop", steps=300)
r = graph.add("r", Stairs([1.0, 2.0, 0.5], hold=100))
y = graph.add("y", Plant("y(k) = 0.8*y(k-1) - 0.1*y(k-2)^2 + 1.4*u(k-1)", noise=0.01))
e = graph.add("e", Sum("+-"), r, y)
pi = graph.add("pi", PID(kp=0.2, ki=0.05), e)
u = graph.add("u", Saturation(-1, 1), pi)
graph.connect(u, y)
graph.scope(r, y)
graph.scope(u)

if __name__ == "__main__":
    result = simulate(graph, seed=0)
    print(result.to_pandas().iloc[[99, 199, 299]])
    result.plot().savefig("level_loop.png")
