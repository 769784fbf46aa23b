"""Error bars as pure functions of numbers. The last axis runs over samples or blocks.

Every bar here is a half-width at 95%; `widening` carries it to another confidence.
"""

import numpy as np
from scipy.special import stdtrit

from riesz.checks import Array

HEAVY = 0.7  # the tail index from which a mean converges too slowly for any bar to hold
SPIKE = 10  # a deviation this many times the ninth largest belongs to an unexplored feature
MOST_EXTREMES = 64  # enough to tell a tail index of 1 from HEAVY in 99% of runs
# A bar that is itself estimated makes errors spread like Student's t with about this freedom.
FREEDOM = 8


def widening(confidence: float) -> float:
    """The ratio of a half-width at this confidence to one at 95%."""
    return float(stdtrit(FREEDOM, (1 + confidence) / 2) / stdtrit(FREEDOM, 0.975))


def tail_index(deviations: Array, count: int) -> Array:
    """Hill's estimate of ξ in P(|f − median| > t) ∝ t^(−1/ξ), from descending deviations.

    The variance is finite below 1/2, and the mean below 1. The result is infinite while the
    largest deviations are too few to show a tail at all.
    """
    used = min(int(np.clip(count // 8, 8, MOST_EXTREMES)), count // 4)
    top = deviations[..., : used + 1]
    hits = np.count_nonzero(top, axis=-1)
    logs = np.log(np.where(top > 0, top, 1.0))
    threshold = np.take_along_axis(logs, np.maximum(hits - 1, 0)[..., None], -1)[..., 0]
    index = (logs.sum(-1) - hits * threshold) / np.maximum(hits - 1, 1)
    # From fewer than eight values the estimate is too noisy to take at its word.
    index *= np.minimum(hits / 9, 1)
    lone = (top[..., 0] > SPIKE * top[..., min(8, used)]) & (hits > 8)
    return np.where(lone | (hits < min(3, used)), np.inf, index)


def independent_bar(deviation: Array, largest: Array, count: int) -> Array:
    """Student's bar for the mean of independent values, plus the weight of the most extreme one.

    The second term makes up for skewness, where Student's bar alone is too short on one side.
    """
    return stdtrit(count - 1, 0.975) * deviation / np.sqrt(count) + 1.5 * largest / count


def net_bar(means: Array) -> tuple[Array, Array]:
    """The bar for the mean of a net, from the means of its 2^k aligned blocks, and the decay p.

    Each block is a smaller net, so their scatter shows the error of a smaller rule. Treating them
    as independent overstates the error of the whole, whose variance falls as n^−p. Part of that is
    taken back where the blocks themselves show a p above 1.
    """

    def variance(blocks: int) -> Array:
        merged = means.reshape(*means.shape[:-1], blocks, -1).mean(-1)
        return merged.var(-1, ddof=1) / blocks + 1e-300

    finest = min(means.shape[-1], 256)
    gain = np.clip(variance(max(finest // 8, 4)) / variance(finest), 1 / 64, 1)
    bar = 2.13 * np.sqrt(variance(min(16, finest)) * np.clip(1.5 * gain, 0.25, 1))
    return bar, 1 - np.log2(gain) / 3


def unseen_bar(deviation: Array, largest: Array, tail: Array, count: int) -> Array:
    """What a net can miss while all its blocks agree: a jump within a cell, or the far tail."""
    return np.maximum(np.minimum(2 * largest, 3 * deviation), 4 * tail * largest) / count


def flat_bar(value: Array, count: int) -> Array:
    """The rule of three: a region that `count` points all missed has a measure below 3/count."""
    return 3 * np.where(value == 0, 1, np.abs(value)) / count


def jackknife_bar(influences: Array, residuals: Array, parameters: float, ordered: bool) -> Array:
    """The bar for the integral of a least-squares fit.

    `influences` are the changes in that integral from leaving out each point.
    """
    count = influences.shape[-1]
    independent = np.sqrt((influences**2).sum(-1))
    width = 1 << max((count // 12).bit_length() - 1, 0)
    blocks = influences[..., : count // width * width].reshape(len(influences), -1, width).sum(-1)
    blocked = np.sqrt((blocks**2).sum(-1))
    return _combine(
        "fit", independent, blocked, np.abs(residuals).max(-1) / count, parameters / count, ordered
    )


def kernel_bar(weights: Array, left_out: Array, variances: Array, variance: float) -> Array:
    count = len(weights)
    independent = np.sqrt(((weights * left_out) ** 2).sum(-1))
    posterior = independent * np.sqrt(variance / (weights**2 @ variances))
    return _combine(
        "kernel",
        independent,
        posterior,
        np.abs(left_out).max(-1) / count,
        np.sqrt(variance * (left_out**2 / variances).mean(-1)),
        True,
    )


def _combine(kind, independent, structured, largest, extra, ordered):
    return 3 * np.sqrt(independent * structured) + 0.7 * largest
