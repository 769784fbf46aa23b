"""The lowest and highest of a stream of values, and the weight of the tail that they show."""

from dataclasses import dataclass

import numpy as np

from riesz import factors
from riesz.checks import Array

HEAVY = 0.75  # the tail index from which a mean converges too slowly for any bar to hold
# The same for `weighted_index`, whose estimate has no margin and comes from deeper in the tail.
DIVERGENT, STILL_DIVERGENT = 0.85, 2 / 3
MOST_USED = 64  # extremes: enough to tell a tail index of 1 from HEAVY
FARTHEST = 16  # extremes: the tail levels off if so many show a finite variance
KEPT = MOST_USED + 1  # at each end
FOLD = 256  # columns into which a long batch is folded
LONE = 10  # a deviation this many times the ninth largest belongs to an unexplored feature


@dataclass(frozen=True)
class Tail:
    """What the extreme deviations from the median show, for each row."""

    largest: Array
    asymmetry: Array  # how far one end lies beyond 1.5 times the other, as by chance it seldom does
    index: Array  # ξ in P(|f − median| > t) ∝ t^(−1/ξ), erring on the heavy side

    def of_rows(self, rows: slice, unit: Array) -> "Tail":
        """That of some rows, with sizes in this unit."""
        return Tail(self.largest[rows] / unit, self.asymmetry[rows] / unit, self.index[rows])


def joined(held: Array, rows: Array) -> Array:
    """The lowest and highest of each row, in order, from those so far and some more values."""
    if held.shape[1] == 2 * KEPT:
        beyond = (rows < held[:, KEPT - 1, None]) | (rows > held[:, KEPT, None])
        rows = rows[:, np.flatnonzero(beyond.any(0))]
    elif rows.shape[1] >= 16 * FOLD:
        # The extremes of a few hundred columns bound those of all, and are quick to find.
        folded = rows[:, : rows.shape[1] // FOLD * FOLD].reshape(len(rows), -1, FOLD)
        low, high = np.sort(folded.min(1)), np.sort(folded.max(1))
        beyond = (rows <= low[:, KEPT, None]) | (rows >= high[:, -KEPT - 1, None])
        rows = rows[:, np.flatnonzero(beyond.any(0))]
    held = np.hstack([held, rows])
    if held.shape[1] > 2 * KEPT:
        held.partition(KEPT)
        held[:, KEPT:].partition(-KEPT)
        held = np.hstack([held[:, :KEPT], held[:, -KEPT:]])
    return np.sort(held)


def estimate(deviations: Array, count: int) -> Tail:
    """Judge the tail of `count` values by their extreme deviations from the median, in order.

    Hill's estimate of the index is the mean of log(xᵢ/xₖ₊₁) over the k largest sizes (Hill, 1975).
    It is corrected for two biases by the next moment, much as Dekkers, Einmahl and de Haan (1989)
    do, and by the depth of xₖ₊₁ in the sample. Then a share of its standard error is added.

    The variance is finite below an index of 1/2, and the mean below 1. The index is infinite while
    the deviations are too few to show a tail at all, and where one stands far above the others.
    """
    sizes = np.sort(np.abs(deviations))[:, ::-1]
    nearer = np.minimum(deviations[:, -1], -deviations[:, 0]).clip(0)
    hits = np.count_nonzero(sizes, axis=1)
    most = _most_used(count)
    used = _used(hits, count)
    depth = 4 * used / np.where(hits < min(count // 2, MOST_USED), 2 * hits + 1e-9, count)
    with np.errstate(all="ignore"):
        threshold = sizes[np.arange(len(sizes)), used]
        excesses = np.log(sizes[:, :most] / threshold[:, None]).clip(0)
        hill = excesses.sum(1) / used
        # A power law's logarithmic excesses are exponential, so this ratio of moments is 1/2. It
        # is higher where they level off, as they do near the summit of a bounded peak.
        evenness = hill**2 / ((excesses**2).sum(1) / used + 1e-300)
        index = hill * (1 - factors.TAIL_FLATTENING * (evenness - 0.5))
        # A one-sided tail starts below the median, so distances from there exaggerate it.
        index /= 1 + factors.TAIL_ONE_SIDED * depth * (1 - nearer / (4 * threshold)).clip(0)
        # Hill's estimate has a relative standard error of 1/√k.
        index *= 1 + factors.TAIL_MARGIN / np.sqrt(used)
        if count > 16:
            # On the flanks of a peak, the values below the ninth largest fall off steeply too.
            lone = sizes[:, 0] > LONE * sizes[:, 8] * (sizes[:, 8] / sizes[:, 16]) ** 3
            index[lone] = np.inf
    unseen = (hits < min(3, most)) | np.isnan(index)
    return Tail(sizes[:, 0], (sizes[:, 0] - 1.5 * nearer).clip(0), np.where(unseen, np.inf, index))


def judge_weighted(rows: Array, weights: Array, before: Array | bool) -> tuple[Array, Array]:
    """The tail index of weighted values, and whether their mean may not exist.

    A power law is as heavy at every depth. A loss beyond a limit, or a peak, levels off. The
    estimate is noisy and a run may stop at any count, so what was heavy `before` is slow to clear.
    """
    rows, weights = rows[:, weights > 0], weights[weights > 0]
    index = weighted_index(rows, weights)
    heavy = index > np.where(before, STILL_DIVERGENT, DIVERGENT)
    return index, heavy & (weighted_index(rows, weights, FARTHEST) > 1 / 2)


def weighted_index(rows: Array, weights: Array, most: int = MOST_USED) -> Array:
    """The tail index under the measure, from values whose points have these weights.

    It is the slope of log(xᵢ/xₖ₊₁) against log(Sₖ₊₁/Sᵢ) over the k largest distances x from the
    median, where S is the measure beyond each (Kratz and Resnick, 1996). It is infinite where
    fewer than three values leave the median.
    """
    order, count = np.argsort(rows), rows.shape[1]
    middle = (np.cumsum(weights[order], axis=1) < weights.sum() / 2).sum(1, keepdims=True)
    sizes = np.abs(rows - np.take_along_axis(rows, np.take_along_axis(order, middle, 1), 1))
    used = _used(np.count_nonzero(sizes, axis=1), count).clip(max=most)[:, None]
    order = np.argsort(-sizes, kind="stable")[:, : used.max() + 1]
    beyond = np.cumsum(weights[order], axis=1) - weights[order] / 2
    with np.errstate(all="ignore"):
        heights, depths = np.log(np.take_along_axis(sizes, order, 1)), -np.log(beyond)
        heights, depths = (
            np.where(np.arange(x.shape[1]) < used, x - np.take_along_axis(x, used, 1), 0)
            for x in (heights, depths)
        )
        return np.nan_to_num((heights * depths).sum(1) / (depths**2).sum(1), nan=np.inf)


def _most_used(count: int) -> int:
    return min(int(1.5 * count**0.5), MOST_USED, max(count // 4, 1))


def _used(hits: Array, count: int) -> Array:
    """Where most values are equal, the least of the others say nothing about the tail."""
    return np.minimum(_most_used(count), np.maximum(hits * 2 // 3, 2))
