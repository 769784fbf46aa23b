"""One small run of each job, with a compiled loop among them, for the tests of where they run."""

import numpy as np

import riesz
from riesz import engines, kernels, operators


def three_jobs(_=None):
    rng = np.random.default_rng(0)
    X = rng.random((600, 2))
    y = np.sin(4 * X[:, 0]) * X[:, 1] + 0.05 * rng.standard_normal(600)
    x = np.linspace(0.01, 5, 60)
    decay = np.exp(-x) + 0.01 * rng.standard_normal(60)
    integral = riesz.integrate(lambda x: np.exp(x.prod(axis=1)), riesz.Box([0, 0], 1), rng=0)
    with engines.compiled():
        product = kernels.Gaussian(0.5).matvec(X, X, y)
    return [
        integral.estimate,
        float(product.sum()),
        float(riesz.SpectralRegressor(kernels.Matern(1.5)).fit(X, y).predict([[0.3, 0.4]])[0]),
        float(riesz.invert(operators.Decay((0.01, 100)), x, decay).integral().estimate),
    ]
