"""Shares of the variance, for independent inputs: what Sobol' indices and Shapley effects are."""

from typing import NamedTuple

import numpy as np

from riesz import factors
from riesz.checks import Array
from riesz.gaussian.tolerances import TINY
from riesz.runtime.threads import serial_blas
from riesz.study.analysis import Analysis
from riesz.study.emulator import nets
from riesz.study.questions.base import Interval
from riesz.study.questions.deviation import variance
from riesz.study.questions.errors import Terms


class Shares(NamedTuple):
    """Shares S = Vᵤ/V of the emulator's variance, with shape (shares, outputs).

    Attributes
    ----------
    terms : Terms
        Their errors. `bounded` allows for what is unexplained, which differs between the two ends.
    fine
        The same shares of the emulator's finest detail.
    reach : (shares, 1) array
        How much of the variance that the emulator does not explain may belong to each.
    exposure
        The mean size of their influence function where runs failed.
    """

    value: Array
    terms: Terms
    fine: Array
    reach: Array
    exposure: Array


@serial_blas()
def of_terms(
    analysis: Analysis, shares: Array, remainders: Array, slack: Array | float, reach: Array
) -> Shares:
    """Given the share of each term of the expansion, and those of its remainder to within `slack`.

    The influence function is ψ = 2(f̂ᵤ − S(f̂ − μ))/V, where f̂ᵤ has those shares of the terms.
    """
    moments, (X, _, weights) = analysis.moments, analysis.sample
    parts, varying = moments.part(shares) + remainders, moments.expansion.varying
    whole = np.where(moments.variance > 0, moments.variance, np.inf)
    value = parts.mean(0) / whole
    replicates = (parts - value * moments.variances[:, None]) / whole
    doubted = moments.doubted(shares) - value * moments.doubted(varying[None])
    left_out = analysis.emulator.left_out / moments.unit[:, None]

    def influences(points: Array, weigh: Array, order: int) -> Array:
        terms = moments.expansion.terms(analysis.space.in_cube(analysis.space.ranked(points)))
        centred, norms = (moments.coefficients * varying) @ terms, []
        for row, share in zip(shares, value, strict=True):
            own = (moments.coefficients[:, row > 0] * row[row > 0]) @ terms[row > 0]
            norms.append(np.linalg.norm((own - share[:, None] * centred) * weigh, order, axis=1))
        return 2 * np.array(norms) / whole

    failed = analysis.unknown.points if analysis.unknown else X[:1]
    errors = Terms(
        influences(X, weights * left_out, 2),
        np.linalg.norm(doubted / whole, axis=0),
        0 * value,
        nets.half_width(replicates) + slack / whole + len(X) * np.finfo(float).eps,
    )
    # A term counts as detail once it stands out from its own standard error, however large it is.
    squares = moments.coefficients**2 * varying
    counts = squares / (squares + variance(analysis).unexplained[:, None] / len(X) + TINY)
    fine = shares @ counts.T / counts.sum(1).clip(TINY)
    return Shares(value, errors, fine, reach, influences(failed, np.array(1 / len(failed)), 1))


def bounded(analysis: Analysis, found: Shares) -> Interval:
    """Allow for the variance u that the emulator does not explain: S = (Vᵤ + au)/(V + u).

    The part a lies between 0 and `reach`, and is estimated as that of the emulator's finest detail.
    Failed runs add to u as much as values like those of the other runs would, and act through ψ as
    the residuals do.
    """
    moments, (corrected, terms, unexplained, seen) = analysis.moments, variance(analysis)
    whole = moments.variance.clip(TINY)
    corrected = np.maximum(corrected, whole)

    def with_more(more: Array, part: Array | float) -> Array:
        return found.value + (part - found.value) * (more / (whole + more))

    # What the emulator leaves even at its own runs is noise, and belongs to no input by itself.
    noise = 1 - terms.unexplained / unexplained.clip(TINY)
    value = with_more(corrected - whole, found.fine * (1 - noise * (1 - found.reach)))
    of_more = (1 - whole / corrected) * terms.half_width(analysis.confidence)
    error = np.hypot(found.terms.half_width(analysis.confidence) * whole, value * of_more)
    error = error / corrected / np.where(seen > 0, seen, 1) + (seen == 0)
    least = noise * (corrected - whole)
    most = noise * unexplained + factors.STUDY_UNSHARED * terms.unexplained
    highest = np.maximum(with_more(least, found.reach), with_more(most, found.reach))
    high = value + np.hypot(error, (highest - value).clip(0))
    low = value - np.hypot(error, (value - with_more(most, 0)).clip(0))
    # A share below that part of u may be nothing but the emulator's own error.
    low = np.where(found.value * whole < terms.unexplained * found.reach, 0, low)
    interval = Interval(value, low, high, analysis.emulator.method)
    if unknown := analysis.unknown:
        guesses = (unknown.guesses - moments.mean[:, None]) / moments.unit[:, None]
        squares = (guesses**2).mean(1) + corrected
        first = unknown.share * np.sqrt(squares) * found.exposure
        below, above = (with_more(unknown.share * squares, end) - found.value for end in (0, 1))
        interval = interval.widened(low + below - first, high + above + first)
    value, low, high = np.where(analysis.flat, np.reshape([0, 0, 1], (3, 1, 1)), interval[:3])
    return interval._replace(value=value, low=low, high=high).within(0, 1)
