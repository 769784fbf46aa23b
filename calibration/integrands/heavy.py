"""Skewed and heavy-tailed laws."""

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from calibration.integrands.geometry import importances
from calibration.integrands.integrand import Form
from calibration.integrands.laws import NORMAL, dimension, log_uniform
from calibration.integrands.means import inverse_moment
from calibration.integrands.smooth import cosines


def lognormal_powers(rng: Generator) -> Form:
    """A product of powers of lognormal inputs, whose logarithm has a deviation of 1 to 2.3."""
    dim = dimension(rng, 2, 10)
    spreads, total = rng.uniform(0.2, 0.8, dim), rng.uniform(1, 2.3)
    powers = total * importances(rng, dim) * rng.choice([-1, 1], dim) / spreads
    laws = [stats.lognorm(spread) for spread in spreads]
    return Form(lambda X: (X**powers).prod(1), laws, np.exp(total**2 / 2))


def skewed_sums(rng: Generator) -> Form:
    """(a·x)(b·x)¹⁻ᵖ for gamma inputs of small shape, with the mean found as in `smooth.ratios`."""
    dim, power = dimension(rng, 2, 8), rng.uniform(0.2, 0.8)
    shapes, (a, b) = log_uniform(rng, 0.3, 2, dim), rng.dirichlet(np.ones(dim), 2)

    def log_laplace(t):
        scales = 1 / (1 + np.outer(t, b))
        covariance = scales**2 @ (shapes * a * b)
        moment = (scales @ (shapes * a)) * (scales @ (shapes * b)) + covariance
        with np.errstate(divide="ignore"):
            return np.log(moment) + np.log(scales) @ shapes

    laws = [stats.gamma(shape) for shape in shapes]
    mean = inverse_moment(log_laplace, power)
    return Form(lambda X: (X @ a) * (X @ b) ** (1 - power), laws, mean)


def pareto_claims(rng: Generator) -> Form:
    """A claim with a mean but no variance, times a smooth exposure."""
    index, exposure = rng.uniform(1.4, 1.95), cosines(rng, [NORMAL] * dimension(rng, 1, 3))

    def f(X):
        return X[:, 0] * (3 + exposure.f(X[:, 1:]))

    mean = index / (index - 1) * (3 + exposure.mean)
    return Form(f, [stats.pareto(index), *exposure.inputs], mean, finite_variance=False)


def student_returns(rng: Generator) -> Form:
    """A portfolio of Student's t returns, with cross terms and costs on their absolute values."""
    dim = dimension(rng, 2, 8)
    degrees, costs = rng.uniform(3, 7, dim), importances(rng, dim)
    holdings, crossed = rng.normal(size=dim) * costs, np.triu(rng.normal(size=(dim, dim)), 1) / dim
    absolute = 2 * np.sqrt(degrees) / ((degrees - 1) * special.beta(degrees / 2, 0.5))

    def f(X):
        return (X * (holdings + X @ crossed)).sum(1) + np.abs(X) @ costs

    return Form(f, [stats.t(degree) for degree in degrees], absolute @ costs)
