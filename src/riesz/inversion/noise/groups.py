"""Curves whose noise is so alike that they can share one `Noise`, and so their factorisations.

Weights whose logarithms err by δ in the root mean square add about δ² to the variance of a fit. So
curves are compared by the logarithms of their variances, less the mean of each: their patterns.
"""

import numpy as np

from riesz.checks import Array
from riesz.gaussian.noise.learning import Law
from riesz.inversion.thresholds import NEGLIGIBLE_ERROR

# A round fits a stack in at most so many groups: a count, and one for which the squared sizes of
# all add up to this size squared. A likelihood that the user has asked for gets up to 2 GB.
MOST_GROUPS, GROUPED_SIZE, COUNTED_SIZE = 16, 600, 1600


def most_groups(size: int, counts: bool) -> int:
    """`size` is the lesser of the rows and the nodes."""
    if counts:
        return max(COUNTED_SIZE**2 // size**2, 1)
    return min(max(GROUPED_SIZE**2 // size**2, 1), MOST_GROUPS)


def groups(law: Law, curves: Array, most: int) -> list[Array]:
    """Divide these curves into groups.

    Laws of different kinds are apart from the start. Then the most scattered group is cut in two,
    across its farthest curve, while there are fewer than `most` and any δ is not negligible.
    """
    patterns = _patterns(law)
    kinds = 2 * law.correlations.chain[0, curves] + (law.covariate[0, curves] >= 0)

    def scatter(group: Array) -> float:
        squares = np.mean(_offsets(patterns, group) ** 2, axis=0)
        return squares.sum() * (squares.max() > NEGLIGIBLE_ERROR**2)

    found = [curves[kinds == kind] for kind in np.unique(kinds)]
    scatters = [scatter(group) for group in found]
    while len(found) < most and max(scatters) > 0:
        worst = int(np.argmax(scatters))
        group, _ = found.pop(worst), scatters.pop(worst)
        own = _offsets(patterns, group)
        side = own[:, (own**2).sum(axis=0).argmax()] @ own > 0
        found += [group[side], group[~side]]
        scatters += map(scatter, found[-2:])
    return found


def helps(plan: list[Array], old: Law, new: Law, most: int) -> bool:
    """Return whether the groups follow the new law closely, or halve the δ of the old one."""
    patterns, curves = _patterns(new), np.concatenate(plan)
    left = np.mean(np.hstack([_offsets(patterns, group) for group in plan]) ** 2)
    before = np.mean((patterns - _patterns(old))[:, curves] ** 2)
    return len(plan) < most or left <= max(before / 4, NEGLIGIBLE_ERROR**2)


def _patterns(law: Law) -> Array:
    """A correlation ρ multiplies the variances of slow and fast waves by exp(±2 atanh ρ)."""
    logs, waves = np.log(law.variances), (-1) ** np.arange(len(law.variances))[:, None]
    return logs - logs.mean(axis=0) + 2 * np.arctanh(law.correlations.values[0]) * waves


def _offsets(patterns: Array, group: Array) -> Array:
    return patterns[:, group] - patterns[:, group].mean(axis=1, keepdims=True)
