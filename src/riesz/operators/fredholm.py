"""Integral operators with a kernel function of the user's own."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from riesz.checks import Array, as_choice
from riesz.operators.base import Interval, Operator, as_function, as_interval, evaluate
from riesz.operators.cells import integrate_cells
from riesz.operators.grid import Grid


@dataclass(frozen=True)
class Fredholm(Operator):
    """(Af)(x) = ∫ a(x, t) f(t) dt.

    Parameters
    ----------
    a
        A function that broadcasts. It may be complex, and may have kinks, jumps and integrable
        singularities.
    domain
        The ends of the integral.
    scale
        With "log" the integral is over ln t.

    Examples
    --------
    >>> Fredholm(np.minimum, (0, 1))(lambda t: 8.0, [0.5]).round(9)
    array([3.])
    """

    a: Callable[[Array, Array], Array]
    domain: Interval
    scale: str = "linear"

    def __post_init__(self) -> None:
        as_function(self.a, "a")
        as_choice(self.scale, "scale", ("linear", "log"))
        object.__setattr__(self, "domain", as_interval(self.domain, self.log))

    @property
    def log(self) -> bool:
        return self.scale == "log"

    def integrand(self, x: Array, t: Array) -> Array:
        """Return what multiplies f(t), over the whole domain."""
        return evaluate(self.a, "a", np.broadcast_shapes(x.shape, t.shape), x, t)

    def matrix(self, x: Array, grid: Grid) -> Array:
        return integrate_cells(self.integrand, x, grid.axes[0])


@dataclass(frozen=True)
class Volterra(Fredholm):
    """(Af)(x) = ∫ a(x, t) f(t) dt from the lower end of the domain up to x.

    `a` need not be defined for t > x, and may be singular at t = x.

    Examples
    --------
    >>> Volterra(lambda x, t: (x - t) ** -0.5, (0, 1))(lambda t: 1.0, [0.25]).round(5)
    array([1.])
    """

    @property
    def reach(self) -> Interval:
        return self.domain

    @property
    def open_ends(self) -> list[tuple[bool, bool]]:
        # The integral starts at the lower end, and no x lies beyond the upper.
        return [(False, False)]

    def integrand(self, x: Array, t: Array) -> Array:
        def causal(x: Array, t: Array) -> Array:
            return np.where(t < x, self.a(x, np.minimum(t, np.nextafter(x, -math.inf))), 0)

        return evaluate(causal, "a", np.broadcast_shapes(x.shape, t.shape), x, t)
