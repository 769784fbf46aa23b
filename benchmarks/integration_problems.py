"""The problems of the worked examples: the flow through a borehole, and a marginal likelihood."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import differentiate, optimize, stats

from calibration.integrands.laws import quantiles


class Model(NamedTuple):
    function: Callable
    inputs: list

    def points(self, U):
        return quantiles(self.inputs, U)

    def on_cube(self, U):
        return self.function(self.points(U))


def uniform(*ranges):
    return [stats.uniform(low, high - low) for low, high in ranges]


def borehole(X):
    radius, influence, upper, upper_head, lower, lower_head, length, conductivity = X.T
    spread = np.log(influence / radius)
    losses = 1 + 2 * length * upper / (spread * radius**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (upper_head - lower_head) / (spread * losses)


BOREHOLE = Model(
    borehole,
    [stats.norm(0.1, 0.0161812), stats.lognorm(1.0056, scale=np.exp(7.71)),
     *uniform((63070, 115600), (990, 1110), (63.1, 116), (700, 820), (1120, 1680), (9855, 12045))],
)  # fmt: skip


def logistic_regression(size):
    """The log-likelihood of an intercept and size − 1 slopes, on the breast cancer data."""
    from sklearn.datasets import load_breast_cancer

    X, y = load_breast_cancer(return_X_y=True)
    columns = np.column_stack([np.ones(len(y)), stats.zscore(X[:, : size - 1])])
    signed = columns.T * (2 * y - 1)
    return lambda B: -np.logaddexp(0, -B @ signed).sum(1)


def logistic_evidence(size, count):
    """The log evidence under N(0, 25 I) and its standard error, by plain importance sampling.

    The proposal is Student's t about the posterior's mode, with its curvature.
    """
    log_likelihood = logistic_regression(size)
    prior = stats.multivariate_normal(np.zeros(size), 25)

    def cost(b):
        return (
            -log_likelihood(np.moveaxis(b, 0, -1).reshape(-1, size)).reshape(b.shape[1:])
            + (b**2).sum(0) / 50
        )

    mode = optimize.minimize(cost, np.zeros(size)).x
    curvature = differentiate.hessian(cost, mode, initial_step=0.01, maxiter=1).ddf
    proposal = stats.multivariate_t(
        mode, np.linalg.inv((curvature + curvature.T) / 2), df=12, seed=0
    )
    draws = (proposal.rvs(2**12) for _ in range(count >> 12))
    logs = np.concatenate([log_likelihood(B) + prior.logpdf(B) - proposal.logpdf(B) for B in draws])
    weights = np.exp(logs - logs.max())
    return logs.max() + np.log(weights.mean()), stats.sem(weights) / weights.mean()
