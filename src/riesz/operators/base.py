"""What every operator provides, and the checks that they share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from riesz.checks import Array, as_finite, as_numbers
from riesz.errors import InputError
from riesz.operators.grid import SLACK, Axis, Grid

Interval = tuple[float, float]

# A block of matrix rows holds about this many entries, which keeps its work in cache.
BLOCK_ENTRIES = 2**16
# Applying an operator to a known function doubles the nodes until the values agree to this.
AGREEMENT = 1e-9
# The grids that it tries, on a line and on a plane.
LADDERS = {1: (129, 513, 2049, 8193), 2: (257,)}


class Unknown(NamedTuple):
    """What is known of a parameter before the data. A positive range is taken in logarithms.

    Attributes
    ----------
    low, high
        Its range. The fit stays within it, unless `limits` allow more.
    start
        Where the fit starts. Without it, the range is scanned.
    prior
        The mean and the deviation of a normal prior, in place of a flat one.
    like_offset
        Whether f and an offset can make up for it, so that it is left at its start if the baseline
        holds an offset.

    Examples
    --------
    >>> Unknown(-1, 1).moved(0, 1 / 4), Unknown(1, 100).moved(1, 1 / 2)
    (0.5, 10.0)
    """

    low: float
    high: float
    start: float | None = None
    prior: Interval | None = None
    limits: Interval | None = None
    like_offset: bool = False

    @property
    def reach(self) -> Interval:
        """The least and the greatest value that a fit may give it."""
        return self.limits or (self.low, self.high)

    def moved(self, value: float, share: float) -> float:
        """Return the value that lies this share of the range further on."""
        low, high = self.low, self.high
        return float(value * (high / low) ** share if low > 0 else value + share * (high - low))

    def share(self, value: float) -> float:
        """Return how far along the range a value lies."""
        way = value * math.log(value / self.low) if self.low > 0 else value - self.low
        return way / self.width(value)

    def width(self, value: float) -> float:
        """Return the derivative of `moved` in the share."""
        return value * math.log(self.high / self.low) if self.low > 0 else self.high - self.low


class Labels(NamedTuple):
    """What figures call the places of measurement, the data, the variable of f, and f."""

    x: str = "x"
    y: str = "data"
    t: str = ""
    f: str = "f"


class Operator(ABC):
    """A linear map from a function f on a domain to values (Af)(x).

    A new operator sets `domain` and writes `matrix`. `check_operator` tests the result.

    Examples
    --------
    >>> from riesz.operators import Volterra
    >>> Volterra(lambda x, t: 1.0, (0, 1))(lambda t: 2 * t, [0.5, 1.0]).round(9)
    array([0.25, 1.  ])
    """

    #: The ends of the domain, or a pair of such ends on a plane.
    domain: Any
    #: Whether f is the right half of an even function, as a radial profile is.
    even: ClassVar[bool] = False
    #: The letter for the variable of f in figures.
    symbol: ClassVar[str] = "t"
    #: The names of the axes in figures, with units where the operator fixes them.
    labels: ClassVar[Labels] = Labels()
    #: The nodes along each axis of a plane, unless the user asks for another number.
    plane_nodes: ClassVar[int] = 64

    @abstractmethod
    def matrix(self, x: Array, grid: Grid) -> Any:
        """Return the map from f's values at the grid's nodes to (Af)(x).

        It is a dense array on a line, and may be sparse or a `LinearOperator` on a plane.
        """

    @property
    def dim(self) -> int:
        """The number of coordinates of f."""
        return np.ndim(self.domain)

    @property
    def log(self) -> bool:
        """Whether f is a density in ln t."""
        return False

    @property
    def reach(self) -> Interval:
        """The least and the greatest x that the operator can measure."""
        return -math.inf, math.inf

    @property
    def open_ends(self) -> list[tuple[bool, bool]]:
        """For each axis, whether f could go on below and above the domain, and so be measured."""
        return [(not self.even, True)] * self.dim

    def grid(self, size: int, degree: int) -> Grid:
        """Return a grid over the domain with `size` nodes along each axis."""
        sides = [self.domain] if self.dim == 1 else self.domain
        return Grid(tuple(Axis.even(ends, size, degree, self.log) for ends in sides))

    def low_rank(self, x: Array, grid: Grid) -> tuple[Callable[[Array], Array], Array] | None:
        """Return `few` and a real `mixing`, with matrix(x) = few(x) @ mixing for any of these x.

        An operator that can do this with few columns makes tall data much quicker.
        """
        return None

    def factors(self) -> "tuple[Operator, Operator] | None":
        """Return the two operators on a line whose product this is, if there are such."""
        return None

    def unknowns(self, x: Array, y: Array) -> dict[str, Unknown]:
        """Return the parameters that `invert` is to fit to the curve y(x), by name.

        Until they are given, `matrix` must work with any plausible values in their place.
        """
        return {}

    def given(self, **values: float) -> "Operator":
        """Return the operator with some of its parameters set. In a dataclass, they are fields."""
        return replace(self, **values) if values else self  # type: ignore[type-var]

    def support(self, t: Array) -> Array:
        """Return whether f may differ from zero at each point of the domain."""
        return np.ones(len(t), dtype=bool)

    def as_x(self, x: Any) -> Array:
        """Return the places of measurement, shape (n,) or (n, 2), after checking them."""
        x = as_finite(x, "x")
        if self.dim == 2:
            if x.ndim != 2 or x.shape[1] != 2:
                raise InputError(f"x has shape {x.shape}. {self.name} needs pairs, shape (n, 2).")
            return x
        if x.ndim > 2 or x.shape[1:] not in [(), (1,)]:
            raise InputError(f"x has shape {x.shape}. {self.name} needs a flat list, shape (n,).")
        return self.within_reach(x.ravel())

    def within_reach(self, x: Array, name: str = "x") -> Array:
        """Return x, or name its first entry that the operator cannot measure."""
        lower, upper = self.reach
        slack = SLACK * (upper - lower) if upper - lower < math.inf else 0
        outside = np.flatnonzero((x < lower - slack) | (x > upper + slack))
        if len(outside):
            raise InputError(
                f"{name} is {x[outside[0]]:g} at row {outside[0]} ({len(outside)} of {len(x)} "
                f"rows), outside the range [{lower:g}, {upper:g}] of {self.name}. Check the "
                "units of x, or remove those rows."
            )
        return np.clip(x, lower, upper)

    @property
    def name(self) -> str:
        """The operator's name in messages."""
        return type(self).__name__

    def apply(self, x: Array, grid: Grid, values: Array) -> Array:
        """Return (Af)(x) for f's values at the nodes, in memory that does not grow with x."""
        if self.dim == 2:
            return self.matrix(x, grid) @ values
        step = max(1, BLOCK_ENTRIES // grid.size)
        rows: Callable[[Array], Array] = partial(self.matrix, grid=grid)
        if len(x) > step and (factored := self.low_rank(x, grid)):
            rows, values = factored[0], factored[1] @ values
        return np.concatenate(
            [rows(part) @ values for part in np.split(x, range(step, len(x), step))]
        )

    def __call__(self, f: Callable[[Array], Array], x: Any) -> Array:
        """Return (Af)(x) for a vectorised function f: the data of a perfect instrument."""
        x = self.as_x(x)
        previous: Array | float = np.inf
        for size in LADDERS[self.dim]:
            grid = self.grid(size, degree=3 if self.dim == 1 else 1)
            current = self.apply(x, grid, evaluate(f, "f", (grid.size,), grid.nodes))
            if np.all(abs(current - previous) <= AGREEMENT * abs(current).max(initial=0)):
                break
            previous = current
        return current


def evaluate(function: Callable[..., Any], name: str, shape: tuple[int, ...], *at: Array) -> Array:
    """Call a user's function on arrays, and return numbers of this shape with no NaN in them."""
    try:
        with np.errstate(all="ignore"):
            values = np.broadcast_to(as_numbers(function(*at), name, complex_ok=True), shape)
    except (TypeError, ValueError) as error:
        shapes = " and ".join(str(array.shape) for array in at)
        raise InputError(
            f"{name} must take arrays of shape {shapes} and return shape {shape} ({error}). "
            "Write it with NumPy's functions, or wrap it in np.vectorize."
        ) from error
    if np.isnan(values).any():
        index = tuple(np.argwhere(np.isnan(values))[0])
        where = [np.broadcast_to(a, shape + a.shape[len(shape) :])[index].tolist() for a in at]
        raise InputError(f"{name} returned NaN at {where}. Define it there, or narrow the domain.")
    return values


def as_function(value: Any, name: str) -> Callable[..., Any]:
    """Return a callable, or say that it is not one."""
    if not callable(value):
        raise InputError(f"{name} must be a function, not {type(value).__name__}.")
    return value


def as_interval(domain: Any, log: bool = False) -> Interval:
    """Return the two ends of a domain, in order, and positive on a logarithmic scale."""
    ends = as_finite(domain, "domain")
    if ends.shape != (2,) or not ends[0] < ends[1]:
        raise InputError(f"domain must be (lower, upper) with lower < upper, not {domain!r}.")
    if log and ends[0] <= 0:
        raise InputError(
            f"domain starts at {ends[0]:g}, but its scale is logarithmic. Start it above zero."
        )
    return float(ends[0]), float(ends[1])
