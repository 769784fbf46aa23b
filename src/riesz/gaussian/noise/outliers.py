"""Rows that lie too far from the fit to all the others for their noise to explain it."""

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from riesz.checks import Array
from riesz.gaussian.noise.residuals import Residuals
from riesz.gaussian.significance import FALSE_ALARMS


def suspects(residuals: Residuals) -> Array:
    """Return the rows that stand out from the median residual. They must not set the level."""
    sizes = abs(residuals.left_out) * np.sqrt((1 - residuals.leverage) / residuals.assumed)
    return sizes > threshold(len(sizes)) * np.median(sizes, axis=0) / ndtri(0.75)


def outlying(
    residuals: Residuals, variances: Array, counted: Array, resolution: Array | float = 0.0
) -> Array:
    """Return which rows are outliers, given variances that were estimated from the counted rows.

    This is Student's test of each left-out residual, at the false discovery rate of Benjamini and
    Hochberg (1995). Counts have longer tails than a normal law: by Bernstein's inequality, a sum of
    steps of the size `resolution` reaches z² steps / 3 further.
    """
    left_out, leverage, assumed, _ = residuals
    rows = np.maximum(counted.sum(axis=0), 1)
    level = (counted * variances / assumed).sum(axis=0) / rows
    deviations = np.sqrt(variances + level * assumed * leverage / (1 - leverage))
    sizes = (abs(left_out) - resolution * threshold(left_out.size) ** 2 / 3) / deviations
    freedom, chance = np.maximum(((1 - leverage) * counted).sum(axis=0), 1), FALSE_ALARMS / 2
    far, chances = sizes > -stdtrit(freedom, chance), np.ones(sizes.shape)
    chances[far] = stdtr(np.broadcast_to(freedom, far.shape)[far], -sizes[far])
    ordered = np.sort(chances[far])
    found = ordered[ordered <= chance * np.arange(1, len(ordered) + 1) / sizes.size]
    return chances <= found.max(initial=-1)


def threshold(tests: int) -> float:
    """Return the deviations that normal noise seldom exceeds, either way, in any of these tests."""
    return float(-ndtri(FALSE_ALARMS / 2 / tests))
