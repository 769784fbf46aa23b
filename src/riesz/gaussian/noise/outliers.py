"""Rows that lie too far from the fit to all the others for their noise to explain it."""

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from riesz.checks import Array
from riesz.gaussian.noise.autoregressive import Chain
from riesz.gaussian.noise.residuals import Residuals
from riesz.gaussian.significance import FALSE_ALARMS

# The median deviation has the precision of a standard deviation from this share of the points.
MEDIAN_EFFICIENCY = 0.37


def suspects(residuals: Residuals) -> Array:
    """Return the rows that stand out from the median residual. They must not set the level."""
    sizes = abs(residuals.left_out) * np.sqrt((1 - residuals.leverage) / residuals.assumed)
    far = sizes > threshold(len(sizes)) * np.median(sizes, axis=0) / ndtri(0.75)
    return far | residuals.discounted


def outlying(
    residuals: Residuals, variances: Array, counted: Array, resolution: Array | float = 0.0
) -> Array:
    """Return which rows are outliers, given variances that were estimated from the counted rows.

    This is Student's test of each left-out residual, at the false discovery rate of Benjamini and
    Hochberg (1995). Counts have longer tails than a normal law: by Bernstein's inequality, a sum of
    steps of the size `resolution` reaches z² steps / 3 further.
    """
    left_out, leverage, assumed, *_ = residuals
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


def spikes(values: Array, deviations: Array, chain: Chain, resolution: Array | float) -> Array:
    """Return how far each row stands out from both of its neighbours, or 0 if it does not.

    That shows an outlier without a fit, which may have followed it or fled from it. The height must
    pass Student's test against the median step, and be twice the steps on either side. The top of
    a Gaussian peak is so only if that is narrower than 0.7 rows.
    """
    linked = np.flatnonzero(chain.previous >= 0)
    earlier, (before, after, outer) = chain.previous[linked], np.zeros((3, *values.shape))
    before[linked] = values[linked] - values[earlier]
    after[earlier] = -before[linked]
    outer[linked] = abs(before[earlier])
    outer[earlier] = np.maximum(outer[earlier], abs(after[linked]))
    heights = np.minimum(abs(before), abs(after)) * (before * after > 0)
    scale = deviations * np.median(abs(before / deviations)[linked], axis=0) / ndtri(0.75)
    # Among rare counts the median step is zero.
    scale = np.maximum(scale, np.sqrt(2) * deviations * np.greater(resolution, 0))
    limit = -stdtrit(MEDIAN_EFFICIENCY * len(linked), FALSE_ALARMS / 2 / values.size) * scale
    limit += resolution * threshold(values.size) ** 2 / 3
    return np.sign(before) * heights * (heights > np.maximum(limit, 2 * outer))


def threshold(tests: int) -> float:
    """Return the deviations that normal noise seldom exceeds, either way, in any of these tests."""
    return float(-ndtri(FALSE_ALARMS / 2 / tests))
