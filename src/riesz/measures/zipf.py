"""Zipf's law, whose tail is too long for SciPy to sum term by term, as its own `cdf` does."""

import numpy as np
from scipy.special import zeta

from riesz.checks import Array

_LARGEST = 1e300  # where quantiles stop, for an exponent barely above 1


class Zipf:
    """P(k) = k^−a / ζ(a) for k = 1, 2, ..., so that P(K > k) = ζ(a, k + 1) / ζ(a).

    ζ(a, q) is Hurwitz's zeta function. The methods are those of a frozen SciPy law.
    """

    def __init__(self, a: Array) -> None:
        self._a = np.asarray(a, float)

    def support(self) -> tuple[float, float]:
        return 1, np.inf

    def pmf(self, K: Array) -> Array:
        is_atom = (K >= 1) & (np.floor(K) == K)
        return is_atom * np.maximum(K, 1) ** -self._a / zeta(self._a, 1)

    def cdf(self, K: Array) -> Array:
        return 1 - self._tail(np.maximum(np.floor(K), 0))

    def ppf(self, U: Array) -> Array:
        """The least k whose tail is at most 1 − U, by bisection in the logarithm."""
        rest = 1 - U + np.zeros_like(self._a)
        low, high = np.zeros_like(rest), np.full_like(rest, _LARGEST)
        while True:
            middle = np.floor(np.sqrt(low + 1) * np.sqrt(high)).clip(low + 1, high - 1)
            unsettled = (low < middle) & (middle < high)
            if not unsettled.any():
                return high
            reached = self._tail(middle) <= rest
            low = np.where(unsettled & ~reached, middle, low)
            high = np.where(unsettled & reached, middle, high)

    def _tail(self, K: Array) -> Array:
        return zeta(self._a, K + 1) / zeta(self._a, 1)
