"""A product Gauss rule on a cell of the unit cube, with an estimate of its error.

The values give the Legendre series of f's integral over all axes but one. The last coefficients are
null rules, and where they fall fast, the error is taken to fall on beyond them (Berntsen and
Espelid, 1991). Points that were evaluated for other reasons are witnesses: the interpolant must
pass through them, or the cell holds something that its nodes have missed.
"""

from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import legendre

from riesz.checks import Array
from riesz.study.tails import HEAVY

# A jump's error is at most this many times the last two coefficients, at nearly every place.
NULL_FACTOR = 3.0
# A singularity's coefficients seem to fall by up to this from pair to pair, through aliasing.
SLOW = 0.4
# The rule is exact for n/2 more pairs of degrees. The fall is trusted for this many of them.
TRUSTED_PAIRS = 3
# At x^−a, halving a cell leaves 2^(a − 1) of its mass. From here on, no bar holds.
PERSISTENT = 2 ** (HEAVY - 1)
GENERATIONS = 4  # over which the growth of a cell's median value is measured
UNRESOLVED = 0.01  # of a cell's mass: an error that a pole within it exceeds
NEGLIGIBLE = np.finfo(float).eps ** 0.5  # of a cell's largest value
LEAST_PART = 1 / 8  # of a cell, that a cut leaves on either side


@cache
def _rule(count: int) -> tuple[Array, Array]:
    """Gauss' nodes on [0, 1], and the matrix from values there to orthonormal coefficients."""
    nodes, weights = legendre.leggauss(count)
    return (nodes + 1) / 2, _basis((nodes + 1) / 2, count).T * weights / 2


def _basis(shares: Array, count: int) -> Array:
    return legendre.legvander(2 * shares - 1, count - 1) * np.sqrt(2 * np.arange(count) + 1)


def _summed(series: Array, bases: list[Array]) -> Array:
    """A product series at the points whose basis values on each axis are given."""
    found = np.tensordot(bases[0], series, 1)
    for basis in bases[1:]:
        found = np.einsum("ik,ik...->i...", basis, found)
    return found


class Witnesses(NamedTuple):
    """Points of the cube, the values there, and the sides of the cell that they were taken in."""

    points: Array
    values: Array
    widths: Array


class Cell:
    """A box with `count` nodes on each axis. Its results have an entry for each output.

    Attributes
    ----------
    integral, mass : array
        Of the values and of their sizes, once it has taken any.
    drift : array
        What the integral loses as the nodes are rounded, by float64's spacing at 1.
    witnesses : list
        The points in or just beside it.
    persistence : array
        The share of its parent's mass and error that it has kept. Near 1, f is singular here.
    """

    def __init__(self, low: Array, high: Array, count: int) -> None:
        self.low, self.high, self.count = low, high, count
        self.volume = float(np.prod(high - low))
        self.mass: Any = None
        self._lineage: list[tuple[float, Array]] = []
        self.witnesses: list[Witnesses] = []

    @property
    def nodes(self) -> Array:
        """The points of the rule, as rows."""
        grid = np.meshgrid(*[_rule(self.count)[0]] * len(self.low), indexing="ij")
        return self.low + (self.high - self.low) * np.stack(grid, -1).reshape(-1, len(self.low))

    @property
    def margin(self) -> Array:
        """The gap between a face and the nearest nodes, in which a feature could hide."""
        return 2 * _rule(self.count)[0][0] * (self.high - self.low)

    @property
    def error(self) -> Array:
        """Its own error and, summed as a geometric series, that of its descendants."""
        return self._own_error / (1 - self.persistence.clip(max=PERSISTENT))

    def take(self, values: Array, parent: "Cell") -> None:
        """Take the values at `nodes`, with a column for each output."""
        dim, transform = len(self.low), _rule(self.count)[1]
        series = values.reshape((self.count,) * dim + (-1,))
        for axis in range(dim):
            series = np.moveaxis(np.tensordot(transform, series, (1, axis)), 0, axis)
        weights = reduce(np.multiply.outer, [transform[0]] * dim).ravel()
        self._series, self.integral = series, self.volume * series[(0,) * dim]
        self.mass = self.volume * (weights @ np.abs(values))
        sizes, heights = np.abs(series), np.abs(values).reshape(series.shape)
        self._profiles = [heights.max(tuple({*range(dim)} - {axis})) for axis in range(dim)]
        slopes = np.ptp(self._profiles, axis=1) / (self.high - self.low)[:, None]
        self.drift = np.spacing(1) * self.volume * slopes.sum(0) / np.sqrt(len(values))
        lines = [np.moveaxis(sizes, axis, -2)[(0,) * (dim - 1)] for axis in range(dim)]
        pairs = np.array([np.hypot(line[-1:-7:-2], line[-2:-7:-2]) for line in lines])
        with np.errstate(all="ignore"):
            fall = np.nan_to_num(pairs[:, :2] / pairs[:, 1:], nan=0).max(1)
        discount = (fall / SLOW).clip(max=1) ** TRUSTED_PAIRS
        self._errors = NULL_FACTOR * self.volume * pairs[:, 0] * discount
        self._last_terms = sizes.copy()
        self._last_terms[(slice(-2),) * dim] = 0
        self._missed, self._missed_at = np.zeros(values.shape[1]), (self.low + self.high) / 2
        self._parent = None if parent.mass is None else (parent.mass, parent._own_error)
        self.persistence = np.where(discount.max(0) < 1, 0.0, 1.0)
        self._lineage = [*parent._lineage[-GENERATIONS:], (self.volume, np.median(abs(values), 0))]
        for witnesses in parent.witnesses:
            self.witness(witnesses)
        self.witnesses.append(Witnesses(self.nodes, values, self.high - self.low))

    def witness(self, given: Witnesses) -> None:
        """Hold the interpolant against those of these points that lie in the cell, or beside it.

        It may miss by about its last terms. Any more counts over the volume that a point stands
        for, which reaches across the cell's own margin if the point lies outside.
        """
        widths = self.high - self.low
        reach = self.margin * np.minimum(given.widths / widths, 1)
        near = ((given.points >= self.low - reach) & (given.points <= self.high + reach)).all(1)
        if near.any():
            points, values = given.points[near], given.values[near]
            self.witnesses.append(Witnesses(points, values, given.widths))
            shares = (points - self.low) / widths
            bases = [_basis(column, self.count) for column in shares.T]
            allowed = _summed(self._last_terms, [np.abs(basis).clip(1) for basis in bases])
            misses = (np.abs(_summed(self._series, bases) - values) - allowed).clip(0)
            sides = np.minimum(widths, given.widths) / self.count
            misses *= np.where(np.abs(shares - 0.5) > 0.5, self.margin, sides).prod(1)[:, None]
            if (worse := misses.sum(0) > self._missed).any():
                self._missed_at = points[misses[:, worse.argmax()].argmax()]
            self._missed = self._missed + misses.sum(0)
        if self._parent:
            with np.errstate(all="ignore"):
                kept = np.fmin(self.mass / self._parent[0], self._own_error / self._parent[1])
                # A pole inside a cell makes its mass and error erratic, but not its median.
                (volume, median), (_, own) = self._lineage[0], self._lineage[-1]
                steady = (own / median) ** (1 / np.log2(volume / self.volume)) / 2
            singular = (self._own_error > UNRESOLVED * self.mass) & (median > 0)
            singular &= len(self._lineage) > GENERATIONS
            self.persistence = np.nan_to_num(np.where(singular, np.fmax(steady, kept), kept))

    def halves(self, output: int, jitter: float) -> list["Cell"]:
        """Cut across the axis that errs most for this output, a little off the middle.

        Where all that matters lies on one side of the middle, the cut moves towards it.
        """
        if self._missed[output] > self._errors[:, output].sum():
            shares = (self._missed_at - self.low) / (self.high - self.low)
            axis = int(np.argmax(self.high - self.low + (np.abs(shares - 0.5) > 0.5)))
            first, last = shares[axis] - 1 / 4, shares[axis] + 1 / 4
        else:
            axis = int(self._errors[:, output].argmax())
            profile = self._profiles[axis][:, output]
            felt = np.flatnonzero(profile >= NEGLIGIBLE * profile.max())
            first, last = np.r_[0, _rule(self.count)[0], 1][[felt[0], felt[-1] + 2]]
        share = np.clip(np.clip(0.5, first, last), LEAST_PART, 1 - LEAST_PART)
        return self.cut(axis, share + jitter * min(share, 1 - share))

    def cut(self, axis: int, share: float) -> list["Cell"]:
        """The two cells on either side of a plane."""
        high, low = self.high.copy(), self.low.copy()
        high[axis] = low[axis] = self.low[axis] + share * (self.high[axis] - self.low[axis])
        return [Cell(self.low, high, self.count), Cell(low, self.high, self.count)]

    @property
    def _own_error(self) -> Array:
        return self._errors.sum(0) + self._missed
