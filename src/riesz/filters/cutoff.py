"""Spectral cut-off, also known as truncated SVD and principal component regression."""

from dataclasses import dataclass

import numpy as np

from riesz.checks import Array
from riesz.filters.base import Filter

# A search tries every count of components up to about 70, and then counts 1.5% apart.
MOST_LEVELS = 400


@dataclass(frozen=True)
class Cutoff(Filter):
    """ζ(t) = 1 / t where t ≥ λ, and 0 elsewhere.

    Examples
    --------
    >>> Cutoff().gain(np.array([2.0, 0.5]), 1.0)
    array([0.5, 0. ])
    """

    name = "cutoff"
    qualification = np.inf
    discrete = True

    def gain(self, t: Array, regularization: Array) -> Array:
        return (t >= regularization) / t

    def levels(self, t: Array, grid: Array) -> Array:
        counts = np.geomspace(1, len(t), MOST_LEVELS).round().astype(int)
        # Halfway to the next eigenvalue, a threshold keeps the same count when rows are held out.
        kept = counts[t[counts - 1] >= grid[-1]]
        following = np.append(t[1:], 0).clip(grid[-1])
        return np.append(grid[0], np.unique(t[kept - 1] * np.sqrt(following / t)[kept - 1])[::-1])

    def regularization_after(self, steps: int, t: Array, projections: Array) -> Array:
        return t[min(steps, len(t)) - 1]
