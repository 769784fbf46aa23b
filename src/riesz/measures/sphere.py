"""The uniform law on a sphere."""

from typing import Any

import numpy as np

from riesz.checks import Array, as_count
from riesz.measures.base import Measure
from riesz.measures.scores import normal_quantile

# Unit vectors that were written to a file with four digits still count.
_LENGTH_TOLERANCE = 1e-3


class Sphere(Measure):
    """The mean over unit vectors in R^dim.

    Notes
    -----
    A circle is reached by its angle, and the sphere of R³ by its height and longitude, which
    preserve area. In more dimensions, a normal vector is divided by its length.

    Examples
    --------
    >>> Sphere(3).from_unit(np.array([[0.8, 0.25]])).round(3)
    array([[0. , 0.8, 0.6]])
    """

    def __init__(self, dim: int = 3) -> None:
        self.dim = as_count(dim, "dim", least=2)

    def parameters(self) -> dict[str, Any]:
        return {"dim": self.dim}

    @property
    def unit_dim(self) -> int:
        return self.dim - 1 if self.dim <= 3 else self.dim

    @property
    def gaussian_axes(self) -> Array:
        return np.full(self.unit_dim, self.dim > 3)

    def from_unit(self, U: Array) -> Array:
        if self.dim > 3:
            Z = normal_quantile(U)
            return Z / np.linalg.norm(Z, axis=1, keepdims=True)
        angle = 2 * np.pi * U[:, -1]
        circle = np.column_stack([np.cos(angle), np.sin(angle)])
        if self.dim == 2:
            return circle
        u = U[:, :1]
        return np.hstack([2 * np.sqrt(u * (1 - u)) * circle, 2 * u - 1])

    def to_unit(self, X: Array) -> Array:
        if self.dim > 3:
            return super().to_unit(X)
        turns = np.arctan2(X[:, 1], X[:, 0]) / (2 * np.pi) % 1
        return np.column_stack([(X[:, 2:] + 1) / 2, turns])

    def contains(self, X: Array) -> Array:
        return np.abs(np.linalg.norm(X, axis=1) - 1) <= _LENGTH_TOLERANCE
