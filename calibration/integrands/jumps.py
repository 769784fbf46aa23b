"""Discontinuous integrands."""

from itertools import product

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from calibration.integrands.geometry import direction, frame, paraboloid
from calibration.integrands.integrand import Form
from calibration.integrands.laws import NORMAL, UNIFORM, UNIT, dimension, log_uniform
from calibration.integrands.smooth import cosines


def ball(rng: Generator) -> Form:
    """exp(a·z) inside a ball. That factor moves the normal law by a."""
    dim = dimension(rng)
    centre, rate = rng.normal(0, 0.6, dim), rng.uniform(0, 0.6) * direction(rng, dim)
    square = stats.ncx2.ppf(rng.uniform(0.1, 0.7), dim, centre @ centre)
    mean = np.exp(rate @ rate / 2) * stats.ncx2.cdf(square, dim, ((centre - rate) ** 2).sum())

    def f(Z):
        return np.exp(Z @ rate) * (((Z - centre) ** 2).sum(1) < square)

    return Form(f, [NORMAL] * dim, mean)


def cut_box(rng: Generator) -> Form:
    """A step across a plane in a box, on a smooth background.

    In the unit cube, P(a·u < c) = Σ ±(c − a·v)₊ᵈ / (d! ∏ a) over the vertices v.
    """
    dim = dimension(rng, 2, 6)
    normal, background = rng.uniform(0.4, 1, dim), cosines(rng, [UNIFORM] * dim)
    level, height = normal.sum() * rng.uniform(0.3, 0.5), log_uniform(rng, 0.2, 3)
    vertices = np.array(list(product((0, 1), repeat=dim)))
    corners = (-1) ** vertices.sum(1) @ (level - vertices @ normal).clip(0) ** dim
    volume = corners / (special.factorial(dim) * normal.prod())

    def f(X):
        return height * ((0.5 + X / np.sqrt(12)) @ normal < level) + background.f(X)

    return Form(f, background.inputs, height * volume + background.mean)


def threshold(rng: Generator) -> Form:
    """A step in one of up to three inputs, often just beside a round quantile such as ½."""
    dim, place = dimension(rng, 1, 3), rng.uniform(0.05, 0.95)
    if rng.random() < 0.5:
        place = rng.integers(1, 8) / 8 + rng.choice([-1, 1]) * log_uniform(rng, 1e-5, 1e-2)
    slopes = rng.choice([0, 1]) * rng.uniform(-1, 1, dim)
    return Form(lambda U: (U[:, 0] < place) + U @ slopes, [UNIT] * dim, place + slopes.sum() / 2)


def wedge(rng: Generator) -> Form:
    """exp(a·z) where two to four conditions off the axes all hold."""
    dim = dimension(rng)
    faces = rng.integers(2, min(dim, 4) + 1)
    axes, limits = frame(rng, dim, faces), rng.uniform(-1.2, 0.3, faces)
    rate = rng.uniform(0.1, 0.6) * direction(rng, dim)
    mean = np.exp(rate @ rate / 2) * special.ndtr(rate @ axes - limits).prod()
    return Form(lambda Z: np.exp(Z @ rate) * (Z @ axes > limits).all(1), [NORMAL] * dim, mean)


def regime(rng: Generator) -> Form:
    """A step across a curved surface, on a smooth background."""
    dim = dimension(rng)
    surface, height = paraboloid(rng, dim, rng.normal(0, 0.5), bend=0.8), log_uniform(rng, 0.2, 3)
    background = cosines(rng, [NORMAL] * dim)

    def f(Z):
        return height * (surface.excess(Z) > 0) + background.f(Z)

    return Form(f, background.inputs, height * surface.probability() + background.mean)
