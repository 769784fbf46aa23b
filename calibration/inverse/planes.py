"""Small problems on a plane, whose data are exact by construction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from calibration.inverse import noises
from calibration.inverse.instruments import WEIGHTS, U, length, places
from calibration.inverse.problem import Inversion, Truth
from calibration.inverse.shapes import gaussian, log_uniform
from riesz import operators

POINTS = 400


@dataclass(frozen=True)
class Table:
    """Draws a sum of products of shapes, under an instrument on a line along each axis."""

    shapes: Sequence[Callable]
    instruments: tuple[Callable, Callable]
    counts: tuple[int, int]
    nonnegative: bool = False

    def __call__(self, rng):
        first, second = (
            draw(rng, count) for draw, count in zip(self.instruments, self.counts, strict=True)
        )
        terms = [
            [rng.choice(self.shapes)(rng) for _ in range(2)] for _ in range(rng.integers(1, 3))
        ]
        exact = sum(np.outer(first.matrix @ f(U), second.matrix @ g(U)) for f, g in terms)
        _, y, _ = noises.white(rng, None, exact.ravel())

        u, v = rng.random((2, POINTS))
        points = np.column_stack([places(first.operator, u), places(second.operator, v)])
        masses = sum(f(U) * (g(U) @ WEIGHTS) for f, g in terms) * WEIGHTS
        masses *= length(first.operator) * length(second.operator)
        truth = Truth(points, sum(f(u) * g(v) for f, g in terms), masses.sum(), masses.sum())
        scale = np.log if first.operator.log else np.asarray
        positions = scale(places(first.operator, U))
        truth = truth.with_mean(lambda t: scale(t[:, 0]), positions, masses)

        operator = operators.Product(first.operator, second.operator)
        options = {"nonnegative": self.nonnegative}
        return Inversion(operator, (first.x, second.x), y.reshape(exact.shape), options, truth)


def tomography(rng):
    """Discs and Gaussian hills within the unit disc, seen along random rays."""
    count, rays = rng.integers(2, 6), round(log_uniform(rng, 300, 1500))
    centres = 0.45 * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
    radii, heights = rng.uniform(0.15, 0.5, count), rng.uniform(0.3, 1, count)
    # A hill of this width has died away to under 1e-4 at the rim.
    widths, is_disc = radii / 4, rng.random(count) < 0.5

    x = rng.uniform([0, -1], [np.pi, 1], (rays, 2))
    misses = x[:, 1:] - (centres * np.exp(-1j * x[:, :1])).real
    chords = 2 * np.sqrt(np.maximum(radii**2 - misses**2, 0))
    exact = np.where(is_disc, chords, np.sqrt(2 * np.pi) * widths * gaussian(misses / widths))
    x, y, _ = noises.white(rng, x, exact @ heights)

    points = np.sqrt(rng.random(POINTS)) * np.exp(2j * np.pi * rng.random(POINTS))
    distances = abs(points[:, None] - centres)
    values = np.where(is_disc, distances < radii, gaussian(distances / widths)) @ heights
    masses = heights * np.pi * np.where(is_disc, radii**2, 2 * widths**2)
    truth = Truth(np.column_stack([points.real, points.imag]), values, masses.sum(), masses.sum())
    truth = truth.with_mean(lambda t: t[:, 0], centres.real, masses)
    within = np.average(np.where(is_disc, radii / 2, widths) ** 2, weights=masses)
    truth = truth._replace(deviation=np.sqrt(truth.deviation**2 + within))
    return Inversion(operators.Radon(1.0), x, y, {}, truth)
