"""One contestant's part in a race: fitted to the first points, then a frozen control variate."""

import numpy as np

from riesz import factors
from riesz.checks import Array
from riesz.kernels.polynomials import Polynomials
from riesz.quadrature.integration import bars
from riesz.quadrature.integration.estimates.base import Contestant, Design, Fit
from riesz.quadrature.integration.extremes import HEAVY
from riesz.quadrature.integration.tally import Estimate, Tally
from riesz.runtime.threads import slices

FAR_FROM_ZERO = 100  # reaches: from here on, an offset would cost the models digits
JUMP = 4  # a jump leaves residuals of at least its height over this
FEWEST_INFORMATIVE = 23  # values that differ from the usual one, such as the hits of an event
CORNER_DECAY = 0.7  # the power of n at which error in a corner falls, between 1/2 and a net's 1
SOLVED = 1e-14  # the rounding in a fit, on values of unit range
PREDICTION_CHUNK = 1024  # points whose polynomials stay in the processor's cache


class Entry:
    """A contestant on some rows of a tally's values.

    Attributes
    ----------
    estimate : Estimate or None
        From all the values so far, or None if it sat out the last round.
    rests_until : float
        The count of values at which it is fitted again.
    """

    def __init__(self, contestant: Contestant, rows: slice, tally: Tally) -> None:
        self.contestant, self.rows, self.tally = contestant, rows, tally
        self.fit: Fit | None = None
        self.estimate: Estimate | None = None
        self.rests_until = 0.0
        self.remainder: Tally | None = None  # of what the frozen model leaves

    @property
    def unit(self) -> Array:
        """What the model's 1 is in the tally's units, which shift as larger logarithms come."""
        return self._unit * np.exp(self._shift - self.tally.shift[self.rows])

    @property
    def jump(self) -> Array:
        """A bound on the height of any discontinuity: the model would have missed it by more."""
        assert self.fit
        misses = np.sort(np.abs(self.fit.residuals))
        # The very largest lie at the edges of the data, whether f jumps or not.
        return JUMP * self.unit * misses[:, -1 - self.contestant.rigid * misses.shape[1] // 256]

    @property
    def miss(self) -> Array:
        """The largest error in predicting a value."""
        assert self.fit
        later = self.remainder.reach if self.remainder else 0
        return self.unit * np.maximum(np.abs(self.fit.residuals).max(1), later)

    @property
    def typical_miss(self) -> Array:
        """The mean size of the errors in predicting a value."""
        assert self.fit
        return self.unit * np.abs(self.fit.residuals).mean(1)

    @property
    def interpolates(self) -> Array:
        """Whether the estimate lies between the lowest and the highest value."""
        assert self.estimate
        lowest, highest = (end[self.rows] for end in self.tally.range)
        return (lowest <= self.estimate.value) & (self.estimate.value <= highest)

    def refit(self, design: Design, rows: Array, weights: Array | None) -> None:
        """Fit to all the points so far, and set `estimate` if that succeeds."""
        centre, reach = self.tally.centre[self.rows], self.tally.reach[self.rows]
        distances = np.abs(rows[self.rows].T - np.median(rows[self.rows], axis=1))
        informative = np.count_nonzero(distances > 1e-6 * reach, axis=0)
        if informative.max() < FEWEST_INFORMATIVE:
            return
        self._unit, self._shift = np.where(reach > 0, reach, 1), self.tally.shift[self.rows]
        # Zero keeps its place where it can, since a product is a product only from there.
        self._offset = np.where(np.abs(centre) > FAR_FROM_ZERO * reach, centre - 2 * reach, 0)
        previous, self.fit = self.fit and self.fit.model, None
        scaled = self._scaled(rows)
        try:
            with np.errstate(all="ignore"):
                fit = self.contestant.fit(design, scaled, previous)
        except np.linalg.LinAlgError:
            return
        if not (fit and np.isfinite(fit.value + bars.combined(fit.terms)).all()):
            return
        if weights is not None:
            # The fit heeds every point alike, so only weighted residuals show what it leaves.
            fit.terms["STRATA_BIAS"] = fit.residuals @ weights / design.count
        floor = SOLVED + _unseen_atoms(fit, design)
        self.fit, self._floor = fit, np.where(informative < FEWEST_INFORMATIVE, np.inf, floor)
        self.judge()

    def subtract(
        self, polynomials: Polynomials, coordinates: Array, rows: Array, weights: Array | None
    ) -> None:
        """Freeze the model, and tally what it leaves of these values."""
        assert self.fit
        self.remainder = self.remainder or Tally(ordered=self.tally.ordered)
        left = self._scaled(rows)
        for part in slices(left.shape[1], PREDICTION_CHUNK):
            left[:, part] -= self.fit.model(Design(polynomials, coordinates[:, part]))
        self.remainder.add((left if weights is None else left * weights).T)

    def judge(self) -> None:
        """Set `estimate` to the model's integral plus, once frozen, the mean of what it leaves."""
        assert self.fit
        if not self.remainder:
            self._pole = self._pole_miss(self.fit) if self.contestant.rigid else 0.0
        value, bar = self.fit.value, bars.combined({**self.fit.terms, "MODEL_POLE": self._pole})
        bar = bar * (1 if self.tally.ordered else factors.MODEL_RANDOM_POINTS) + self._floor
        if self.remainder:
            left = self.remainder.mean(bounded=True)
            # The points that the model was fitted to show no error, so it counts for their share.
            # If what it leaves is heavy-tailed, that lies in corners which a net reaches slowly.
            share = self.fit.residuals.shape[1] / self.tally.count
            share = share ** np.where(self.remainder.tail.weight > HEAVY, CORNER_DECAY, 1)
            value = value + left.value
            bar = np.hypot(factors.FROZEN_REMAINDER * left.bar, share * bar)
        self.estimate = Estimate(self._offset + self.unit * value, self.unit * bar)

    def _pole_miss(self, fit: Fit) -> Array:
        largest, _, tail = (part[self.rows] for part in self.tally.tail)
        miss = np.abs(fit.residuals).max(1)
        return bars.pole_miss(miss, largest / self.unit, tail, self.tally.count)

    def _scaled(self, rows: Array) -> Array:
        return (rows[self.rows] - self._offset[:, None]) / self.unit[:, None]


def _unseen_atoms(fit: Fit, design: Design) -> Array | float:
    """The mass of the atoms that never came up, times how far off the model may be there.

    Repeats predict one another, which says nothing of those atoms. f is taken to keep to its range
    of 1, which a polynomial need not do.
    """
    polynomials = design.polynomials
    if not (mass := polynomials.unseen_mass(design.coordinates)):
        return 0.0
    there = fit.model(Design(polynomials, polynomials.unseen_points(design.coordinates)))
    return mass * (1 + np.ptp(there, axis=1))
