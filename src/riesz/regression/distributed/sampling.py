"""The rows of a table that come to this process: random ones, and a few of each rare value."""

from functools import partial

import numpy as np
import pandas as pd

from riesz.checks import Array
from riesz.regression.distributed.table import Part, Table

# A column with at most this many values holds labels, flags or classes. The sample gets this many
# rows of each, so that none is unknown to the model.
FEW_VALUES, EXAMPLES = 256, 8
# Such rows make up at most this share of the sample, which must still stand for the table.
MOST_RARE = 1 / 16


def draw(table: Table, count: int, rng: np.random.Generator) -> tuple[Part, Part]:
    """Check every part. Returns `count` random rows, or all, and examples of what they lack."""
    chosen = np.sort(rng.choice(table.size, min(count, table.size), replace=False))
    starts = np.cumsum(table.counts) - table.counts
    wanted = np.split(chosen, np.searchsorted(chosen, starts[1:]))
    share = len(chosen) / table.size
    picks = [
        partial(_pick, rows - start, share) for rows, start in zip(wanted, starts, strict=True)
    ]
    randoms, offers = zip(*table.each(picks), strict=True)
    both, size = Part.stacked(*randoms, *offers), len(chosen)
    rare = _rare_rows(both, np.inf)
    return both.take(slice(size)), both.take(rare[rare >= size][: int(MOST_RARE * size)])


def distinct_rows(copies: Array, size: int) -> float:
    """Estimate how many different rows a table has, from the copies of each in a random sample.

    This is Chao's estimate for sampling without replacement. It is exact in the mean where all
    rows have as many copies, and one much-copied row does not mislead it.
    """
    once, twice, share = (copies == 1).sum(), (copies == 2).sum(), copies.sum() / size
    return len(copies) + once**2 / max(2 * twice + once * share / (1 - share), 1e-300)


def _pick(rows: Array, share: float, part: Part) -> tuple[Part, Part]:
    rare = _rare_rows(part, EXAMPLES / share)
    offered = rare[~np.isin(rare, rows)][: max(len(rows) // 4, 4 * EXAMPLES)]
    return part.take(rows), part.take(offered)


def _rare_rows(part: Part, fewer_than: float) -> Array:
    """Return the first rows of each value that has fewer than so many, the rarest first."""
    rarity = np.full(len(part.y), np.inf)
    for _, column in (*pd.DataFrame(part.X).items(), *pd.DataFrame(part.y).items()):
        # A short run of rows shows most columns to be of measurements, and far more quickly.
        if column.iloc[: 2 * FEW_VALUES].nunique() > FEW_VALUES:
            continue
        values = column.groupby(pd.factorize(column)[0])
        if values.ngroups <= FEW_VALUES:
            counts = np.where(values.cumcount() < EXAMPLES, values.transform("size"), np.inf)
            rarity = np.minimum(rarity, counts)
    return np.argsort(rarity, kind="stable")[: np.count_nonzero(rarity < fewer_than)]
