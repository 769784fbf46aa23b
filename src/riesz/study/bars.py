"""Error bars, as pure functions of numbers. Each array has an entry for each real output.

A bar is a half-width at 95%, and `widening` carries it to another confidence. It has a term for
the error that the sample shows, and terms for what n points cannot have seen:

    mean of a net               max(net_sampling, unseen) + skew
    mean of independent values  student + unseen + skew
    integral of a surrogate     the root sum of squares of jackknife, its `Bias`, and pole

A factor that no theory gives is in `riesz.factors`, and `make calibrate` fits it.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import stdtrit

from riesz import factors
from riesz.checks import Array
from riesz.study.tails import Tail

if TYPE_CHECKING:
    from riesz.surrogates.base import Bias

# A bar that is itself estimated makes errors spread like Student's t with about this freedom.
FREEDOM = 8
# Between these tail indices, a pole goes from unlikely to certain. Beside one, a surrogate misses
# some value by at least POLE_MISS times the largest, and at least 1/POLE_REACH of what lies beyond.
POLE_TAILS, POLE_MISS, POLE_REACH = (0.25, 0.48), 2e-3, 200


def widening(confidence: float) -> float:
    """The ratio of a half-width at this confidence to one at 95%."""
    return float(stdtrit(FREEDOM, (1 + confidence) / 2) / stdtrit(FREEDOM, 0.975))


def of_net(contrast: Array, jump: Array, tail: Tail, count: int) -> Array:
    """The bar for the mean of a net or a lattice, given `blocks.typical_contrast`."""
    net_sampling = factors.MEAN_CONTRASTS * contrast
    return np.maximum(net_sampling, unseen(jump, tail, count)) + skew(tail, count)


def of_independent(deviation: Array, jump: Array, tail: Tail, count: int) -> Array:
    """The bar for the mean of independent values, from Student's t·s/√n."""
    student = stdtrit(count - 1, 0.975) * deviation / np.sqrt(count)
    return student + unseen(jump, tail, count) + skew(tail, count)


def of_surrogate(standard_error: Array, bias: "Bias", pole: Array | float) -> Array:
    """The bar for the integral of a surrogate. The causes are separate, so their squares add."""
    return np.sqrt(
        (factors.SURROGATE_JACKKNIFE * standard_error) ** 2
        + (factors.SURROGATE_TRUNCATION * bias.truncation) ** 2
        + (factors.SURROGATE_EDGES * bias.edges) ** 2
        + (factors.SURROGATE_CORNERS * bias.corners) ** 2
        + (factors.SURROGATE_POLE * pole) ** 2
    )


def of_constant(value: Array, count: int) -> Array:
    """3|value|/n, or 3/n for zero: the bar where every value was the same.

    By the rule of three, a region that n points all missed has a measure below 3/n (Hanley and
    Lippman-Hand, 1983). f is taken to change there by its own size.
    """
    return 3 * np.where(value == 0, 1, np.abs(value)) / count


def unseen(jump: Array, tail: Tail, count: int) -> Array:
    """max(jump, factor · excess) / n: what one cell, of measure 1/n, can hide.

    A jump near the edge of a cell leaves all blocks of a net alike, and costs up to its height
    there. The cell beyond the most extreme value holds the rest of the tail.
    """
    return np.maximum(jump, factors.MEAN_TAIL * excess(tail)) / count


def jump_height(deviation: Array, tail: Tail) -> Array:
    """How high a jump in these values may be.

    It is the largest distance from the median if that lies on one level. Between two levels of
    like measure it is twice the deviation, or a little more on a slope.
    """
    return np.clip(2.25 * deviation, tail.largest, 1.5 * tail.largest)


def excess(tail: Tail) -> Array:
    """ξu, for the tail index ξ and the most extreme value u.

    That is the scale of Pareto's law beyond u, and its mean excess to first order in ξ (Coles,
    *An Introduction to Statistical Modeling of Extreme Values*, chapter 4).
    """
    return tail.index.clip(0, 1) * tail.largest


def skew(tail: Tail, count: int) -> Array:
    """factor · asymmetry / n², which matters below about 50 points.

    A small sample that has missed its long tail looks both off centre and narrow (Johnson, 1978).
    The power of n is empirical.
    """
    return factors.MEAN_SKEW * tail.asymmetry / count**2


def jackknife(influence: Array, left_out: Array, *, ordered: bool) -> Array:
    """√Σ (wᵢeᵢ)², the standard error of Σ wᵢyᵢ given leave-one-out residuals e.

    Leaving out point i changes a linear fit's integral by wᵢeᵢ (MacKinnon and White, 1985). On a
    net, neighbours in the sequence cancel one another's changes. The same sum is then taken over
    12 to 24 aligned blocks, which is right but noisy, and the result is the geometric mean of both.
    """
    changes = influence * left_out
    of_points = np.linalg.norm(changes, axis=-1)
    if not ordered:
        return of_points
    count = changes.shape[-1]
    width = 1 << (count // 12).bit_length() - 1
    blocks = np.add.reduceat(changes, np.arange(0, count, width), axis=-1)
    return np.sqrt(np.linalg.norm(blocks, axis=-1) * of_points)


def pole(miss: Array, tail: Tail, count: int) -> Array:
    """The unseen tail of the mean, 2ξu/n, in so far as the values suggest a pole.

    Polynomials follow a pole well up to the last point and no farther, so a long tail is its only
    sign. The term fades for a short tail, and where the largest residual `miss` is all but nil.
    """
    long = np.interp(tail.index, POLE_TAILS, (0, 1))
    inexact = np.minimum(miss / (POLE_MISS * tail.largest + 1e-300), 1) ** 2
    return long * inexact * np.minimum(2 * excess(tail), POLE_REACH * miss) / count
