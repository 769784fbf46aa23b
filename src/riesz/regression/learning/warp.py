"""A learned rising map of each column, which can undo skew, flatten a plateau or open a step.

A column is cut into bins at its quantiles. The logarithm of the map's slope in a bin is a multiple
of the log density (0 keeps the column's own scale and 1 gives ranks), plus bumps at several
resolutions, down to a step of the bin's own.
"""

from collections.abc import Callable, Mapping

import numpy as np

from riesz.checks import Array
from riesz.gaussian.hyperparameters import Group
from riesz.kernels.warps import AxisWarp

# Bins for one column, and for all columns together, which bounds the cost of a step.
MOST_BINS, FEWEST_BINS, MOST_BINS_IN_ALL = 256, 4, 2**14
# For each resolution: the number of bumps, the step size and the first guess at the prior's width.
BUMPS = {"broad": (4, 0.08, 0.3), "medium": (13, 0.08, 0.2), "narrow": (49, 0.1, 0.15)}
# The density is averaged over this share of the bins on each side, and so is the slope that
# carries the map on past the data.
WINDOW = 1 / 16
# The map goes on for this many times the column's range, and is level after that. So the kernel
# still tells apart the rows of a later fit that lie outside the first one's range.
REACH = 1e3


class ColumnWarp:
    """The bins of each column of X, and the map that given parameters make of them."""

    def __init__(self, X: Array) -> None:
        rows, self.dim = X.shape
        bins = max(FEWEST_BINS, min(MOST_BINS, rows, MOST_BINS_IN_ALL // self.dim))
        self.knots = np.stack([_quantiles(column, bins) for column in X.T])
        self._widths = np.diff(self.knots) / np.ptp(self.knots, axis=1, keepdims=True)
        self.levels = np.count_nonzero(self._widths, axis=1) + 1
        self.every_value_a_knot = self.levels <= bins
        self._window = max(1, round(WINDOW * bins))
        self._log_density = self._find_log_density()
        middles = (np.arange(bins) + 0.5) / bins
        # Weighting each bin's rise like this gives the mean distance between two warped values.
        self._separating = 2 * middles * (1 - middles)
        self._bumps = {
            name: np.maximum(0, 1 - np.abs(middles * (count - 1) - np.arange(count)[:, None]))
            for name, (count, _, _) in BUMPS.items()
            if count < bins
        }
        self.groups = {
            "ranks": Group((), 0.04, 0.5),
            "column_ranks": Group((self.dim, 1), 0.04, 0.3, adaptive=True),
            "steps": Group((self.dim, bins), 0.15, 0.15, adaptive=True),
        } | {
            name: Group((self.dim, len(bumps)), *BUMPS[name][1:], adaptive=True)
            for name, bumps in self._bumps.items()
        }

    def locate(self, X: Array) -> tuple[Array, Array]:
        """Each value's bin, numbered through all columns, and its share of the way across it."""
        count = self._widths.shape[1]
        index = np.empty(X.shape, dtype=np.intp)
        for j, knots in enumerate(self.knots):
            index[:, j] = np.searchsorted(knots[1:-1], X[:, j], side="right") + j * count
        starts, widths = self.knots[:, :-1].ravel()[index], np.diff(self.knots).ravel()[index]
        return index, (X - starts) / np.where(widths > 0, widths, 1)

    def rises(self, values: Mapping[str, Array]) -> Array:
        """How much the map rises in each bin. A column's rises add up to 1."""
        ranks = values["ranks"] + values["column_ranks"]
        log_slopes = ranks * self._log_density + values["steps"]
        for name, bumps in self._bumps.items():
            log_slopes += values[name] @ bumps
        rises = self._widths * np.exp(log_slopes - log_slopes.max(axis=1, keepdims=True))
        return rises / rises.sum(axis=1, keepdims=True)

    def spreads(self, rises: Array) -> Array:
        """The typical distance between two values of each warped column."""
        return rises @ self._separating

    def apply(
        self, rises: Array, index: Array, shares: Array
    ) -> tuple[Array, Callable[[Array, Array], dict[str, Array]]]:
        """Warp located values to [0, 1].

        Also returns the function that turns gradients in the warped values and in the `spreads`
        into gradients in the parameters.
        """
        starts = np.cumsum(rises, axis=1) - rises
        positions = starts.ravel()[index] + shares * rises.ravel()[index]

        def pull_back(by_position: Array, by_spread: Array) -> dict[str, Array]:
            def in_bins(terms: Array) -> Array:
                return np.bincount(index.ravel(), terms.ravel(), rises.size).reshape(rises.shape)

            # A bin's rise lifts all the values above it, and those inside it by their shares.
            up_to = np.cumsum(in_bins(by_position), axis=1)
            by_rise = up_to[:, -1:] - up_to + in_bins(by_position * shares)
            by_rise += by_spread[:, None] * self._separating
            by_log_slope = rises * (by_rise - (by_rise * rises).sum(axis=1, keepdims=True))
            by_ranks = (by_log_slope * self._log_density).sum(axis=1)
            return {"ranks": by_ranks.sum(), "column_ranks": by_ranks, "steps": by_log_slope} | {
                name: by_log_slope @ bumps.T for name, bumps in self._bumps.items()
            }

        return positions, pull_back

    def transform(self, rises: Array, columns: Array, *, extend: bool) -> AxisWarp:
        """The map as a transform of these columns of a table, level past the data or extended."""
        knots, values = self.knots, np.cumsum(np.pad(rises, ((0, 0), (1, 0))), axis=1)
        if extend:
            reach = REACH * np.ptp(knots, axis=1)
            below = values[:, 0] - reach * self._end_slopes(knots, values)
            above = values[:, -1] + reach * self._end_slopes(knots[:, ::-1], values[:, ::-1])
            knots = np.column_stack([knots[:, 0] - reach, knots, knots[:, -1] + reach])
            values = np.column_stack([below, values, above])
        return AxisWarp(columns, knots, values)

    def _end_slopes(self, knots: Array, values: Array) -> Array:
        inner = np.maximum(self._window, np.argmax(knots != knots[:, :1], axis=1))
        each = np.arange(self.dim)
        return (values[each, inner] - values[:, 0]) / (knots[each, inner] - knots[:, 0])

    def _find_log_density(self) -> Array:
        def nearby(terms: Array) -> Array:
            padded = np.pad(terms, ((0, 0), (self._window, self._window)))
            span = 2 * self._window + 1
            return np.lib.stride_tricks.sliding_window_view(padded, span, axis=1).sum(axis=2)

        used = self._widths > 0
        counts, widths = nearby(used), nearby(self._widths)
        return np.log(np.divide(counts, widths, out=np.ones_like(widths), where=used))


def _quantiles(column: Array, bins: int) -> Array:
    """Evenly chosen distinct values. Where they are few, each is a knot of several bins."""
    distinct = np.unique(column)
    return distinct[np.linspace(0, len(distinct) - 1, bins + 1).round().astype(int)]
