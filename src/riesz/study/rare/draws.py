"""Runs that were drawn at random with known weights, and the interval that they give."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from riesz import factors
from riesz.checks import Array
from riesz.study.rare.event import Bounds, Event

ENOUGH_HITS = 32  # with fewer, the spread of the weights is itself in doubt


class Draws(NamedTuple):
    """Weighted runs, whose sum over each of the independent trials estimates a probability.

    A study stores them by the names of these fields.

    Attributes
    ----------
    output, sign, limit
        The event for which they were drawn.
    floor : float
        They serve any limit from this one on.
    rows, weights, trials : (n,) arrays
        Each run's row in the study's table, its weight, and the number of its trial.
    """

    method: str
    output: int
    sign: int
    limit: float
    floor: float
    n_trials: int
    rows: Array
    weights: Array
    trials: Array

    def joined(self, other: "Draws") -> "Draws":
        """These trials, and then the others."""
        return other._replace(
            floor=max(self.floor, other.floor),
            n_trials=self.n_trials + other.n_trials,
            rows=np.r_[self.rows, other.rows],
            weights=np.r_[self.weights, other.weights],
            trials=np.r_[self.trials, self.n_trials + other.trials],
        )

    def serves(self, event: Event) -> bool:
        return (self.output, self.sign) == event[:2] and event.limit >= self.floor

    def hits(self, values: Array, event: Event) -> float:
        """The number of equal trials beyond the limit, or failed, that these are worth."""
        terms = self._terms(~(self.sign * values[self.rows] <= event.limit))
        return terms.sum() ** 2 / (terms @ terms) if terms.any() else 0.0

    def bounds(self, values: Array, event: Event, risk: float) -> Bounds:
        """Given the output of every run. One that failed counts towards the upper end alone."""
        seen = self.sign * values[self.rows]
        known, possible = self._terms(seen > event.limit), self._terms(~(seen <= event.limit))
        unknown = possible.sum() - known.sum()
        # One more trial might have been as large as the largest so far.
        largest = possible.max() if possible.any() else self.weights.max(initial=1) / self.n_trials
        low, high = self._end(known, 0, risk), self._end(possible, largest, 1 - risk)
        value = known.sum() / (1 - unknown) if unknown < 1 else known.sum()
        own = self._end(known, known.max(initial=0), 1 - risk) if unknown else high
        return Bounds(min(max(value, low), high), low, high, self.method, high - own)

    def _terms(self, beyond: Array) -> Array:
        return np.bincount(self.trials, self.weights * beyond, 1) / self.n_trials

    def _end(self, terms: Array, extra: float, level: float) -> float:
        """A quantile of the gamma law with the sum's mean and variance (Fay and Feuer, 1997)."""
        mean = terms.sum() + extra
        variance = terms @ terms - terms.sum() ** 2 / self.n_trials + extra**2
        variance *= factors.LIMIT_SAMPLING**2 if self.method == "importance" else 1
        if variance <= 0:
            return float(mean)
        return float(gammaincinv(mean**2 / variance, level) * variance / mean)
