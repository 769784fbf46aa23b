"""One surrogate's estimate of the mean: fitted to the first points, then a control variate."""

import numpy as np

from riesz.checks import Array
from riesz.kernels.polynomials import Polynomials
from riesz.runtime.threads import slices
from riesz.study import bars
from riesz.study.moments.running import RunningMoments
from riesz.study.result import Estimate
from riesz.surrogates.base import Family, Surrogate
from riesz.surrogates.design import Design

# From fewer points, a surrogate's check of its own errors is not to be trusted.
FEWEST_POINTS = 24
FAR_FROM_ZERO = 100  # times the values' radius: from here on, an offset would cost a fit digits
SOLVED = 1e-14  # the rounding in a fit, on values of unit range
PREDICTION_CHUNK = 1024  # points whose polynomials stay in the processor's cache


class Candidate:
    """A family of surrogates on some rows of the values that `moments` has seen.

    Attributes
    ----------
    estimate : Estimate or None
        From all the values so far, or None if it was not fitted to them.
    evidence : Evidence
        Of the last fit.
    count : int
        The points of the last fit.
    next_fit : int
        The count of values from which it is fitted again.
    remainder : RunningMoments or None
        Of f less the surrogate, once that is frozen.
    """

    evidence: bars.Evidence

    def __init__(self, family: Family, rows: slice, moments: RunningMoments) -> None:
        self.family, self.rows, self.moments = family, rows, moments
        self.surrogate: Surrogate | None = None
        self.estimate: Estimate | None = None
        self.remainder: RunningMoments | None = None
        self.count = self.next_fit = 0

    @property
    def unit(self) -> Array:
        """The surrogate's 1 in the units of `moments`, which shift as larger logarithms come."""
        return self._unit * np.exp(self._shift - self.moments.shift[self.rows])

    @property
    def mean_miss(self) -> Array:
        """The mean size of the errors in predicting a value."""
        assert self.surrogate
        return self.unit * np.abs(self.surrogate.left_out_residuals).mean(1)

    @property
    def bar_of_fit(self) -> Array:
        """The fit's bar, times its points' share of the sequence: they show it no error."""
        bar = bars.of_surrogate(self.evidence, self._index) + self._floor
        return self.unit * bar * min(self.count / self.moments.count, 1)

    @property
    def largest_miss(self) -> Array:
        """The largest error in predicting a value, times the weight of its point."""
        later = self.remainder.radius if self.remainder else 0
        return self.unit * np.maximum(self._largest_miss, later)

    @property
    def within_range(self) -> Array:
        """Whether the estimate lies between the lowest and the highest value."""
        assert self.estimate
        lowest, highest = (end[self.rows] for end in self.moments.range)
        return (lowest <= self.estimate.value) & (self.estimate.value <= highest)

    @property
    def integral(self) -> Array:
        """That of the surrogate alone, in the units of `moments`."""
        assert self.surrogate
        return self._offset + self.unit * self.surrogate.integral

    def predict(self, design: Design) -> Array:
        """The surrogate at these points, in the same units."""
        assert self.surrogate
        return self._offset[:, None] + self.unit[:, None] * self.surrogate(design)

    def refit(self, design: Design, rows: Array, index: Array) -> None:
        """Fit to all the points so far, and set `estimate` if that succeeds.

        `index` is the tail index of each row.
        """
        centre = self.moments.centre[self.rows]
        radius = np.abs(rows[self.rows].T - centre).max(0)
        # Values that equal the median, such as the misses of a rare event, check nothing.
        distances = np.abs(rows[self.rows].T - np.median(rows[self.rows], axis=1))
        enough = 1 + np.count_nonzero(distances > 1e-6 * radius, axis=0) >= FEWEST_POINTS
        if not enough.any():
            return
        self._unit, self._shift = np.where(radius > 0, radius, 1), self.moments.shift[self.rows]
        # Zero keeps its place where it can, since a product is a product only from there.
        self._offset = np.where(np.abs(centre) > FAR_FROM_ZERO * radius, centre - 2 * radius, 0)
        self.surrogate = surrogate = self._fitted(design, self._scaled(rows))
        self.estimate = self.remainder = None
        if surrogate:
            self._largest_miss = np.abs(surrogate.left_out_residuals * design.weights).max(1)
            self._index, self.count = index[self.rows], design.count
            self._floor = np.where(enough, SOLVED + _unseen_atoms(surrogate, design), np.inf)
            self.update()

    def borrow_edges(self, other: "Candidate") -> None:
        """Take what another fit to the same points says that a singular edge may hide."""
        self.evidence = self.evidence._replace(edges=other.evidence.edges)
        self.update()

    def subtract(
        self, polynomials: Polynomials, coordinates: Array, rows: Array, weights: Array | None
    ) -> None:
        """Freeze the surrogate, and add what it leaves of these values to `remainder`."""
        assert self.surrogate
        self.remainder = self.remainder or RunningMoments(ordered=self.moments.ordered)
        left = self._scaled(rows)
        for part in slices(left.shape[1], PREDICTION_CHUNK):
            left[:, part] -= self.surrogate(Design(polynomials, coordinates[:, part]))
        self.remainder.add((left if weights is None else left * weights).T)

    def update(self) -> None:
        """Set `estimate` to the surrogate's integral plus, once frozen, the remainder's mean."""
        assert self.surrogate
        value, bar = self._offset + self.unit * self.surrogate.integral, self.bar_of_fit
        if self.remainder:
            left = self.remainder.mean(bounded=True)
            value, bar = value + self.unit * left.value, np.hypot(self.unit * left.bar, bar)
        self.estimate = Estimate(value, bar)

    def _fitted(self, design: Design, rows: Array) -> Surrogate | None:
        """A fit that breaks down, as on wild values, only takes its family out of this round."""
        with np.errstate(all="ignore"):
            try:
                found = self.family.fit(design, rows, self.surrogate and self.surrogate.function)
            except np.linalg.LinAlgError:
                return None
            if not found:
                return None
            self.evidence = bars.Evidence.of(found, design, rows, random=not self.moments.ordered)
            bar = bars.of_surrogate(self.evidence, np.zeros(1))
        return found if np.isfinite([found.integral, bar]).all() else None

    def _scaled(self, rows: Array) -> Array:
        return (rows[self.rows] - self._offset[:, None]) / self.unit[:, None]


def _unseen_atoms(surrogate: Surrogate, design: Design) -> Array | float:
    """The mass of the atoms that never came up, times how far off the surrogate may be there.

    Repeats predict one another, which says nothing of those atoms. f is taken to keep to its range
    of 1, which a polynomial need not do.
    """
    polynomials = design.polynomials
    if not (mass := polynomials.unseen_mass(design.coordinates)):
        return 0.0
    there = surrogate(Design(polynomials, polynomials.unseen_points(design.coordinates)))
    return mass * (1 + np.ptp(there, axis=1))
