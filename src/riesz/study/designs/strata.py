"""Disproportionate stratification of the inputs that take few values, some of them rare.

A value of probability p is drawn with a raised probability q, and its points weigh p/q (Cochran,
*Sampling Techniques*, ch. 5). With k such inputs, the rare values of each share 1/(k + 1) of the
points. No weight then exceeds (1 + 1/k)^k < e, which bounds the cost where they do not matter.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riesz.checks import Array
from riesz.measures import Correlated, Distribution, Empirical, Independent, Measure
from riesz.measures.base import inside_cube
from riesz.measures.scores import normal_cdf, normal_quantile
from riesz.study.goal import FIRST_COUNT

RARE = 2 / FIRST_COUNT  # a net of n points hits every interval of length 2/n
NEGLIGIBLE = 1e-12  # float64 cannot place a point well within a narrower step near 1
MOST_VALUES = FIRST_COUNT
MOST_LEFT_OUT = 1e-4  # the mass beyond those values, which is sampled as a continuous tail is
EXPECTED_HITS = 4  # independent points then find a region in 98% of runs
MOST_COMBINED, MOST_SPENT_ON_COMBINATIONS = 3, 1024


@dataclass(frozen=True)
class Steps:
    """The intervals into which an input cuts its axis, and the number of the value on each."""

    lengths: Array
    values: Array

    @cached_property
    def masses(self) -> Array:
        return np.bincount(self.values, self.lengths)


class Strata:
    """A map of the unit cube that widens the steps of rare values. False if there are none.

    Attributes
    ----------
    first_count : int
        The points that it takes to meet every rare value, and those of two or three inputs at once
        as far as `MOST_SPENT_ON_COMBINATIONS` allows. No run may stop before that.
    """

    def __init__(self, measure: Measure, *, plain: bool = False) -> None:
        inputs = {axis: steps for axis, steps in enumerate(_inputs(measure)) if steps and not plain}
        rare = {axis: _rare(steps.masses, len(inputs) > 1) for axis, steps in inputs.items()}
        rare = {axis: values for axis, values in rare.items() if values.any()}
        share = 1 / (len(rare) + 1)
        raised = {axis: _raised(inputs[axis], values, share) for axis, values in rare.items()}
        self._steps = {axis: (inputs[axis].lengths, raised[axis].lengths) for axis in rare}

        singles = [_count_to_meet(raised[axis], rare[axis]) for axis in rare]
        # The rare values of an input count together here. Without any, its least likely one does.
        chances = [
            raised[axis].masses[rare[axis]].sum() if axis in rare else steps.masses.min()
            for axis, steps in inputs.items()
        ]
        joint = EXPECTED_HITS / np.cumprod(np.sort(np.clip(chances, RARE, 1))[:MOST_COMBINED])[1:]
        needed = max([FIRST_COUNT, *singles, *joint[joint <= MOST_SPENT_ON_COMBINATIONS]])
        self.first_count = 1 << int(np.ceil(np.log2(needed) - 1e-9))

    def __bool__(self) -> bool:
        return bool(self._steps)

    def of_quantiles(self, U: Array) -> tuple[Array, Array | float]:
        """Where these points of the cube go, and the logarithms of their weights."""
        if not self:
            return U, 0.0
        U, log_weights = U.copy(order="K"), np.zeros(len(U))
        for axis, (p, q) in self._steps.items():
            starts, wide_starts = np.cumsum(p) - p, np.cumsum(q) - q
            step = np.searchsorted(wide_starts, U[:, axis], side="right") - 1
            weights = p[step] / q[step]
            U[:, axis] = inside_cube(starts[step] + weights * (U[:, axis] - wide_starts[step]))
            log_weights += np.log(weights)
        return U, log_weights

    def log_weights_at(self, U: Array) -> Array:
        """The logarithms of the weights of points that went to these quantiles."""
        total = np.zeros(len(U))
        for axis, (p, q) in self._steps.items():
            total += np.log(p / q)[np.searchsorted(np.cumsum(p)[:-1], U[:, axis])]
        return total

    def of_scores(self, Z: Array) -> tuple[Array, Array | float]:
        """The same for normal scores. Those of other inputs keep their far tails."""
        if not self:
            return Z, 0.0
        (U, log_weights), axes, Z = self.of_quantiles(normal_cdf(Z)), list(self._steps), Z.copy()
        Z[:, axes] = normal_quantile(U[:, axes])
        return Z, log_weights


def _inputs(measure: Measure) -> list[Steps | None]:
    """For each axis of the cube, its steps if nearly all of its mass lies on a few values."""
    if isinstance(measure, Correlated):
        return _of_copula(measure)
    if isinstance(measure, Independent):
        return [steps for part in measure.parts for steps in _inputs(part)]
    if isinstance(measure, Empirical):
        # A projection tells rows apart, and is sorted far sooner than they are.
        keys = measure.points @ np.sqrt(2 + np.arange(measure.dim))
        steps = Steps(measure.weights, np.unique(keys, return_inverse=True)[1])
    elif isinstance(measure, Distribution) and measure.atoms:
        steps = Steps(measure.atoms[1], np.arange(len(measure.atoms[1])))
    else:
        return [None] * measure.unit_dim
    steps = Steps(steps.lengths[steps.lengths > 0], steps.values[steps.lengths > 0])
    few = np.sort(steps.masses)[:-MOST_VALUES].sum() < MOST_LEFT_OUT
    return [steps if few else None] * measure.unit_dim


def _of_copula(measure: Correlated) -> list[Steps | None]:
    """A discrete input whose score mixes several axes has no steps along any one of them.

    Its rare values lie where those axes are all some way out, so both tails of each are cut into
    intervals that shrink geometrically, down to the rarest value's probability.
    """
    own, loads = _inputs(measure.inputs), measure.factor != 0
    least = np.array([steps.masses.min() if steps else 1 for steps in own])
    mixed = loads[(loads.sum(1) > 1) & (least < RARE)].any(0)
    if not mixed.any():
        return own
    tail = np.diff(
        np.geomspace(max(least[mixed].min(), NEGLIGIBLE), 0.5, MOST_VALUES // 2), prepend=0
    )
    graded = Steps(np.r_[tail, tail[::-1]], np.arange(2 * len(tail)))
    return [graded if is_mixed else steps for steps, is_mixed in zip(own, mixed, strict=True)]


def _rare(masses: Array, combined: bool) -> Array:
    """Beside other such inputs, a value with under half an even share makes a rare combination."""
    limit = max(RARE, combined / (2 * len(masses)))
    return (masses >= max(NEGLIGIBLE, np.sort(masses)[-MOST_VALUES:][0])) & (masses < limit)


def _raised(steps: Steps, rare: Array, share: float) -> Steps:
    """A mixture of the law and, with this share, the uniform law on its rare values."""
    gains = 1 - share + share * rare / rare.sum() / steps.masses.clip(NEGLIGIBLE)
    return Steps(steps.lengths * gains[steps.values], steps.values)


def _count_to_meet(steps: Steps, rare: Array) -> float:
    """A net hits every interval of length 2/n, and scattered ones as independent points would."""
    longest = np.zeros(len(rare))
    np.maximum.at(longest, steps.values, steps.lengths)
    return np.minimum(2 / longest[rare], 2 * EXPECTED_HITS / steps.masses[rare]).max()
