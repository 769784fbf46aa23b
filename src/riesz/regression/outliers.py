"""Gross errors in the targets, such as −999 for a missing value or a slipped decimal point.

Tables have heavy tails, and a large target may be the very thing to predict. So an outlier must be
more than large. A gap must part it from the rest, and no column may tell where such rows lie.
"""

import numpy as np
from scipy import special

from riesz.checks import Array
from riesz.gaussian.noise.outliers import threshold
from riesz.gaussian.significance import FALSE_ALARMS
from riesz.regression.rows import Rows
from riesz.runtime.devices import to_host

# Outliers are at most this share of the rows. More are a part of the data.
MOST_SHARE = 0.1
# The chance that the largest values of a heavy tail pass for outliers, which then costs little.
DOUBT = 0.05
# A gap is held against the gaps between this many of the next sizes.
TAIL = 25
# The place of the suspects is judged from at most this many.
MOST_JUDGED = 32


def gross(sizes: Array, shares: Array) -> Array:
    """Return which of these sizes are outliers, where each stands for a share of the rows.

    They are too large for normal errors like the rest, and the gap below them is too wide for a
    Pareto tail. In one, the s_k = k·log(r_k / r_{k+1}) of the sorted sizes are independent and
    exponential (Rényi, 1953), so s_k has the chance (1 + s_k/S)^−m beside a sum S of m others.
    """
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    found = np.zeros(len(sizes), dtype=bool)
    if len(order) < 3:
        return found
    r, k = sizes[order] / sizes.max(), np.arange(1, len(order))
    spacings, most = k * -np.diff(np.log(r)), (len(k) - 1) // 2 + 1
    rest = np.sqrt(np.cumsum(r[::-1] ** 2)[::-1][1:] / k[::-1])
    k, sums = k[:most], np.cumsum(spacings)
    others = np.minimum(TAIL, (len(spacings) - k + 1) // 2)
    chances = (1 + spacings[:most] / (sums[k - 1 + others] - sums[k - 1] + 1e-290)) ** -others
    # The levels DOUBT / k(k + 1) add up to DOUBT.
    parted = (chances * k * (k + 1) < DOUBT) & (r[:most] > threshold(len(r)) * rest[:most])
    few = np.cumsum(shares[order][:most]) <= MOST_SHARE
    found[order[: k[parted & few].max(initial=0)]] = True
    return found


def far_targets(rows: Rows) -> Array:
    """Return which rows have a target far from all the others, whatever their inputs are.

    Only distinct values are compared, so that neither a common target nor a code counts twice.
    """
    found, weights = np.zeros(len(rows.y), dtype=bool), rows.weights / rows.weights.sum()
    for y in rows.y.T:
        values, places = np.unique(y, return_inverse=True)
        far = gross(abs(values - np.median(values)), np.bincount(places, weights))[places]
        for side in (far & (y > np.median(y)), far & (y < np.median(y))):
            found |= unexplained(rows, side, FALSE_ALARMS)
    return found


def unexplained(rows: Rows, suspects: Array, level: float) -> Array:
    """Return the suspects but for those that a column tells apart, as a label of their own does."""
    if not suspects.any():
        return suspects
    table = to_host(rows.X)
    others = table[~suspects]
    shared = others.min(axis=0) == others.max(axis=0)
    suspects = suspects & (table[:, shared] == others[0, shared]).all(axis=1)
    return suspects & (not _clustered(table, suspects, level))


def _clustered(table: Array, suspects: Array, level: float) -> bool:
    """Whether the suspects lie closer together in some column than chance allows at this level.

    This is a scan statistic. Of k random rows, some j fall within a share w of all rows with a
    chance of at most k·P(Binomial(k − 1, w) ≥ j − 1).
    """
    own = table[suspects]
    own = own[np.random.default_rng(0).permutation(len(own))[:MOST_JUDGED]]
    if (k := len(own)) < 2:
        return False
    first, last = np.triu_indices(k, 1)
    least = 1.0
    for column, values in zip(table.T, np.sort(own, axis=0).T, strict=True):
        column = np.sort(column)
        within = column.searchsorted(values[last], "right") - column.searchsorted(values[first])
        least = min(least, special.bdtrc(last - first - 1, k - 1, within / len(column)).min())
    return bool(least * k * (k - 1) * table.shape[1] < level)
