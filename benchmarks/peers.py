"""What an expert gets from other tools: each is tuned over a grid, by free run on the last quarter of the
training record, and then fitted on all of it. Each returns `simulate(u, y_init)`.
"""

import itertools
import warnings

import numpy as np

ORDERS = (1, 2, 3, 5, 8)


class Lagged:
    """A NARX model around any regressor, on standardised signals."""

    def __init__(self, make, order, delay):
        self.make, self.order, self.delay, self.depth = make, order, delay, max(order, order + delay - 1)

    def row(self, u, y, k):
        return np.append(u[k - self.delay - self.order + 1 : k - self.delay + 1], y[k - self.order : k])

    def fit(self, u, y):
        self.f = self.make(np.array([self.row(u, y, k) for k in range(self.depth, len(y))]), y[self.depth :])
        return self

    def simulate(self, u, first):
        y = np.vstack([first, np.zeros((len(u) - len(first), first.shape[1]))])
        for k in range(len(first), len(u)):
            y[k] = np.clip(self.f(self.row(u, y, k)), -1e3, 1e3)
        return y


def least_squares(X, Y):
    weights = np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]), Y)[0]
    return lambda x: x @ weights[:-1] + weights[-1]


def kernel_ridge(gamma, alpha):
    from sklearn.kernel_ridge import KernelRidge

    def make(X, Y):
        every = -(-len(X) // 1500)
        model = KernelRidge(alpha, kernel="rbf", gamma=gamma / X.shape[1]).fit(X[::every], Y[::every])
        # Its own predict, without the checks that would take most of the time.
        return lambda x: np.exp(-model.gamma * ((model.X_fit_ - x) ** 2).sum(axis=1)) @ model.dual_coef_

    return make


class Polynomial:
    """SysIdentPy's FROLS. It has one output, so several get a model each."""

    def __init__(self, degree, order, delay, terms):
        self.settings = degree, order, list(range(max(delay, 1), max(delay, 1) + order)), terms

    def fit(self, u, y):
        from sysidentpy.basis_function import Polynomial
        from sysidentpy.model_structure_selection import FROLS
        from sysidentpy.parameter_estimation import LeastSquares

        degree, order, lags, terms = self.settings
        self.models = [
            FROLS(
                ylag=order,
                xlag=lags if u.shape[1] == 1 else [lags] * u.shape[1],
                n_terms=terms,
                order_selection=False,
                estimator=LeastSquares(),
                basis_function=Polynomial(degree),
            )
            for _ in y.T
        ]
        for model, column in zip(self.models, y.T, strict=True):
            model.fit(X=u, y=column[:, None])
        return self

    def simulate(self, u, first):
        skip = len(first) - self.models[0].max_lag
        runs = [model.predict(X=u[skip:], y=first[skip:, [i]]) for i, model in enumerate(self.models)]
        return np.vstack([first[:skip], np.hstack(runs)])


def tuned(candidates, u, y, init):
    cut = len(u) * 3 // 4

    def error(model):
        try:
            run = model.fit(u[:cut], y[:cut]).simulate(u[cut - init :], y[cut - init : cut])
        except (ValueError, IndexError, np.linalg.LinAlgError):  # more terms than the lags offer
            return np.inf
        return np.nan_to_num(np.mean((run[init:] - y[cut:]) ** 2), nan=np.inf)

    return min(candidates, key=error).fit(u, y)


def peers(u, y, init):
    """By name. u and y are standardised, with a column for each channel."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        linear = [Lagged(least_squares, n, d) for n in (*ORDERS, 12) for d in range(init - n + 2) if d <= 20]
        arx = tuned(linear, u, y, init)
        delays = {1, max(arx.delay, 1)}
        orders = [(n, d) for n in ORDERS for d in delays if n + d - 1 <= init]
        grid = itertools.product(orders, (0.01, 0.1, 1), (1e-5, 1e-3, 0.1))
        ridge = tuned([Lagged(kernel_ridge(gamma, alpha), *lags) for lags, gamma, alpha in grid], u, y, init)
        degrees = (2, 3) if u.shape[1] == 1 else (2,)
        grid = itertools.product(degrees, [lags for lags in orders if lags[0] <= 5], (5, 10, 20))
        frols = tuned([Polynomial(degree, *lags, terms) for degree, lags, terms in grid], u, y, init)
    return {"ARX": arx, "SysIdentPy": frols, "KernelRidge": ridge}
