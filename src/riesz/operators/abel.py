"""The projection of a function with circular symmetry."""

from dataclasses import dataclass

import numpy as np

from riesz.checks import Array, as_positive
from riesz.operators.base import Interval, Operator
from riesz.operators.grid import Grid, gauss_rule


@dataclass(frozen=True)
class Abel(Operator):
    """(Af)(x) = 2 ∫ f(r) r/√(r² − x²) dr from |x| to the radius.

    The offset x may have either sign, so both halves of a row can be fitted together.

    Examples
    --------
    >>> Abel(5.0)(lambda r: 1.0, [3.0, -4.0]).round(9)
    array([8., 6.])
    """

    radius: float
    even = True
    symbol = "r"

    def __post_init__(self) -> None:
        as_positive(self.radius, "radius")

    @property
    def domain(self) -> Interval:
        return 0.0, float(self.radius)

    @property
    def reach(self) -> Interval:
        return -self.radius, self.radius

    def matrix(self, x: Array, grid: Grid) -> Array:
        # Along the chord, at distance s = √(r² − x²) from its middle, nothing is singular.
        (axis,) = grid.axes
        knots, x = axis.knots / self.radius, abs(x) / self.radius
        along = np.sqrt(np.maximum((knots - x[:, None]) * (knots + x[:, None]), 0))
        lengths = np.diff(along)
        rows, cells = np.nonzero(lengths)
        nodes, weights = gauss_rule(5)
        s = along[rows, cells] + nodes[:, None] * lengths[rows, cells]
        fractions = (np.sqrt(s * s + x[rows] ** 2) - knots[cells]) / np.diff(knots)[cells]
        moments = np.zeros((*lengths.shape, axis.degree + 1))
        term = 2 * self.radius * weights[:, None] * lengths[rows, cells]
        for power in range(axis.degree + 1):
            moments[rows, cells, power] = term.sum(0)
            term *= fractions
        return axis.from_moments(moments)
