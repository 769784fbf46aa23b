"""The interface between the race and the models that compete in it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from riesz.checks import Array
from riesz.kernels.polynomials import Polynomials

# A net leaves about 1/n of each axis bare at its ends. Random points leave that much or more, and
# hide more there, since they also thin out by chance just inside.
RANDOM_GAPS = 3


class Design:
    """Points in the coordinates of a measure's polynomials, of shape (dim, n)."""

    def __init__(self, polynomials: Polynomials, coordinates: Array, ordered: bool = False) -> None:
        self.polynomials, self.coordinates, self.ordered = polynomials, coordinates, ordered
        self.dim, self.count = coordinates.shape
        self._table = polynomials.values(coordinates, 0)

    def basis(self, degree: int) -> Array:
        """The polynomials up to this degree at the points, with shape (dim, degree + 1, n)."""
        if degree >= self._table.shape[1]:
            self._table = self.polynomials.values(self.coordinates, degree)
        return self._table[:, : degree + 1]

    def at_edges(self, degree: int) -> Array:
        """The polynomials at both ends of each axis, or 0 if it has none: (dim, degree + 1, 2)."""
        outermost = np.column_stack([self.coordinates.min(1), self.coordinates.max(1)])
        ends = np.where(self.polynomials.own[:, None], outermost, [-np.sqrt(3), np.sqrt(3)])
        return self.polynomials.values(ends, degree) * ~self.polynomials.normal[:, None, None]

    def gaps(self) -> Array:
        """The share of each axis that counts as unexplored at either end: (dim, 2)."""
        if self.ordered:
            return np.full((self.dim, 2), 1 / self.count)
        reach = np.column_stack([-self.coordinates.min(1), self.coordinates.max(1)])
        bare = (1 - reach / np.sqrt(3)) / 2 * ~self.polynomials.own[:, None]
        return RANDOM_GAPS * bare.clip(1 / self.count)


class Model(Protocol):
    """A fitted stand-in for f."""

    def __call__(self, design: Design) -> Array:
        """Its values at other points, with shape (rows, n)."""

    def smoothness(self) -> float:
        """The order of smoothness that its coefficients show."""


class Fit(NamedTuple):
    """A model with its integral, and the evidence on how far off that is. Rows are outputs."""

    model: Model
    value: Array  # (rows,), the integral of the model
    # The causes of its error, by the names of their factors: (rows,) each, or one for all rows.
    terms: dict[str, Array | float]
    residuals: Array  # (rows, n), each from a fit that left that point out
    spiked: Array  # (rows,), whether a few points contradict an otherwise close fit


@dataclass(frozen=True)
class Contestant:
    """A way to fit, and the sizes at which it is worth its computing time.

    `fit(design, rows, previous)` gets values of about unit range, and the model from its last
    call, or None, as a starting point. It returns None if the design does not suit it.
    """

    name: str
    fit: Callable[[Design, Array, Any], Fit | None]
    most_points: int  # beyond this the model is frozen, and serves as a control variate
    most_dim: int
    least_gain: float  # a frozen model is dropped once it narrows the plain bar less than this
    rigid: bool = False  # whether a jump is sure to leave large residuals at many points
    many_rows: bool = False
