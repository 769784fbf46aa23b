"""Continuous integrands whose slope jumps."""

from math import prod

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from calibration.integrands.geometry import directions, frame, mean_excess
from calibration.integrands.integrand import Form
from calibration.integrands.laws import NORMAL, dimension
from calibration.integrands.means import NEGLIGIBLE, integral, radial_mean
from calibration.integrands.smooth import cosines


def hinges(rng: Generator) -> Form:
    """One hidden layer of rectified linear units."""
    dim, units = dimension(rng), rng.integers(3, 11)
    weights, (knots, outputs) = directions(rng, dim, units), rng.normal(size=(2, units))
    lengths = np.linalg.norm(weights, axis=1)
    mean = lengths * mean_excess(knots / lengths) @ outputs
    return Form(lambda Z: (Z @ weights.T - knots).clip(0) @ outputs, [NORMAL] * dim, mean)


def cone(rng: Generator) -> Form:
    """Exponential decay with the distance from a point, line or plane."""
    dim = dimension(rng)
    rank = rng.integers(2, min(dim, 4) + 1)
    axes, centre, rate = frame(rng, dim, rank), rng.normal(0, 0.6, rank), rng.uniform(0.3, 2)

    def f(Z):
        return np.exp(-rate * np.linalg.norm(Z @ axes - centre, axis=1))

    return Form(f, [NORMAL] * dim, radial_mean(lambda r: np.exp(-rate * r), centre))


def weakest_link(rng: Generator) -> Form:
    """The least of several Weibull strengths, whose mean is ∫ ∏ P(xⱼ > t) dt."""
    laws = [
        stats.weibull_min(rng.integers(2, 9), scale=rng.uniform(1, 1.6))
        for _ in range(dimension(rng, 2, 8))
    ]
    end = min(law.isf(NEGLIGIBLE) for law in laws)
    mean = integral(lambda t: prod(law.sf(t) for law in laws), 0, end)
    return Form(lambda X: X.min(1), laws, mean)


def envelope(rng: Generator) -> Form:
    """The largest of several load cases off the axes, on a smooth background."""
    dim = dimension(rng)
    cases = rng.integers(2, min(dim, 6) + 1)
    axes, background = frame(rng, dim, cases), cosines(rng, [NORMAL] * dim)
    means, deviations = rng.normal(0, 0.5, cases), rng.uniform(0.6, 1.5, cases)
    largest = 16 - integral(
        lambda t: special.ndtr((t[:, None] - means) / deviations).prod(1), -16, 16
    )

    def f(Z):
        return (means + deviations * (Z @ axes)).max(1) + background.f(Z)

    return Form(f, background.inputs, largest + background.mean)


def capped_bowl(rng: Generator) -> Form:
    """A squared distance that saturates, so that the kink lies on a sphere."""
    dim = dimension(rng)
    centre, background = rng.normal(0, 0.6, dim), cosines(rng, [NORMAL] * dim)
    cap = stats.ncx2.ppf(rng.uniform(0.3, 0.8), dim, centre @ centre)
    bowl = radial_mean(lambda r: r**2 - cap, centre, high=np.sqrt(cap))

    def f(Z):
        return (((Z - centre) ** 2).sum(1) - cap).clip(max=0) / np.sqrt(dim) + background.f(Z)

    return Form(f, background.inputs, bowl / np.sqrt(dim) + background.mean)
