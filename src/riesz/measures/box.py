"""The plain integral over a box, whose ends may be infinite."""

from typing import Any

import numpy as np

from riesz.checks import Array, as_numbers
from riesz.errors import InputError
from riesz.measures.base import Measure, per_coordinate
from riesz.measures.uniform import Uniform


class Box(Measure):
    """The plain integral over a box.

    Parameters
    ----------
    lower, upper : float or array_like of shape (dim,)
        The ends of each coordinate, which may be infinite. Reversed ends change the sign.

    Notes
    -----
    A half-line is reached through u / (1 - u), and the whole line through tan(π(u - 1/2)). Both
    have the long tails that an integrand with algebraic decay needs.

    Examples
    --------
    >>> Box([0, 3], [2, 0]).mass
    -6.0
    """

    def __init__(self, lower: Any, upper: Any) -> None:
        self.lower, self.upper = per_coordinate(
            lower=as_numbers(lower, "lower"), upper=as_numbers(upper, "upper")
        )
        if np.isnan([self.lower, self.upper]).any():
            raise InputError(f"{self!r} has an end that is NaN. Give numbers, or ±inf.")
        self.dim = len(self.lower)
        low, high = np.minimum(self.lower, self.upper), np.maximum(self.lower, self.upper)
        infinite_ends = (np.isinf(low) * 1 + np.isinf(high)) * (low < high)
        self._half_lines, self._lines = infinite_ends == 1, infinite_ends == 2
        self.bounded = not infinite_ends.any()
        # Unbounded coordinates start out on the unit interval, and are stretched from there.
        finite = np.nan_to_num([low, high], posinf=0, neginf=0)
        self._uniform = Uniform(*np.where(infinite_ends > 0, [[0], [1]], finite))
        self._ends = np.where(np.isinf(low), high, low)[self._half_lines]
        self._directions = np.where(np.isinf(low), -1.0, 1.0)[self._half_lines]
        sign = (-1.0) ** np.count_nonzero(self.upper < self.lower)
        with np.errstate(all="ignore"):
            volume = np.prod(self._uniform.width)
            # In many dimensions the running product can leave the range of floats on its way.
            self.mass = float(sign * (volume if 0 < volume < np.inf else np.exp(self.log_mass)))

    def parameters(self) -> dict[str, Any]:
        return {"lower": self.lower, "upper": self.upper}

    @property
    def log_mass(self) -> float:
        with np.errstate(divide="ignore"):
            return float(np.log(self._uniform.width).sum())

    @property
    def marginals(self) -> tuple[Measure, ...]:
        return tuple(map(Box, self.lower, self.upper))

    def from_unit(self, U: Array) -> Array:
        X = self._uniform.from_unit(U)
        if not self.bounded:
            u = U[:, self._half_lines]
            X[:, self._half_lines] = self._ends + self._directions * u / (1 - u)
            X[:, self._lines] = np.tan(np.pi * (U[:, self._lines] - 0.5))
        return X

    def carry(self, U: Array) -> Array:
        return self._uniform.carry(U) if self.bounded else self.from_unit(U)

    def to_unit(self, X: Array) -> Array:
        U = self._uniform.to_unit(X)
        distances = self._distances(X)
        U[:, self._half_lines] = distances / (1 + np.abs(distances))
        U[:, self._lines] = np.arctan(X[:, self._lines]) / np.pi + 0.5
        return U

    def log_weight(self, X: Array) -> Array | None:
        if self.bounded:
            return None
        half_lines = 2 * np.log1p(np.abs(self._distances(X)))
        lines = np.log(np.pi) + np.log1p(X[:, self._lines] ** 2)
        return half_lines.sum(axis=1) + lines.sum(axis=1)

    def contains(self, X: Array) -> Array:
        low, high = np.minimum(self.lower, self.upper), np.maximum(self.lower, self.upper)
        return np.all((low <= X) & (high >= X), axis=1)

    def quadrature(self, n: int) -> tuple[Array, Array]:
        """Return the Gauss–Legendre rule in the unit coordinate."""
        nodes, weights = Uniform(0, 1).quadrature(n)
        return self.from_unit(nodes[:, None])[:, 0], weights

    def _distances(self, X: Array) -> Array:
        """How far each half-line's coordinate lies from its finite end."""
        return (X[:, self._half_lines] - self._ends) * self._directions


def is_flat(over: Measure) -> bool:
    """Whether a measure has one density throughout a finite box."""
    return isinstance(over, Uniform) or (isinstance(over, Box) and over.bounded)


def is_infinite(over: Measure) -> bool:
    """Whether a measure is a box with an infinite end, or has one among its parts."""
    return over.log_weight(np.zeros((1, over.dim))) is not None
