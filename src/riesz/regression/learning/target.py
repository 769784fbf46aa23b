"""A learned logarithmic warp of the target, for effects that multiply and noise that grows.

Without it the few largest values of a skewed target decide the whole kernel. The evidence includes
the warp's Jacobian, as in the warped Gaussian process of Snelson, Rasmussen and Ghahramani (2004).
"""

from dataclasses import dataclass

import numpy as np

from riesz.checks import Array
from riesz.gaussian.hyperparameters import Group, Values
from riesz.gaussian.tolerances import EPSILON

# The logarithm's pole stays at least 1/sinh(MOST_SKEW) standard deviations from the targets.
# Nearer, the evidence dwells on differences between the smallest, which add nothing to the error.
MOST_SKEW = 2.6
# The search starts from the most probable of these.
STARTS = np.linspace(-2.5, 2.5, 11)
# With this share of the targets equal to the least or the greatest, there is no warp: the evidence
# would gain without end by stretching the gap beside them.
MOST_TIED = 0.15
# The warp is straight beyond this many times the range of the targets, so its inverse is tame.
REACH = 2.0
# Averages over the targets are taken on this many quantiles.
QUANTILES = 256
# The step h of a central difference, which errs by about h² + ε/h.
NUDGE = EPSILON ** (1 / 3)


@dataclass(frozen=True)
class TargetWarp:
    """y ↦ edge + log(1 + rate · (y − edge)) / rate, carried on straight outside (low, high).

    The edge is `low` if the rate is positive, and otherwise `high`. A rate of 0 changes nothing.

    Examples
    --------
    >>> warp = TargetWarp(rate=1.0, low=0.0, high=100.0)
    >>> warp(np.array([np.e - 1])), warp.inverse(np.array([np.log(3)]))
    (array([1.]), array([2.]))
    """

    rate: float = 0.0
    low: float = 0.0
    high: float = 0.0

    def __call__(self, y: Array) -> Array:
        if not self.rate:
            return y
        inside, logarithms = np.clip(y, self.low, self.high), self.log_stretch(y)
        return self._edge + logarithms / self.rate + (y - inside) * np.exp(-logarithms)

    def inverse(self, z: Array) -> Array:
        """The targets that are warped to z."""
        if not self.rate:
            return z
        inside = np.clip(z, *self(np.array([self.low, self.high])))
        growth = np.expm1(self.rate * (inside - self._edge))
        return self._edge + growth / self.rate + (z - inside) * (1 + growth)

    def log_stretch(self, y: Array) -> Array:
        """The logarithm of the inverse's slope, where it gives y."""
        return np.log1p(self.rate * (np.clip(y, self.low, self.high) - self._edge))

    def shift_to_mean(self, y: Array, z: Array, weights: Array) -> float:
        """What to add to predictions z of warped targets y (n,), to give them the mean of y."""
        if not self.rate:
            return 0.0
        wanted, found = (weights @ np.exp(self.log_stretch(each)) for each in (y, self.inverse(z)))
        return float(np.log(wanted / found) / self.rate)

    @property
    def _edge(self) -> float:
        return self.low if self.rate > 0 else self.high


class Targets:
    """Standardised targets (n, r) on the host, and the warps that the search may give them."""

    def __init__(self, y: Array, warped: bool) -> None:
        self.y, self._low, self._high = y, float(y.min()), float(y.max())
        tied = max(np.mean(y == self._low), np.mean(y == self._high))
        self.warped = warped and bool(tied < MOST_TIED)
        self.groups = {"skew": Group((), 0.15, 0.7)} if self.warped else {}
        if self.warped:
            self._quantiles = np.quantile(y, (np.arange(QUANTILES) + 0.5) / QUANTILES)

    def warp(self, values: Values, centre: float = 0.0, unit: float = 1.0) -> TargetWarp:
        """The warp of targets that had this mean and standard deviation."""
        rate = float(np.sinh(np.clip(values["skew"], -MOST_SKEW, MOST_SKEW)))
        beyond = (REACH - 1) * (self._high - self._low)
        low, high = self._low - beyond * (rate < 0), self._high + beyond * (rate > 0)
        return TargetWarp(rate / unit, centre + unit * low, centre + unit * high)

    def at(self, values: Values, rows: Array | slice) -> tuple[Array, Array]:
        """These rows' warped targets, and each one's term in minus the log of the Jacobian.

        The warp is scaled to a geometric mean slope of 1, so that errors under two warps compare.
        """
        y = self.y[rows]
        if not self.warped:
            return y, np.zeros_like(y)
        warp = self.warp(values)
        usual = warp.log_stretch(self._quantiles).mean()
        return (warp(y) - warp(self._quantiles).mean()) * np.exp(usual), warp.log_stretch(y) - usual

    def gradients(self, values: Values, rows: Array, by_target: Array) -> tuple[dict, dict]:
        """The gradient of minus the log evidence, and one of the size that chance would give."""
        if not self.warped:
            return (dict.fromkeys(self.groups, 0.0),) * 2
        above, below = (self.at({"skew": values["skew"] + step}, rows) for step in (NUDGE, -NUDGE))
        by_row = (by_target * (above[0] - below[0]) + above[1] - below[1]) / (2 * NUDGE)
        return {"skew": by_row.sum()}, {"skew": by_row.std() * len(rows) ** 0.5}
