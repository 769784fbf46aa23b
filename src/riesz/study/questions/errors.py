"""The terms by which an interval allows for the surrogate's error.

Let δ = f − f̂ be that error. It moves a functional T by E[ψδ] + O(E δ²), where ψ is T's influence
function (Hampel, 1974). An interval is the root sum of squares of these terms:

    left out      √Σ (wᵢψᵢeᵢ)², for the runs' weights w and left-out residuals e
    rivals        the root mean square of E[ψδ] over the emulator's doubts δ
    unexplained   the second-order term, from Σ wᵢeᵢ²
    integration   Student's interval over the scrambles of the net on which f̂ is averaged

The first three have a factor in `riesz.factors`.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from riesz import factors
from riesz.checks import Array
from riesz.gaussian.tolerances import TINY
from riesz.study import bars
from riesz.study.analysis import Analysis
from riesz.study.moments.running import RunningMoments
from riesz.study.questions.base import Interval


class Terms(NamedTuple):
    """Those terms, before their factors.

    For a question about the tails, `added` is the weight of the runs that came from other designs.
    They need not reach into the tails as a study's own do, so their residuals say less.
    """

    left_out: Array
    rivals: Array
    unexplained: Array
    integration: Array
    added: float = 0.0

    def half_width(self, confidence: float, factor: float = 1.0) -> Array:
        """`factor` is the question's own, on the surrogate's part."""
        parts = (
            factors.STUDY_LEFT_OUT * self.left_out,
            factors.STUDY_RIVALS * self.rivals,
            factors.STUDY_UNEXPLAINED * self.unexplained,
        )
        surrogate = factor * (1 + factors.STUDY_GAPS * self.added) * reduce(np.hypot, parts)
        return bars.widening(confidence) * np.hypot(surrogate, self.integration)


def shrunk(correction: Array, size: Array, standard_error: Array) -> Array:
    """The posterior mean of a correction of about this size, which is measured with this error.

    The runs give an unbiased correction of a plug-in estimate (the one-step estimator). It pays
    only where the bias that it removes is larger than the noise that it adds.
    """
    return correction * size**2 / (size**2 + standard_error**2 + TINY)


def plain_mean(analysis: Analysis, rows: Array) -> Interval:
    """The weighted mean of these values of `analysis.plain`, with no surrogate."""
    assert analysis.plain
    weights, places = analysis.plain.weights, analysis.table.places
    is_net = np.array_equal(places[places >= 0], np.arange(len(weights))) and not analysis.unknown
    mean, moments = rows @ weights, RunningMoments(ordered=is_net)
    moments.add((mean[:, None] + (rows - mean[:, None]) * weights * len(weights)).T)
    found = moments.interim(analysis.confidence)
    return Interval(mean, mean - found.error, mean + found.error, "runs")
