"""The uniform law on a box."""

from typing import Any

import numpy as np

from riesz.checks import Array, as_finite, require_finite
from riesz.measures.base import Measure, per_coordinate, stretch


class Uniform(Measure):
    """The mean over a box.

    Parameters
    ----------
    lower, upper : float or array_like of shape (dim,)
        The ends of each coordinate. A coordinate whose ends are equal is held at that value.

    Examples
    --------
    >>> Uniform([0, 10], [1, 20]).from_unit(np.array([[0.5, 0.1]]))
    array([[ 0.5, 11. ]])
    """

    def __init__(self, lower: Any, upper: Any) -> None:
        ends = per_coordinate(lower=as_finite(lower, "lower"), upper=as_finite(upper, "upper"))
        self.lower, self.upper = np.minimum(*ends), np.maximum(*ends)
        with np.errstate(over="ignore"):
            self.width = require_finite(self.upper - self.lower, "upper - lower")
        self.dim = len(self.lower)

    def parameters(self) -> dict[str, Any]:
        return {"lower": self.lower, "upper": self.upper}

    @property
    def marginals(self) -> tuple[Measure, ...]:
        return tuple(map(Uniform, self.lower, self.upper))

    def from_unit(self, U: Array) -> Array:
        return self.carry(np.array(U, float))

    def carry(self, U: Array) -> Array:
        return stretch(U, self.width, self.lower)

    def to_unit(self, X: Array) -> Array:
        return np.divide(
            X - self.lower, self.width, out=np.full(X.shape, 0.5), where=self.width > 0
        )

    def contains(self, X: Array) -> Array:
        return np.all((self.lower <= X) & (self.upper >= X), axis=1)

    def quadrature(self, n: int) -> tuple[Array, Array]:
        """Return the Gauss–Legendre rule."""
        from scipy.special import roots_legendre

        nodes, weights = roots_legendre(n)
        return self.lower + self.width * (nodes + 1) / 2, weights / 2
