"""Landweber's iteration: gradient descent, stopped early."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from riesz.checks import Array
from riesz.filters.base import Filter, Product


@dataclass(frozen=True)
class Landweber(Filter):
    """ζ(t) = (1 − (1 − t/T)^k) / t after k = T/λ steps, where T is the largest eigenvalue.

    Examples
    --------
    >>> Landweber().gain(np.array([1.0, 0.5]), 0.5)
    array([1. , 1.5])
    """

    name = "landweber"
    qualification = np.inf
    discrete = True

    def gain(self, t: Array, regularization: Array) -> Array:
        norm = np.max(t)
        steps = np.rint(norm / regularization)
        below_one = np.minimum(t / norm, np.nextafter(1, 0))
        return -np.expm1(steps * np.log1p(-below_one)) / t

    def levels(self, t: Array, grid: Array) -> Array:
        return np.append(grid[0], t[0] / np.unique(np.ceil(t[0] / grid)))

    def regularization_after(self, steps: int, t: Array, projections: Array) -> Array:
        return t[0] / steps

    def iterates(self, product: Product, b: Array, norm: float) -> Iterator[Array]:
        x = b / norm
        while True:
            yield x
            x = x + (b - product(x)) / norm
