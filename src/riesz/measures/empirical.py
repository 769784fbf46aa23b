"""The mean over the rows of a table."""

from typing import Any

import numpy as np

from riesz.checks import Array, as_finite, as_points
from riesz.errors import InputError
from riesz.measures.base import Measure


class Empirical(Measure):
    """The mean over rows.

    Parameters
    ----------
    X : array_like of shape (n, dim)
    weights : array_like of shape (n,), optional
        Not negative. They are scaled to add up to 1.

    Examples
    --------
    >>> Empirical([[1.0], [5.0]], weights=[3, 1]).weights
    array([0.75, 0.25])
    """

    def __init__(self, X: Any, weights: Any = None) -> None:
        self.points = as_points(X)
        n, self.dim = self.points.shape
        if n == 0:
            raise InputError("X has no rows. An empirical measure needs at least one.")
        weights = np.ones(n) if weights is None else as_finite(weights, "weights")
        if weights.shape != (n,):
            raise InputError(f"weights has shape {weights.shape}. Give one for each of {n} rows.")
        if weights.min() < 0 or weights.max() == 0:
            raise InputError(
                f"weights run from {weights.min()} to {weights.max()}. None may be negative, and "
                "one must be positive."
            )
        weights = weights / weights.max()
        self.weights = weights / weights.sum()
        self._steps = np.cumsum(weights)
        self._steps /= self._steps[-1]

    def parameters(self) -> dict[str, Any]:
        return {"X": self.points, "weights": self.weights}

    @property
    def unit_dim(self) -> int:
        return 1

    @property
    def discrete_axes(self) -> Array:
        return np.ones(1, bool)

    def from_unit(self, U: Array) -> Array:
        return self.points[np.searchsorted(self._steps, U[:, 0], side="right")]

    def quadrature(self, n: int) -> tuple[Array, Array]:
        """Return every row, however many nodes are asked for."""
        return self.points[:, 0], self.weights
