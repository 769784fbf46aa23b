"""Error bars, as pure functions of numbers. Each array has an entry for each real output.

A bar is a half-width at 95%, and `widening` carries it to another confidence. It has a term for
the error that the sample shows, and terms for what n points cannot have seen:

    mean of a net               max(net_sampling, unseen) + skew
    mean of independent values  student + unseen + skew
    integral of a surrogate     the root sum of squares of sampling and its `Bias`
    blend of all these          the root sum of squares of their mean bar and their disagreement

A factor that no theory gives is in `riesz.factors`, and `make calibrate` fits it.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import stdtrit

from riesz import factors
from riesz.checks import Array
from riesz.study.result import Estimate
from riesz.study.tails import DIVERGENT, Tail

if TYPE_CHECKING:
    from riesz.surrogates.base import Surrogate
    from riesz.surrogates.design import Design

# A bar that is itself estimated makes errors spread like Student's t with about this freedom.
FREEDOM = 8


class Evidence(NamedTuple):
    """What a fit shows of the error in its integral.

    Attributes
    ----------
    jackknife
        √Σ (uᵢeᵢ)², for the weights u of the integral and the leave-one-out residuals e. Leaving out
        point i changes a linear fit's integral by uᵢeᵢ (MacKinnon and White, 1985). A fit can make
        that small by giving no weight to the points that it misses, so it is at least the same sum
        with the sample's own weights, times the share of the variance that it leaves.
    unexplained
        The spread of those residuals over that of the values, both weighted, and at most 1.
    truncation, edges
        Those of its `Bias`.
    learned_share
        The number of parameters that were not learned again without each point, over n.
    gap_share
        1/dim for random points, and 0 for a design.
    """

    jackknife: Array
    unexplained: Array
    truncation: Array | float
    edges: Array | float
    learned_share: float
    gap_share: float

    @staticmethod
    def of(surrogate: "Surrogate", design: "Design", rows: Array, *, random: bool) -> "Evidence":
        left_out, weights = surrogate.left_out_residuals, design.weights
        spread = (rows.T - rows @ weights / design.count).T
        misfit, spread = np.linalg.norm(weights * np.array([left_out, spread]), axis=2)
        unexplained = np.fmin(misfit / spread, 1)
        jackknife = np.linalg.norm(surrogate.influence * left_out, axis=1)
        return Evidence(
            np.maximum(jackknife, unexplained**2 * misfit / design.count),
            unexplained,
            *surrogate.bias,
            learned_share=surrogate.learned_parameters / design.count,
            gap_share=random / design.dim,
        )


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


def of_surrogate(evidence: Evidence, index: Array) -> Array:
    """The bar for the integral of a surrogate, where the values have this tail index ξ.

    The sampling term is the jackknife's standard error. That overstates the error of a close fit on
    an even design, whose residuals cancel, and is right for noise, so its factor grows with the
    share that the fit leaves unexplained. It is widened for three things that it cannot see:

    - The tail. The values beyond the last one average 1/(1 − ξ) times as much (Coles, chapter 4).
      A series converges more slowly there too, and a singular edge is what makes a tail.
    - A kernel's p parameters were learned from the points that are left out, which flatters it by a
      share in proportion to p/n (Efron, 2004).
    - Random points leave gaps at the ends of an axis, which matter most where the axes are few.
    """
    tail = (1 - index.clip(0, DIVERGENT)) ** -factors.SURROGATE_TAIL
    factor = factors.SURROGATE_JACKKNIFE * tail + factors.SURROGATE_NOISE * evidence.unexplained
    optimism = 1 + factors.SURROGATE_OPTIMISM * evidence.learned_share
    gaps = 1 + factors.SURROGATE_GAPS * evidence.gap_share
    return np.sqrt(
        (factor * optimism * gaps * evidence.jackknife) ** 2
        + (factors.SURROGATE_TRUNCATION * tail * evidence.truncation) ** 2
        + (factors.SURROGATE_EDGES * tail**2 * evidence.edges) ** 2
    )


def blended(values: Array, bars: Array) -> Estimate:
    """For each column, v = Σ λₖvₖ with weights λₖ that fall as a power of the bars bₖ.

    Σ λₖbₖ bounds its error however the errors are correlated, by the triangle inequality. Estimates
    that differ show that a bar is too narrow, so √Σ λₖ(vₖ − v)² is a second term, as it is in model
    averaging (Buckland, Burnham and Augustin, 1997).
    """
    best, least = np.take_along_axis(values, bars.argmin(0)[None], 0)[0], bars.min(0)
    with np.errstate(all="ignore"):
        shares = np.where(bars == least, 1, least / bars) ** factors.SURROGATE_PRECEDENCE
    shares /= shares.sum(0)
    value = best + (shares * (values - best)).sum(0)
    disagreement = np.hypot.reduce(np.sqrt(shares) * (values - value), axis=0)
    mean_bar = (shares * np.where(shares > 0, bars, 0)).sum(0)
    return Estimate(value, np.hypot(mean_bar, factors.SURROGATE_DISAGREEMENT * disagreement))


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
