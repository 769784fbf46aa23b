"""Which surrogates are fitted and when."""

from collections.abc import Sequence

from riesz.surrogates import kernel, local, metric, product, ridge
from riesz.surrogates.base import Family

# In the order in which they are first tried: the cheapest first.
FAMILIES: Sequence[Family] = (
    ridge.FAMILY,
    product.FAMILY,
    kernel.FAMILY,
    metric.FAMILY,
    local.FAMILY,
)

# These limits save computing time.
SEPARATE_ROWS = 6  # up to this many outputs get surrogates of their own; more share one
BEHIND = 3  # a surrogate trails if its bar is this many times the best, and then weighs 1/27 of it
MOST_IN_A_LAST_FIT = 4096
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


def most_points(family: Family, *, last: bool) -> int:
    """A fit that no more points will follow is not frozen, which leaves time for a larger one."""
    return max(family.most_points, MOST_IN_A_LAST_FIT) if last else family.most_points


def worth_freezing(family: Family, lag: float, gain: float) -> bool:
    """Whether a surrogate that can take no more points pays as a control variate."""
    return bool(gain >= family.least_gain and not lag > BEHIND)
