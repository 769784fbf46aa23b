"""The mean of values whose points have unequal weights."""

import numpy as np

from riesz.checks import Array
from riesz.study.moments.running import RunningMoments
from riesz.study.result import Estimate


class WeightedMean:
    """The mean of c + w·(f − c), where the weights w have mean 1.

    It is unbiased for any constant c. Taking a first estimate of the mean for c keeps an offset in
    f from adding to the error. Logarithms have no offset, so for them c is 0.

    Parameters
    ----------
    unweighted : RunningMoments
        Of the same values, whose units and range the estimate gets.
    """

    def __init__(self, unweighted: RunningMoments) -> None:
        self.unweighted, self.moments = unweighted, RunningMoments(log=unweighted.log)
        self._constant: Array | float = 0.0
        self._with_weights = self._without = np.zeros(())

    def add(self, values: Array, log_weights: Array | float) -> None:
        """Take the next values, of shape (n, ...), and the logarithms of their weights."""
        if self.moments.log:
            self.moments.add((values.T + log_weights).T)
            return
        weights = np.exp(log_weights)
        if not self.moments.count:
            self._constant = values[0] + np.average(values - values[0], axis=0, weights=weights)
            # A level that most values share, as the misses of a rare event do, stays exact.
            low, high = np.sort(values, axis=0)[[len(values) // 8, -1 - len(values) // 8]]
            self._constant = np.where(low == high, low, self._constant)
        deviations = (values - self._constant).T
        self.moments.add(self._constant + (deviations * weights).T)
        if np.any(log_weights):
            sizes = np.abs(deviations) * np.sqrt(weights)
            self._without = np.hypot(self._without, np.hypot.reduce(sizes, axis=-1))
            sizes *= np.sqrt(weights)
            self._with_weights = np.hypot(self._with_weights, np.hypot.reduce(sizes, axis=-1))

    @property
    def lowers_variance(self) -> bool:
        """Whether Σw²(f − c)² is below Σw(f − c)², its like without weights, for some output.

        While nothing has varied, it may yet be.
        """
        return bool((self._with_weights < self._without).any() or not self._without.any())

    @property
    def radius(self) -> Array:
        """The largest distance of a weighted value from the centre."""
        return self._unit * self.moments.radius

    def mean(self, *, bounded: Array | bool = False) -> Estimate:
        """The estimate for each row, which never leaves the range of the values."""
        value, bar = self.moments.mean(bounded=bounded)
        return Estimate(np.clip(self._unit * value, *self.unweighted.range), self._unit * bar)

    @property
    def _unit(self) -> Array:
        return np.exp(self.moments.shift - self.unweighted.shift)
