"""Transforms for `Warped` that hold only arrays, so that a model built on them can be saved."""

from dataclasses import dataclass

import numpy as np

from riesz.checks import Array
from riesz.engines.linalg import matmul
from riesz.runtime.devices import namespace
from riesz.runtime.threads import slices

# Keeps the temporaries of `curves` in cache.
ROWS_AT_ONCE = 1024


@dataclass(frozen=True, eq=False, repr=False)
class AxisWarp:
    """A rising, piecewise linear map of each chosen column.

    Column `columns[j]` goes through the points `(knots[j], values[j])`, and stays level outside.
    """

    columns: Array
    knots: Array
    values: Array

    def __call__(self, X: Array) -> Array:
        xp = namespace(X)
        knots, values = xp.asarray(self.knots), xp.asarray(self.values)
        if len(X) == 1 and xp is np and knots.shape[-1] > 1:
            return _interpolate_each(X[0, self.columns], knots, values)[None]
        warped = xp.empty((len(X), len(self.columns)))
        for j, column in enumerate(self.columns.tolist()):
            warped[:, j] = xp.interp(xp.ascontiguousarray(X[:, column]), knots[j], values[j])
        return warped

    def __repr__(self) -> str:
        return f"AxisWarp({len(self.columns)} columns)"


@dataclass(frozen=True, eq=False)
class Embedding:
    """Warp each column, then multiply by `metric`: a matrix, or a vector for a diagonal one.

    `layout` says, in plain data, what the columns stood for when the metric was learned.
    """

    warp: AxisWarp
    metric: Array
    layout: tuple[dict, ...] = ()

    def __call__(self, X: Array) -> Array:
        warped, metric = self.warp(X), namespace(X).asarray(self.metric)
        return warped * metric if metric.ndim == 1 else matmul(warped, metric)

    def __repr__(self) -> str:
        return f"Embedding({self.warp!r})"


@dataclass(frozen=True, eq=False)
class AdditiveFeatures:
    """Features of one column each: straight lines, and curves in a warped column.

    The lines are `(X[:, columns] - centres) * slopes`. `warp` takes each curved column to
    [0, 1], where curve k of column j is `amplitudes[j, k]` times the k-th of `curves`.
    """

    columns: Array
    centres: Array
    slopes: Array
    warp: AxisWarp
    amplitudes: Array

    def __call__(self, X: Array) -> Array:
        xp, lines = namespace(X), len(self.columns)
        centres, slopes, amplitudes = map(xp.asarray, (self.centres, self.slopes, self.amplitudes))
        features = xp.empty((len(X), lines + amplitudes.size))
        features[:, :lines] = (X[:, xp.asarray(self.columns)] - centres) * slopes
        positions = self.warp(X)
        for rows in slices(len(X), ROWS_AT_ONCE):
            heights = curves(positions[rows], amplitudes.shape[1])[0] * amplitudes
            features[rows, lines:] = heights.reshape(len(heights), amplitudes.size)
        return features

    def __repr__(self) -> str:
        return f"AdditiveFeatures({len(self.columns)} lines, {len(self.amplitudes)} curves)"


def _interpolate_each(x: Array, knots: Array, values: Array) -> Array:
    """`np.interp` of x[j] through row j, in one pass: for one point, the calls are all the cost."""
    count = knots.shape[1]
    left = (knots[:, 1:-1] <= x[:, None]).sum(axis=1) + np.arange(0, knots.size, count)
    low, high, start, end = (each.take(left + step) for each in (knots, values) for step in (0, 1))
    slopes = (end - start) / np.where(high > low, high - low, 1)
    return np.where(x >= high, end, slopes * (np.minimum(np.maximum(x, low), high) - low) + start)


def curves(positions: Array, count: int) -> tuple[Array, Array]:
    """Heights and slopes of 1 − 2t, cos πt, cos 2πt, ... at t in [0, 1], along a new last axis."""
    xp = namespace(positions)
    turn = np.exp(1j * np.pi * positions)
    waves = xp.ones((count, *positions.shape), dtype=complex)
    for k in range(1, count):
        waves[k] = waves[k - 1] * turn
    waves = np.moveaxis(waves, 0, -1)
    heights, slopes = waves.real.copy(), waves.imag * (-np.pi * xp.arange(count))
    heights[..., :1], slopes[..., :1] = 1 - 2 * positions[..., None], -2
    return heights, slopes
