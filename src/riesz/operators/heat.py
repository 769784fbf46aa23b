"""Diffusion along a rod whose ends are held at zero."""

from dataclasses import dataclass

import numpy as np

from riesz.checks import Array, as_positive
from riesz.operators.base import Interval, Operator, as_interval
from riesz.operators.cells import integrate_cells
from riesz.operators.grid import Grid

# On a unit rod, six images are exact to rounding before this time, and 20 sine modes after it.
SHORT_TIME = 0.01
MODES = np.pi * np.arange(1, 21)


@dataclass(frozen=True)
class Heat(Operator):
    """The temperature at x once u_t = u_xx has acted on the profile f for this time.

    Examples
    --------
    >>> Heat(np.log(2), (0, np.pi))(np.sin, [np.pi / 2]).round(7)
    array([0.5])
    """

    time: float
    domain: Interval

    def __post_init__(self) -> None:
        as_positive(self.time, "time")
        object.__setattr__(self, "domain", as_interval(self.domain))

    @property
    def reach(self) -> Interval:
        return self.domain

    @property
    def open_ends(self) -> list[tuple[bool, bool]]:
        # The rod ends where the domain does.
        return [(False, False)]

    def matrix(self, x: Array, grid: Grid) -> Array:
        (axis,), (lower, upper) = grid.axes, self.domain
        length = upper - lower
        time = self.time / length**2
        if time >= SHORT_TIME:
            t, weights = axis.quadrature(6)
            amplitudes = np.sin(np.outer(MODES, t - lower) / length) @ weights * 2 / length
            return (
                np.sin(np.outer(x - lower, MODES) / length) * np.exp(-time * MODES**2) @ amplitudes
            )

        def images(x: Array, t: Array) -> Array:
            x, t = (x - lower) / length, (t - lower) / length
            total = sum(
                sign * np.exp(-np.minimum((x - sign * t + shift) ** 2 / (4 * time), 200))
                for sign, shift in [(1, -2), (1, 0), (1, 2), (-1, -2), (-1, 0), (-1, 2)]
            )
            return total / (length * np.sqrt(4 * np.pi * time))

        return integrate_cells(images, x, axis)
