"""The standard deviation of the output."""

from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.study import bars, failures
from riesz.study.analysis import Analysis
from riesz.study.emulator import nets
from riesz.study.questions.base import Interval, Question
from riesz.study.questions.errors import Terms, plain_mean, shrunk


class Variance(NamedTuple):
    """In the units of `Moments`: the variance, its errors, and the left-out mean square error."""

    value: Array
    terms: Terms
    unexplained: Array


class Deviation(Question):
    """The emulator's deviation, with what it leaves unexplained, or that of the runs alone."""

    name = "standard deviation"

    def estimate(self, analysis: Analysis) -> Interval:
        moments = analysis.moments
        value, terms, _ = variance(analysis)
        error = terms.half_width(analysis.confidence)
        found = Interval(value, value - error, value + error, analysis.emulator.method)
        if analysis.plain:
            found = found.or_narrower(analysis.cached("plain variance", lambda: _plain(analysis)))
        if unknown := analysis.unknown:
            low, high, guess = (
                (values.T - moments.mean).T / moments.unit[:, None]
                for values in (unknown.low[:, None], unknown.high[:, None], unknown.guesses)
            )
            share, guessed = unknown.share_at_most, (guess**2).mean(1)
            gained = np.maximum(low**2, high**2)[:, 0] - guessed
            lost = guessed + share * (high - low)[:, 0] ** 2
            found = found.widened(found.low - share * lost, found.high + share * gained)
        value, low, high = moments.unit * np.sqrt(np.clip(found[:3], 0, None))
        # A region that n runs all missed has a probability below 3/n.
        size, count = failures.reach(analysis.sample.rows), len(analysis.table)
        high = np.where(analysis.flat, size * np.sqrt(bars.of_constant(np.ones(1), count)), high)
        value, low = (np.where(analysis.flat, 0, part) for part in (value, low))
        lasting = moments.unit * (np.sqrt(found.value.clip(0) + found.failures)) - value
        return Interval(value, low, high, found.method, lasting)


def variance(analysis: Analysis) -> Variance:
    """Var f = Var f̂ + E[ψδ] + E δ², where ψ = 2(f̂ − μ)."""

    def computed() -> Variance:
        moments, emulator, (_, rows, weights) = analysis.moments, analysis.emulator, analysis.sample
        centred, left_out, residuals = (
            values / moments.unit[:, None]
            for values in (rows - moments.mean[:, None], emulator.left_out, emulator.residuals)
        )
        # That is (y − μ)² − (ŷ − μ)², for the prediction ŷ that left the run out.
        changes = left_out * (2 * centred - left_out)
        unexplained, total = left_out**2 @ weights, changes @ weights
        standard_error = np.linalg.norm((changes - total[:, None]) * weights, axis=1)
        value = moments.variance + shrunk(total, unexplained, standard_error)
        rivals = moments.doubted(moments.expansion.degrees.any(1)[None])[:, 0]
        # Noise is the same in a residual whether or not its run is left out, and is no doubt.
        doubtful = (unexplained - residuals**2 @ weights).clip(0)
        integration = nets.half_width(moments.variances) + len(weights) * np.spacing(value)
        terms = Terms(standard_error, np.linalg.norm(rivals, axis=0), doubtful, integration)
        return Variance(value.clip(0), terms, unexplained)

    return analysis.cached("variance", computed)


def _plain(analysis: Analysis) -> Interval:
    assert analysis.plain
    _, rows, weights = analysis.plain
    centred = (rows - (rows @ weights)[:, None]) / analysis.moments.unit[:, None]
    return plain_mean(analysis, centred**2 / (1 - weights @ weights))
