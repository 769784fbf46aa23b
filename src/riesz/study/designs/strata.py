"""Disproportionate stratification of the inputs that take few values, some of them rare.

A value of probability p is drawn with a raised probability q, and its points weigh p/q (Cochran,
*Sampling Techniques*, ch. 5). With k such inputs, the rare values of each share 1/(k + 1) of the
points. No weight then exceeds (1 + 1/k)^k < e, which bounds the cost where they do not matter.
"""

import numpy as np

from riesz.checks import Array
from riesz.measures import Distribution, Empirical, Independent, Measure
from riesz.measures.base import inside_cube
from riesz.measures.scores import normal_cdf, normal_quantile
from riesz.study.goal import FIRST_COUNT

RARE = 2 / FIRST_COUNT  # a net of n points hits every interval of length 2/n
NEGLIGIBLE = 1e-12  # float64 cannot place a point well within a narrower step near 1
MOST_VALUES = FIRST_COUNT
JOINT_HITS = 4  # expected, of each combination of rare values: independent points find 98% of them
MOST_SPENT_ON_COMBINATIONS = 1024


class Strata:
    """A map of the unit cube that widens the steps of rare values. False if there are none.

    Attributes
    ----------
    first_count : int
        The points that it takes to meet every rare value, and as many combinations of two or more
        as `MOST_SPENT_ON_COMBINATIONS` allows. No run may stop before that.
    """

    def __init__(self, measure: Measure) -> None:
        masses = {axis: p for axis, p in enumerate(_masses(measure)) if _rare(p).any()}
        share = 1 / (len(masses) + 1)
        self._steps = {axis: (p, _raised(p, share)) for axis, p in masses.items()}
        singles = [2 / q[_rare(p)].min() for p, q in self._steps.values()]
        joint = JOINT_HITS / share ** np.arange(1, min(len(masses), 8) + 1)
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

    def of_scores(self, Z: Array) -> tuple[Array, Array | float]:
        """The same for normal scores. Those of other inputs keep their far tails."""
        if not self:
            return Z, 0.0
        (U, log_weights), axes, Z = self.of_quantiles(normal_cdf(Z)), list(self._steps), Z.copy()
        Z[:, axes] = normal_quantile(U[:, axes])
        return Z, log_weights


def _masses(measure: Measure) -> list[Array]:
    """For each axis of the cube, the lengths of its steps if they are few, or else no lengths."""
    if isinstance(measure, Independent):
        return [masses for part in measure.parts for masses in _masses(part)]
    masses = np.empty(0)
    if isinstance(measure, Empirical):
        masses = measure.weights
    elif isinstance(measure, Distribution) and measure.atoms:
        masses = measure.atoms[1]
    few = np.count_nonzero(masses >= NEGLIGIBLE) <= MOST_VALUES
    return [masses[masses > 0] if few else np.empty(0)] * measure.unit_dim


def _rare(masses: Array) -> Array:
    return (masses >= NEGLIGIBLE) & (masses < RARE)


def _raised(masses: Array, share: float) -> Array:
    """A mixture of the law and, with this share, the uniform law on its rare values."""
    rare = _rare(masses)
    return (1 - share) * masses + share * rare / rare.sum()
