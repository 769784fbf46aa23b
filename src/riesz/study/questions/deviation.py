"""The standard deviation of the output."""

from typing import NamedTuple

import numpy as np

from riesz import factors
from riesz.checks import Array
from riesz.gaussian.tolerances import TINY
from riesz.study import bars, tails
from riesz.study.analysis import Analysis
from riesz.study.candidate import FEWEST_POINTS
from riesz.study.emulator import nets
from riesz.study.moments.running import RunningMoments
from riesz.study.questions.base import Interval, Question
from riesz.study.questions.errors import Terms, plain_mean, shrunk

# Values jump if a gap of this share of their range has this many runs on either side. Among n
# values that fill their range evenly, that has a chance of about n(1 − JUMP)ⁿ.
JUMP, SIDE = 1 / 3, 4
LEAST_SEEN = 0.01  # keeps the widening finite where one run, or none, holds all the variance


class Variance(NamedTuple):
    """The variance and its errors, in the units of `Moments`.

    Attributes
    ----------
    unexplained
        The emulator's mean square error at runs that it has not seen.
    seen
        The share of the variance that rests neither on one run nor on values beyond all runs.
        It is 0 where the variance may be infinite.
    """

    value: Array
    terms: Terms
    unexplained: Array
    seen: Array


class Deviation(Question):
    """The emulator's deviation, with what it leaves unexplained, or that of the runs alone.

    A variance that comes from far tails is mostly underestimated, so the upper part of the
    interval is divided by the share that the runs have `seen`.
    """

    name = "standard deviation"

    def estimate(self, analysis: Analysis) -> Interval:
        moments, (value, terms, _, seen) = analysis.moments, variance(analysis)
        relative = terms.half_width(analysis.confidence, factors.STUDY_DEVIATION) / value.clip(TINY)
        found = _lopsided(value, relative, seen, analysis.emulator.method)
        if analysis.plain:
            plain = analysis.cached("plain variance", lambda: _plain(analysis))
            relative = (plain.high - plain.value) / plain.value.clip(TINY)
            plain = _lopsided(plain.value, relative, seen, plain.method)
            found = found.or_narrower(plain.unless(analysis.surprises(analysis.exact)))
        if unknown := analysis.unknown:
            low, high, guess = (
                (values - moments.mean[:, None]) / moments.unit[:, None]
                for values in (unknown.low[:, None], unknown.high[:, None], unknown.guesses)
            )
            share, guessed = unknown.share_at_most, (guess**2).mean(1)
            gained = np.maximum(low**2, high**2)[:, 0] - guessed
            lost = guessed + share * (high - low)[:, 0] ** 2
            found = found.widened(found.low - share * lost, found.high + share * gained)
        value, low, high = moments.unit * np.sqrt(np.clip(found[:3], 0, None))
        lasting = moments.unit * np.sqrt(found.value.clip(0) + found.failures) - value
        # A region that n runs all missed has a probability below 3/n.
        missed = np.sqrt(bars.of_constant(np.ones(1), len(analysis.table)))
        high = np.where(analysis.flat, analysis.hidden * missed, high)
        value, low = (np.where(analysis.flat, 0, part) for part in (value, low))
        return Interval(value, low, high, found.method, lasting)


def variance(analysis: Analysis) -> Variance:
    """Var f = Var f̂ + E[ψδ] + E δ², where ψ = 2(f̂ − μ).

    The last two terms are estimated by the mean of (y − μ)² − (ŷ − μ)² over the runs. With the
    emulator's own ŷ that finds noise, but nothing that it interpolates. With left-out ones it finds
    that too, and overstates it, since leaving a run out opens a gap. So half of that is taken.
    """

    def computed() -> Variance:
        moments, emulator, (_, rows, weights) = analysis.moments, analysis.emulator, analysis.sample
        centred, left_out, residuals = (
            values / moments.unit[:, None]
            for values in (rows - moments.mean[:, None], emulator.left_out, emulator.residuals)
        )
        changes, noise = (errors * (2 * centred - errors) for errors in (left_out, residuals))
        unexplained, total = left_out**2 @ weights, changes @ weights
        standard_error = np.linalg.norm((changes - total[:, None]) * weights, axis=1)
        missed = shrunk(total, unexplained, standard_error).clip(0, unexplained)
        spread = (emulator.outputs(moments.components).T - moments.mean) / moments.unit
        blur, step = _at_a_jump(centred, spread, moments.net.weights)
        missed = np.max([noise @ weights, missed / 2 * emulator.is_checked, blur], axis=0)
        value, unexplained = moments.variance + missed, np.maximum(unexplained, blur)
        standard_error = np.hypot(standard_error, step)

        rivals = moments.doubted(moments.expansion.varying[None])[:, 0]
        # Noise is the same in a residual whether or not its run is left out, and is no doubt.
        doubtful = (unexplained - residuals**2 @ weights).clip(0)
        integration = nets.half_width(moments.variances) + len(weights) * np.spacing(value)
        rivals = np.linalg.norm(rivals, axis=0)
        terms = Terms(standard_error, rivals, doubtful, integration, analysis.added_share)

        beyond = moments.net.weights @ (
            spread**2 - spread.clip(centred.min(1), centred.max(1)) ** 2
        )
        beyond /= (moments.net.weights @ spread**2).clip(TINY)
        doubted = np.array([beyond, (centred**2 * weights).max(1) / value.clip(TINY)])
        seen = (1 - doubted).clip(LEAST_SEEN**0.5, 1).prod(0)
        # If even the emulator's squares have too heavy a tail to average, there may be no variance.
        squares = RunningMoments(ordered=False)
        squares.add(spread**2 * moments.net.weights[:, None])
        endless = (squares.tail.index > tails.HEAVY) & (beyond > 1 / 2)
        return Variance(value, terms, unexplained, np.where(endless, 0, seen))

    return analysis.cached("variance", computed)


def _at_a_jump(runs: Array, spread: Array, weights: Array) -> tuple[Array, Array]:
    """What a jump between two levels a and b costs, though no run need show a residual.

    Where the emulator lies between them the model does not, so E δ² = E (f̂ − a)(b − f̂). And the
    jump may lie a run's share of the law farther on, which moves the variance by up to (b − a)²/n.
    """
    count = runs.shape[1]
    if count < FEWEST_POINTS:
        return np.zeros(len(runs)), np.zeros(len(runs))
    ordered = np.sort(runs)[:, SIDE - 1 : 1 - SIDE]
    widest = np.diff(ordered).argmax(1)[:, None]
    low, high = (np.take_along_axis(ordered, widest + side, 1)[:, 0] for side in (0, 1))
    blur = weights @ ((spread - low).clip(0) * (high - spread).clip(0))
    # A discrete input leaves gaps too, but an emulator that follows it has no values in them.
    jumps = (high - low > JUMP * np.ptp(runs, axis=1)) & (blur * count**2 > (high - low) ** 2)
    return blur * jumps, (high - low) ** 2 / count * jumps


def _lopsided(value: Array, relative: Array, seen: Array, method: str) -> Interval:
    """The deviation is multiplied and divided by 1 plus its relative error, half the variance's."""
    with np.errstate(all="ignore"):
        high = np.where(
            np.isinf(relative) | (seen == 0), np.inf, value * (1 + relative / seen / 2) ** 2
        )
        return Interval(value, value / (1 + relative / 2) ** 2, high, method)


def _plain(analysis: Analysis) -> Interval:
    assert analysis.plain
    _, rows, weights = analysis.plain
    centred = (rows - (rows @ weights)[:, None]) / analysis.moments.unit[:, None]
    return plain_mean(analysis, centred**2 / (1 - weights @ weights))
