"""Which surrogates are fitted and when, and how their estimates become one."""

from collections.abc import Sequence

import numpy as np

from riesz.checks import Array
from riesz.surrogates import kernel, metric, product, ridge
from riesz.surrogates.base import Family

# In the order in which they are first tried: the cheapest first.
FAMILIES: Sequence[Family] = (ridge.FAMILY, product.FAMILY, kernel.FAMILY, metric.FAMILY)

# These limits save computing time, and no bar depends on them.
SEPARATE_ROWS = 6  # up to this many outputs get surrogates of their own; more share one
BEHIND = 1.5  # a surrogate trails if its bar is this many times the best
EARLY, SETTLED = 32, 256  # points: up to the first, ranks mean little; from the second, much


def families_for(dim: int, rows: int) -> list[tuple[Family, slice]]:
    """The families that can take this many inputs, each with the rows that it is to fit."""
    able = [family for family in FAMILIES if dim <= family.most_dim]
    if rows > SEPARATE_ROWS:
        return [(family, slice(0, rows)) for family in able if family.many_rows]
    return [(family, slice(row, row + 1)) for row in range(rows) for family in able]


def next_fit(family: Family, count: int, lag: float, gain: float, *, near: bool) -> int:
    """The number of points from which a surrogate is fitted again. A poor one skips doublings.

    Parameters
    ----------
    lag : float
        Its bar over the best.
    gain : float
        The plain mean's bar over its own.
    near : bool
        Whether the tolerance is so near that any gain may meet it.
    """
    trails = lag > BEHIND and count > EARLY
    weak = gain < family.least_gain and count >= SETTLED and not near
    if not (trails or weak):
        return count
    return count * (4 if count < SETTLED else 16)


def worth_freezing(family: Family, lag: float, gain: float) -> bool:
    """Whether a surrogate that can take no more points pays as a control variate."""
    return bool(gain >= family.least_gain and not lag > BEHIND)


def narrowest(values: Array, bars: Array) -> tuple[Array, Array]:
    """For each column, the value with the narrowest bar, and that bar."""
    return np.take_along_axis(values, bars.argmin(0)[None], 0)[0], bars.min(0)


def blended(values: Array, bars: Array) -> tuple[Array, Array]:
    """For each column, Σ wᵢvᵢ and its bar Σ wᵢbᵢ, with weights wᵢ ∝ 1/bᵢ² that add up to 1.

    These weights are best for independent errors, and suit random points. The bar holds however
    the errors are correlated, by the triangle inequality.
    """
    best, least = narrowest(values, bars)
    with np.errstate(all="ignore"):
        ratios = np.where(bars == least, 1, least / bars)
    total = (ratios**2).sum(0)
    return best + (ratios**2 * (values - best)).sum(0) / total, least * ratios.sum(0) / total
