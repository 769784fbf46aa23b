"""The law of one output near a level, for quantiles and probabilities.

Everything here concerns an upper tail. A lower one is that of the output's negative.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from riesz import factors
from riesz.checks import Array
from riesz.gaussian.tolerances import TINY
from riesz.study.analysis import Analysis
from riesz.study.emulator import nets
from riesz.study.emulator.emulator import Emulator
from riesz.study.emulator.lines import refined
from riesz.study.questions.errors import Terms, shrunk
from riesz.surrogates.selection import SEPARATE_ROWS

FOCUSED, PILOT, MOST_PILOTS = 2**14, 2**12, 12  # points and rounds of importance sampling
ELITE = 256  # points of a net from which the next is aimed, or on which a level set is averaged
BAND = 0.25  # the slope of a law is taken over this much either side, in the log of its tail
NEIGHBOURS = 8  # the fewest runs whose residuals stand for those at a level


class Tally:
    """Weighted values, as the probability of exceeding each."""

    def __init__(self, values: Array, weights: Array) -> None:
        order = np.argsort(-values)
        self.values, self.weights = values[order], weights[order]
        self._beyond = np.r_[0, np.cumsum(self.weights)]
        self._middles = self._beyond[1:] - self.weights / 2

    def beyond(self, level: float) -> float:
        """The probability of a value above this. Between two values, it is `level`'s inverse."""
        above = np.searchsorted(-self.values, -level)
        if above in (0, len(self.values)) or self.values[above] == level:
            return min(self._beyond[above], 1.0)
        pair = [above, above - 1]
        return min(np.interp(level, self.values[pair], self._middles[pair]), 1.0)

    def level(self, mass: float) -> float:
        """The value that is exceeded with this probability."""
        return float(np.interp(mass, self._middles, self.values))


class Level(NamedTuple):
    """The emulator's law of an output, and its errors at one level, in units of the output.

    Attributes
    ----------
    value, mass : float
        The level, and the probability that the emulator exceeds it.
    shift : float
        By how much the model's own level for that probability is estimated to lie higher.
    """

    law: Tally
    value: float
    mass: float
    shift: float
    terms: Terms


def level_of(
    analysis: Analysis, output: int, sign: int, *, mass: float = np.nan, value: float = np.nan
) -> Level:
    """Of `sign` times this output, the level that has this `value`, or this `mass` beyond it."""

    def computed() -> Level:
        emulator, rng = analysis.emulator, analysis.rng("level")
        net, values = _net(analysis, output, sign, mass, value, rng)
        law = Tally(values, net.weights)
        at = law.level(mass) if np.isnan(value) else value
        beyond = law.beyond(at) if np.isnan(mass) else mass
        # Near the level, the probability beyond y falls as exp(−y/λ).
        scale = (law.level(beyond / math.exp(BAND)) - law.level(beyond * math.exp(BAND))) / (
            2 * BAND
        )

        left_out, weights = sign * emulator.left_out[output], analysis.sample.weights
        predicted = sign * analysis.sample.rows[output] - left_out
        shares = _shares_near(predicted, weights, at, law.level(min(2 * beyond, 0.75)))
        standard_error, local = (np.hypot.reduce(shares**power * left_out) for power in (1, 0.5))
        # Errors of variance s² raise the level by s²/2λ, or by a multiple of s if they are large.
        second = local * (local / (2 * scale + local / 2 + TINY))
        noisy = Tally(values + _drawn(predicted, left_out, weights, values, rng), net.weights)
        shift = np.clip(noisy.level(beyond) - law.level(beyond), -second, second) * (beyond > 0)
        unit = max(second, standard_error, TINY)
        shift = shrunk(shift, second / unit, standard_error / unit) * emulator.is_checked

        rivals = _rivals(analysis, output, net, np.abs(values - at))
        spread = float(nets.half_width(nets.by_replicate((values > at) * net.weights)))
        steps = law.level(beyond - spread) - at, at - law.level(beyond + spread)
        integration = max(steps) if 0 < beyond < 1 else 0.0
        # Where the law has atoms or gaps, λ does not say how far a change of mass moves the level.
        smooth = scale * spread / 2 < beyond * np.mean(steps) < 2 * scale * spread
        enough = np.hypot.reduce([standard_error, rivals, second]) / 2
        if integration > enough and smooth and len(emulator.centre) <= SEPARATE_ROWS:
            evaluate = partial(_values, emulator, output, sign)
            masses = refined(evaluate, net, values, at, spread * enough / integration, rng)
            if 0 < (finer := nets.half_width(masses)) < spread:
                step = scale * np.log(masses.mean() / beyond)
                # The net's own step to that mass is noisier, but needs no smooth law.
                check = law.level(beyond**2 / masses.mean()) - law.level(beyond)
                integration = np.hypot(scale * finer / beyond, step - check)
                shift += step
        integration += 2 * np.spacing(abs(at))
        terms = Terms(standard_error, rivals, second, integration, analysis.added_share)
        return Level(law, at, beyond, float(shift), terms)

    return analysis.cached(("level", output, sign, repr(mass), repr(value)), computed)


def half_width(level: Level, confidence: float) -> float:
    """How far off the emulator may be at the level."""
    return float(level.terms.half_width(confidence, factors.STUDY_LEVEL))


def of_runs(analysis: Analysis, output: int, sign: int, level: float) -> tuple[Tally, float]:
    """The law of the plain runs, and how many unweighted ones they equal at this level."""
    assert analysis.plain
    law = Tally(sign * analysis.plain.rows[output], analysis.plain.weights)
    weights = law.weights[: np.searchsorted(-law.values, -level) + NEIGHBOURS]
    return law, weights.sum() / (weights @ weights)


def binomial(mass: float, count: float, confidence: float) -> tuple[float, float]:
    """Clopper and Pearson's interval for a probability, of which `count` trials gave this share."""
    hits, misses, tail = mass * count, (1 - mass) * count, (1 - confidence) / 2
    low = betaincinv(hits, misses + 1, tail) if hits > 0 else 0.0
    return low, betaincinv(hits + 1, misses, 1 - tail) if misses > 0 else 1.0


def _net(
    analysis: Analysis, output: int, sign: int, mass: float, value: float, rng: np.random.Generator
) -> tuple[nets.Net, Array]:
    """Points that resolve the level, and the output there. Many outputs share the plain net."""
    emulator, moments = analysis.emulator, analysis.moments

    net, values = nets.Net(*moments.net), _output(emulator, output, sign, moments.components)
    if len(emulator.centre) > SEPARATE_ROWS:
        return net, values
    for remaining in reversed(range(MOST_PILOTS)):
        level = Tally(values, net.weights).level(mass) if np.isnan(value) else value
        elite = np.partition(values, -ELITE)[-ELITE]
        reached = elite >= level or elite == values.max() or not remaining
        kept = values >= min(elite, level)
        net = nets.focused(
            nets.Net(net.U[kept], net.weights[kept]), FOCUSED if reached else PILOT, rng
        )
        values = _values(emulator, output, sign, net.U)
        if reached:
            break
    return net, values


def _values(emulator: Emulator, output: int, sign: int, U: Array) -> Array:
    return _output(emulator, output, sign, emulator.components(U))


def _output(emulator: Emulator, output: int, sign: int, components: Array) -> Array:
    found = emulator.centre[output] + emulator.loadings[output] @ components
    return sign * found.clip(emulator.limits[0][output], emulator.limits[1][output])


def _rivals(analysis: Analysis, output: int, net: nets.Net, gaps: Array) -> Array:
    """How far the emulator's doubts move the level: by their mean over the points nearest to it.

    A few doubts may all average out there by chance. So their size there is added, as it would
    average out over the about √n runs that a level set passes.
    """
    emulator, near = analysis.emulator, np.argpartition(gaps, ELITE)[:ELITE]
    if net.U is analysis.moments.net[0]:
        doubts = analysis.cached("doubts", lambda: emulator.doubts(net.U))[..., near]
    else:
        doubts = emulator.doubts(net.U[near])
    doubts, shares = emulator.loadings[output] @ doubts, net.weights[near] / net.weights[near].sum()
    size = np.hypot.reduce(doubts * np.sqrt(shares), axis=None)
    return np.hypot(np.hypot.reduce(doubts @ shares), size / len(analysis.sample.points) ** 0.25)


def _shares_near(predicted: Array, weights: Array, level: float, inner: float) -> Array:
    """The weights, scaled to add up to 1, of the runs that are predicted about this level."""
    gaps = np.where(weights > 0, np.abs(predicted - level), np.inf)
    reach = max(np.sort(gaps)[min(NEIGHBOURS, int((weights > 0).sum())) - 1], level - inner)
    shares = weights * (gaps <= reach)
    return shares / shares.sum()


def _drawn(
    predicted: Array, left_out: Array, weights: Array, values: Array, rng: np.random.Generator
) -> Array:
    """For each value, the residual of a run that was predicted near it, drawn by its weight."""
    order = np.argsort(predicted)
    order = order[weights[order] > 0]
    size = min(max(NEIGHBOURS, int(np.sqrt(len(order)))) * 2, len(order))
    first = (np.searchsorted(predicted[order], values) - size // 2).clip(0, len(order) - size)
    below = np.r_[0, np.cumsum(weights[order])]
    drawn = rng.uniform(below[first], below[first + size])
    return left_out[order[(np.searchsorted(below, drawn) - 1).clip(0, len(order) - 1)]]
