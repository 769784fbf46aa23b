"""Integrands whose mass lies in a small part of the domain."""

import numpy as np
from numpy.random import Generator
from scipy import special

from calibration.integrands.geometry import Quadratic, frame
from calibration.integrands.integrand import Form
from calibration.integrands.laws import NORMAL, UNIT, dimension, log_uniform
from calibration.integrands.means import radial_mean


def box_peak(rng: Generator) -> Form:
    """A Gaussian peak that fills 0.1% to 10% of a box."""
    return _in_box(rng, dimension(rng, 2, 8), log_uniform(rng, 1e-3, 0.1))


def wide_box(rng: Generator) -> Form:
    """A density in one to three dimensions, inside limits that were chosen far too wide."""
    return _in_box(rng, dimension(rng, 1, 3), log_uniform(rng, 3e-4, 1e-2))


def cusp(rng: Generator) -> Form:
    """exp(−Σ aⱼ|uⱼ − cⱼ|), whose few large values make a small sample lopsided."""
    dim = dimension(rng, 2, 6)
    rates, centre = rng.uniform(2, 6, dim), rng.uniform(0.2, 0.8, dim)
    mean = (-(np.expm1(-rates * centre) + np.expm1(-rates * (1 - centre))) / rates).prod()
    return Form(lambda U: np.exp(-np.abs(U - centre) @ rates), [UNIT] * dim, mean)


def several_peaks(rng: Generator) -> Form:
    """Two to four tilted peaks, as in a likelihood with several modes."""
    dim, count = dimension(rng, 2, 8), rng.integers(2, 5)
    width = log_uniform(rng, 3e-3, 0.05) ** (1 / dim)
    widths = width * log_uniform(rng, 0.6, 1.6, (count, dim))
    shapes = [Quadratic(frame(rng, dim), 0.5 / w**2, rng.normal(0, 0.8, dim)) for w in widths]
    masses = rng.uniform(0.3, 1, count)
    heights = masses / np.exp([q.log_laplace(1) for q in shapes])
    return Form(lambda Z: heights @ np.exp([-q(Z) for q in shapes]), [NORMAL] * dim, masses.sum())


def shell(rng: Generator) -> Form:
    """Mass along a thin sphere, as in a likelihood that fixes only a distance."""
    dim = dimension(rng, 2, 8)
    centre, radius = rng.normal(0, 0.5, dim), np.sqrt(dim) * rng.uniform(0.5, 1)
    width = log_uniform(rng, 0.02, 0.15)

    def profile(r):
        return np.exp(-(((r - radius) / width) ** 2) / 2)

    mean = radial_mean(profile, centre, max(radius - 9 * width, 0), radius + 9 * width)
    return Form(lambda Z: profile(np.linalg.norm(Z - centre, axis=1)), [NORMAL] * dim, mean)


def _in_box(rng: Generator, dim: int, volume: float) -> Form:
    sides = volume ** (1 / dim) * log_uniform(rng, 0.7, 1.4, dim)
    widths, centre = sides / np.sqrt(2 * np.pi), rng.random(dim)
    inside = special.ndtr((1 - centre) / widths) - special.ndtr(-centre / widths)

    def f(U):
        return np.exp(-(((U - centre) / widths) ** 2).sum(1) / 2)

    return Form(f, [UNIT] * dim, (sides * inside).prod())
