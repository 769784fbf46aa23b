"""Error bars as pure functions of numbers. The last axis runs over samples or blocks.

A bar is a half-width at 95%; `widening` carries it to another confidence. A model's bar is made of
terms, each of which `riesz.factors` scales.
"""

from collections.abc import Mapping
from functools import reduce

import numpy as np
from scipy.special import stdtrit

from riesz import factors
from riesz.checks import Array

BLOCKS = 256  # of a net, whose means are compared
SPIKED_SHARE = 0.98  # of the squared residuals; the worst points at a jump or a cusp hold less
# A bar that is itself estimated makes errors spread like Student's t with about this freedom.
FREEDOM = 8

# Between these tail indices, a pole goes from unlikely to certain. Beside one, a model misses some
# value by at least POLE_MISS times the largest, and at least 1/POLE_REACH of what lies beyond.
POLE_TAILS, POLE_MISS, POLE_REACH = (0.25, 0.48), 2e-3, 200
CORNER_POINTS = 4
SLOW_DECAY = 0.35  # terms that shrink more than this as the degree doubles fall geometrically

_WALSH = (-1.0) ** np.bitwise_count(np.arange(16)[:, None] & np.arange(16))


def widening(confidence: float) -> float:
    """The ratio of a half-width at this confidence to one at 95%."""
    return float(stdtrit(FREEDOM, (1 + confidence) / 2) / stdtrit(FREEDOM, 0.975))


def independent_bar(deviation: Array, largest: Array, tail: Array, count: int) -> Array:
    """Student's bar for the mean of independent values, plus the weight of the most extreme one.

    The second term makes up for a long tail, where Student's bar alone is too short on one side.
    """
    beyond = np.maximum(
        factors.RANDOM_EXTREME * largest, factors.RANDOM_TAIL * tail.clip(0, 1) * largest
    )
    return stdtrit(count - 1, 0.975) * deviation / np.sqrt(count) + beyond / count


def combined(terms: Mapping[str, Array | float]) -> Array:
    """The bar for a sum of errors with separate causes, each under the name of its factor."""
    return reduce(np.hypot, (getattr(factors, name) * term for name, term in terms.items()))


def skew_bar(lopsided: Array, count: int) -> Array:
    """What a few values that trail off to one side may have missed there. It fades as 1/n²."""
    return factors.MEAN_SKEW * lopsided / count**2


def net_bar(means: Array) -> Array:
    """The bar for the mean of a net, from the means of its 2^k aligned blocks.

    Each block is a smaller net. The Walsh coefficients of 16 block means are the contrasts between
    halves of the net, and the error of the whole is one more such coefficient. It is smaller than
    those in so far as the coefficients grow from coarse blocks to fine ones. Their sizes are
    averaged, not their squares, lest a few large ones from a trend hide the noise in the rest.
    """
    size = min(means.shape[1], BLOCKS)
    coefficients = np.abs(_walsh(_merged(means, size)))

    def typical(blocks: int) -> Array:
        step = max(size // blocks, 1)
        return coefficients[:, step::step].mean(1) + 1e-150

    discount = np.sqrt(np.minimum(typical(max(size // 8, 16)) / typical(size), 1))
    few = 1 + 3 / size if size < 16 else 1  # as Student's t widens
    return factors.NET_CONTRASTS * few * typical(16) * discount


def net_decay(means: Array) -> Array:
    """The power of n at which the variance of a net's mean falls, going by its blocks."""

    def error(blocks: int) -> Array:
        parts = _merged(means, blocks)
        return parts.std(-1, ddof=1) / np.sqrt(parts.shape[1]) + 1e-150

    finest = min(means.shape[1], BLOCKS)
    return 1 - np.log2(np.clip(error(max(finest // 8, 4)) / error(finest), 1 / 8, 1)) * 2 / 3


def _merged(means: Array, blocks: int) -> Array:
    return means.reshape(len(means), min(blocks, means.shape[1]), -1).mean(-1)


def _walsh(means: Array) -> Array:
    """The Walsh coefficients of up to 16² means. Every k-th is one of blocks k times as long."""
    inner = min(means.shape[1], 16)
    outer = means.shape[1] // inner
    square = means.reshape(len(means), outer, inner)
    sums = _WALSH[:outer, :outer] @ square @ _WALSH[:inner, :inner]
    return sums.reshape(means.shape) / means.shape[1]


def hidden_jump(deviation: Array, largest: Array) -> Array:
    """How high a jump may be. One close to the edge of a cell leaves all blocks of a net alike,
    and costs up to its height over n."""
    return factors.NET_JUMP * np.clip(2.25 * deviation, largest, 1.5 * largest)


def far_tail(largest: Array, tail: Array) -> Array:
    """What lies beyond the most extreme point, times n."""
    return factors.NET_TAIL * tail.clip(0, 1) * largest


def is_spiked(squares: Array, total: Array) -> Array:
    """Whether a few of these squared residuals make up nearly all of their total.

    Then a point has grazed a feature that the model knows nothing of, and its size is anyone's
    guess. Residuals at the level of rounding, on values of unit range, do not count.
    """
    few = np.sort(squares)[..., -1 - squares.shape[-1] // 256 :].sum(-1)
    return few > SPIKED_SHARE * total + 1e-22


def flat_bar(value: Array, count: int) -> Array:
    """The rule of three: a region that `count` points all missed has a measure below 3/count."""
    return 3 * np.where(value == 0, 1, np.abs(value)) / count


def jackknife(influences: Array, ordered: bool) -> Array:
    """The standard error of the integral of a fit, from the effect of leaving out each point.

    On a net, neighbours in the sequence cancel one another's influence, so the sums of blocks
    get an equal say.
    """
    independent = np.linalg.norm(influences, axis=-1)
    if not ordered:
        return independent
    count = influences.shape[-1]
    width = 1 << (count // 12).bit_length() - 1
    blocks = np.add.reduceat(influences, np.arange(0, count, width), axis=-1)
    return np.sqrt(np.linalg.norm(blocks, axis=-1) * independent)


def eased(jackknifed: Array, left_out: Array) -> Array:
    """A jackknife's standard error, moved most of the way to what the typical residual implies.

    A net reaches every edge of a box, so leaving out its outermost points overstates the error.
    """
    typical = np.abs(left_out).mean(-1) / np.sqrt(left_out.shape[-1])
    return jackknifed**0.3 * typical**0.7


def extreme_miss(values: Array, left_out: Array) -> Array:
    """What a model may miss beyond the most extreme values, going by how it predicts those."""
    distances = np.abs(values - values.mean(-1, keepdims=True))
    extreme = np.argpartition(distances, -3)[..., -3:]
    return np.abs(np.take_along_axis(left_out, extreme, -1)).max(-1) / values.shape[-1]


def corner_miss(values: Array, precision: Array, coefficients: Array) -> Array:
    """What an interpolant may miss in a corner where f is least or greatest.

    The last few points there predict one another, so they are left out together. Their residuals
    then solve precision[S, S] r = coefficients[S].
    """
    order = np.argsort(values)
    ends = np.stack([order[:, :CORNER_POINTS], order[:, -CORNER_POINTS:]])
    own = coefficients[np.arange(len(values))[:, None], ends]
    residuals = np.linalg.solve(precision[ends[..., None], ends[..., None, :]], own[..., None])
    return np.abs(residuals).max((0, 2, 3)) / values.shape[-1]


def pole_miss(miss: Array, largest: Array, tail: Array, count: int) -> Array:
    """What polynomials miss at a pole, which they follow well up to the last point and no farther.

    A long tail is the only sign. A model must then predict every value all but exactly, or else
    allow for as much beyond the most extreme one as the mean does.
    """
    inexact = np.minimum(miss / (POLE_MISS * largest + 1e-300), 1) ** 2
    suspicion = np.interp(tail, POLE_TAILS, (0, 1)) * inexact
    return suspicion * np.minimum(POLE_REACH * miss, 2 * tail.clip(0, 1) * largest) / count


def edge_miss(effects: Array, at_edges: Array, gaps: Array, left_out: Array) -> Array:
    """What a singularity may hide between the edge of a box and the outermost points.

    `effects` (rows, dim, k) are each axis's coefficients, and `at_edges` (dim, k, 2) are the
    polynomials at its ends. At a singular end the terms keep one sign and hardly decay, so the
    upper half of the degrees in use adds as much as the quarter below, and the rest would again.
    `gaps` (dim, 2) are the shares of the box that may be hidden so.
    """
    count, degrees = left_out.shape[-1], np.arange(effects.shape[-1])
    noise = np.abs(left_out).mean(-1)[:, None, None] / np.sqrt(count)
    last = (degrees * (np.abs(effects) > 2 * noise)).max(-1, keepdims=True)
    terms = effects[..., None] * at_edges
    upper, lower = (
        terms * ((low < degrees) & (degrees <= high))[..., None]
        for low, high in ((last // 2, last), (last // 4, last // 2))
    )
    one_sign = np.abs((upper + lower).sum(2)) / (np.abs(upper + lower).sum(2) + 1e-300)
    upper, lower = np.abs(upper.sum(2)), np.abs(lower.sum(2))
    persistence = np.minimum(upper / (lower + 1e-300), 1)
    persistence *= np.minimum(persistence / SLOW_DECAY, 1) ** 3
    return (upper * persistence * one_sign**8 * (last >= 5) * gaps).sum((1, 2))
