"""A variance that follows the signal: a + b·s + c·s², for read-out, counting and gain errors.

Here s is any covariate that is not negative, over its greatest value.
With residuals r and leverages h,

    −2 log p = Σ (1 − h) log v + r²/v

has the same gradient in the variances v as the evidence has, so refitting leads to the peak of
that (Smyth and Verbyla, Environmetrics 10, 1999). The overall level is maximised, and the shape is
averaged over a grid. Rows are binned by s, so the grid's size costs nothing for each row.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.gaussian.noise.residuals import UNUSUAL, Residuals, binned, weigh

# The least variance is at least 10⁻⁸ of the greatest, so that squares keep half of their digits.
DECADES = 8
# A variance is then within a fifth of that of its bin, and of a shape on the grid.
BINS_PER_DECADE, FLOORS_PER_DECADE = 12, 6
BINS = DECADES * BINS_PER_DECADE + 1
# By Kantorovich's inequality, ignoring variances that differ by the factor κ raises the error of
# least squares at most by the factor (1 + κ)/(2√κ). Up to this κ that is under 1.1.
WEAKEST = 2.4


class Variances(NamedTuple):
    values: Array  # (n, outputs)
    covariate: Array  # (outputs,): the number of the one that they follow, or −1 if they are even
    log_evidence: Array  # (outputs,)


def variances(
    residuals: Residuals,
    covariates: Sequence[Array],
    counted: Array,
    independent: Array | float = 1.0,
    unusual: float = UNUSUAL,
    allowed: Array | bool = True,
) -> Variances:
    """Return the posterior mean under the most probable covariate, or one variance for all rows.

    Parameters
    ----------
    covariates : sequence of arrays that broadcast to (n, outputs)
        Each is half as probable beforehand as the one before.
    counted : (n, outputs) array of bool
        False for outliers.
    independent : (outputs,) array
        The share of an independent row that each is worth.
    unusual : float
        The prior probability that the variance is uneven.
    allowed : (outputs,) array of bool
        Whether it may be.
    """
    squares, shares = residuals.values**2 * counted, (1 - residuals.leverage) * counted
    freedom, (coefficients, chances) = shares.sum(axis=0) + 1e-290, _shapes()
    table = coefficients @ _powers(10.0 ** (-np.arange(BINS) / BINS_PER_DECADE))
    levels, spreads = [squares.sum(axis=0, keepdims=True) / freedom], [0 * freedom[None]]
    scaled = [covariate / (covariate.max(axis=0) + 1e-290) for covariate in covariates]
    for s in scaled:
        bins = np.rint(-BINS_PER_DECADE * np.log10(np.maximum(s, 10.0**-DECADES))).astype(int)
        levels.append((1 / table) @ binned(bins, squares, BINS) / freedom)
        spreads.append(np.log(table) @ binned(bins, shares, BINS))
    level = np.vstack(levels) + 1e-290
    log_likelihood = -(freedom * (np.log(level) + 1) + np.vstack(spreads)) / 2
    of_even, odds = log_likelihood[0], 0.5 ** np.arange(len(scaled))
    prior = np.append(1 - unusual, unusual * np.outer(odds / odds.sum(), chances))
    gains = independent * (log_likelihood - of_even)
    gains[1:] = np.where(allowed, gains[1:], -np.inf)
    posterior, gain = weigh(gains, prior)

    found, chosen = np.tile(level[0], (len(squares), 1)), np.full(len(freedom), -1)
    if (uneven := posterior[0] < 1 / 2).any():
        shape = len(scaled), len(chances), -1
        weights, level = posterior[1:].reshape(shape), level[1:].reshape(shape)
        chosen[uneven] = weights.sum(axis=1).argmax(axis=0)[uneven]
        for number, s in enumerate(scaled):
            own, s = chosen == number, np.broadcast_to(s, found.shape)
            weight = weights[number][:, own]
            a, b, c = coefficients.T @ (weight * level[number][:, own]) / weight.sum(axis=0)
            found[:, own] = a + (b + c * s[:, own]) * s[:, own]
        slight = found.max(axis=0) < WEAKEST * found.min(axis=0)
        found[:, slight], chosen[slight] = levels[0][0, slight] + 1e-290, -1
    return Variances(found, chosen, of_even + gain)


@cache
def _shapes() -> tuple[Array, Array]:
    """Return (a, b, c) with b + c = 1 and a ≤ 1, as rows, and the prior probability of each.

    The floor a is log-uniform. Counting errors, gain errors and a blend are equally probable.
    """
    floors = np.logspace(0, -DECADES, DECADES * FLOORS_PER_DECADE + 1)
    blends = np.logspace(0, -DECADES / 2, DECADES + 1)[1:]
    a, b = (each.ravel() for each in np.meshgrid(floors, [0, 1, *blends]))
    chances = np.where((b == 0) | (b == 1), 1, 1 / len(blends))
    return np.column_stack([a, b, 1 - b]), chances / chances.sum()


def _powers(s: Array) -> Array:
    return s ** np.arange(3)[:, None]
