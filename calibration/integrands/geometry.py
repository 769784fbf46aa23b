"""Random directions, quadratic forms and surfaces, with their means under the normal law."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

from calibration.integrands.laws import log_uniform
from calibration.integrands.means import radial_mean


def direction(rng: np.random.Generator, dim: int) -> np.ndarray:
    vector = rng.normal(size=dim)
    return vector / np.linalg.norm(vector)


def frame(rng: np.random.Generator, dim: int, count: int | None = None) -> np.ndarray:
    """Orthonormal columns. Standard normal inputs stay so in this frame."""
    return np.linalg.qr(rng.normal(size=(dim, count or dim)))[0]


def importances(rng: np.random.Generator, dim: int) -> np.ndarray:
    """A unit vector whose entries decay like a random power, from not at all to fast."""
    sizes = np.arange(1, dim + 1) ** -rng.uniform(0, 1.5)
    return sizes / np.linalg.norm(sizes)


def directions(rng: np.random.Generator, dim: int, count: int) -> np.ndarray:
    """Rows of about unit length, from a normal law with random principal axes."""
    return rng.normal(size=(count, dim)) * importances(rng, dim) @ frame(rng, dim)


def twist(rng: np.random.Generator, dim: int, rate: float) -> Callable:
    """A map that bends planes and keeps the standard normal law.

    It turns each sphere about the origin by an angle that grows with the radius.
    """
    axes = frame(rng, dim)

    def twisted(Z):
        Y = Z @ axes
        angle = rate * ((Z**2).sum(1) - dim) / np.sqrt(2 * dim)
        turned = (Y[:, 0] + 1j * Y[:, 1]) * np.exp(1j * angle)
        return np.column_stack([turned.real, turned.imag, Y[:, 2:]])

    return twisted


class Quadratic(NamedTuple):
    """q(z) = Σ λⱼ (uⱼ·z − cⱼ)², for orthonormal axes u, curvatures λ and a centre c."""

    axes: np.ndarray
    curvatures: np.ndarray
    centre: np.ndarray

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        return (Z @ self.axes - self.centre) ** 2 @ self.curvatures

    def log_laplace(self, t):
        """log E exp(−tq) = −Σ [log(1 + 2tλ) / 2 + tλc² / (1 + 2tλ)], also for complex t."""
        rates = np.multiply.outer(t, self.curvatures)
        return -(np.log(1 + 2 * rates) / 2 + rates * self.centre**2 / (1 + 2 * rates)).sum(-1)


def quadratic(rng: np.random.Generator, dim: int, trace: float) -> Quadratic:
    curvatures = trace * importances(rng, dim) ** 2
    return Quadratic(frame(rng, dim), curvatures, rng.normal(0, 0.7, dim))


class Paraboloid(NamedTuple):
    """The surface y₀ = distance + bend · (y₁² + … + yₖ²), in a frame y."""

    axes: np.ndarray
    distance: float
    bend: float

    def excess(self, Z: np.ndarray) -> np.ndarray:
        Y = Z @ self.axes
        return Y[:, 0] - self.distance - self.bend * (Y[:, 1:] ** 2).sum(1)

    def probability(self) -> float:
        """Of a positive excess."""
        origin = np.zeros(self.axes.shape[1] - 1)
        return radial_mean(lambda r: stats.norm.sf(self.distance + self.bend * r**2), origin)


def paraboloid(rng: np.random.Generator, dim: int, distance: float, bend: float) -> Paraboloid:
    """Curved in a random number of directions, by up to `bend` in all."""
    curved = rng.integers(1, dim)
    bend *= log_uniform(rng, 0.3, 1) * rng.choice([-1, 1]) / curved
    return Paraboloid(frame(rng, dim, curved + 1), distance, bend)


def mean_excess(threshold):
    """E max(z − threshold, 0) for a standard normal z."""
    return stats.norm.pdf(threshold) - threshold * stats.norm.sf(threshold)
