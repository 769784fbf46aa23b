"""Products along the axes, single ridges and sums of pairs: structure that a model can exploit."""

import numpy as np
from numpy.random import Generator

from calibration.integrands.geometry import direction, importances, mean_excess
from calibration.integrands.integrand import Form, Function
from calibration.integrands.laws import NORMAL, dimension, log_uniform, standard_laws
from calibration.integrands.means import expectation

PROFILES = (
    np.sin,
    np.tanh,
    lambda x: np.exp(-(x**2) / 2),
    lambda x: np.logaddexp(0, x),
    lambda x: np.sqrt(4 + x**2) - 2,
    lambda x: x,
)


def product(rng: Generator) -> Form:
    laws = standard_laws(rng, dimension(rng, 1, 20))
    factors, means = _curves(rng, laws)
    sizes = rng.uniform(0.5, 1.5) * importances(rng, len(laws))
    return Form(lambda X: (1 + sizes * factors(X)).prod(1), laws, (1 + sizes * means).prod())


def even_product(rng: Generator) -> Form:
    """exp(−Σ aⱼzⱼ²), whose series on each axis has no odd terms."""
    rates = log_uniform(rng, 0.15, 0.4, dimension(rng, 4, 8))
    return Form(
        lambda Z: np.exp(-(Z**2) @ rates), [NORMAL] * len(rates), np.prod(1 + 2 * rates) ** -0.5
    )


def pairs(rng: Generator) -> Form:
    """Main effects, and interactions between some pairs of inputs."""
    laws = standard_laws(rng, dimension(rng, 3, 32))
    dim = len(laws)
    effects, means = _curves(rng, laws)
    sizes = importances(rng, dim)
    links = np.triu(rng.normal(size=(dim, dim)) * (rng.random((dim, dim)) < 3 / dim), 1) * sizes

    def total(effect):
        return (effect * (sizes + effect @ links)).sum(-1)

    return Form(lambda X: total(effects(X)), laws, total(means))


def ridge(rng: Generator) -> Form:
    dim = dimension(rng, 2, 32)
    axis, profile = direction(rng, dim), _curve(rng)
    return Form(lambda Z: profile(Z @ axis), [NORMAL] * dim, expectation(profile, NORMAL))


def kinked_ridge(rng: Generator) -> Form:
    """A piecewise linear payoff on a weighted sum."""
    dim = dimension(rng, 1, 32)
    axis = direction(rng, dim)
    knots, slopes = rng.normal(size=(2, rng.integers(1, 4)))

    def f(Z):
        return np.subtract.outer(Z @ axis, knots).clip(0) @ slopes

    return Form(f, [NORMAL] * dim, mean_excess(knots) @ slopes)


def _curve(rng: Generator) -> Function:
    profile = PROFILES[rng.integers(len(PROFILES))]
    rate, shift = log_uniform(rng, 0.4, 1.5), rng.normal()
    return lambda x: profile(rate * x + shift)


def _curves(rng: Generator, laws: list) -> tuple[Function, np.ndarray]:
    """A curve of each input, and their means."""
    curves = [_curve(rng) for _ in laws]

    def each(X):
        return np.column_stack([curve(x) for curve, x in zip(curves, X.T, strict=True)])

    return each, np.array(list(map(expectation, curves, laws)))
