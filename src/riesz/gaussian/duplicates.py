"""Finding rows that are duplicates of one another, exactly or nearly.

A duplicate agrees with its original, noise and all, which breaks the assumption of independent
noise: every rule for λ then finds that there is none. Each job decides what counts as a duplicate.
"""

import numpy as np
from scipy import sparse

from riesz.checks import Array
from riesz.engines.linalg import matmul
from riesz.runtime.threads import slices

# Near duplicates are sought around this many rows, among this many neighbours of each.
PROBES, NEIGHBOURS, FIRST_ROWS = 128, 32, 4096
# A near duplicate is this many times closer than the next row. Points on a line show such a gap
# by chance one time in seven, so it counts only when many more of the probes have one.
GAP, FEWEST_WITH_GAP = 8.0, 0.33
# Fewer duplicates mislead a rule only if they are very close. They count where this share of the
# probes have a gap this wide, and lie as far inside the usual distance to a nearest row.
WIDE_GAP, FEWEST_WITH_WIDE_GAP = 25.0, 0.06
# Entries handled at once.
ENTRIES_AT_ONCE = 2**18


def hashes(table: Array) -> Array:
    """64 bits for each row of floats. Different rows share them with a chance of about 1e-19."""
    salt = _mix(np.arange(1, table.shape[1] + 1, dtype=np.uint64))
    parts = slices(len(table), ENTRIES_AT_ONCE // table.shape[1])
    # Adding zero turns −0.0 into 0.0.
    return np.concatenate(
        [_mix((table[p] + 0.0).view(np.uint64) ^ salt).sum(axis=1) for p in parts]
    )


def joint_hashes(first: Array, second: Array) -> Array:
    """The hashes of two tables side by side, given those of each."""
    return _mix(first) + second


def _mix(bits: Array) -> Array:
    """The finaliser of SplitMix64: every bit of the input moves half the bits of the output."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> shift)) * factor
    return bits ^ (bits >> 31)


def count_distinct(labels: Array) -> int:
    """Sorting takes a tenth of the time of `np.unique`."""
    return 1 + int(np.count_nonzero(np.diff(np.sort(labels))))


def merge(rows: Array, weights: Array, labels: Array) -> tuple[Array, Array]:
    """Return the first of the rows that share each label, in their order, and the total weights."""
    _, first, family = np.unique(labels, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return rows[first[order]], np.bincount(family, weights)[order]


def radius_of_duplicates(points: Array) -> float:
    """A distance that separates near duplicates from other neighbours, or 0 if there are none."""
    probes = points[np.random.default_rng(0).permutation(len(points))[:PROBES]]
    count = min(NEIGHBOURS, len(points) // 4)
    squares = np.einsum("ij,ij->i", points, points)
    nearest = np.empty((len(probes), count))
    columns = points.T.copy()
    for probe, found in zip(probes, nearest, strict=True):
        far = squares - matmul(2 * probe[None], columns)[0]
        # The nearest of the first rows bound the nearest of all, which spares sorting the rest.
        close = np.flatnonzero(far <= np.partition(far[:FIRST_ROWS], count)[count])
        close = close[np.argpartition(far[close], count)[: count + 1]]
        found[:] = np.sort(np.linalg.norm(points[close] - probe, axis=1))[1:]
    inner, outer = nearest[:, :-1], nearest[:, 1:]
    gaps = outer > GAP * inner
    if gaps.any(axis=1).mean() >= FEWEST_WITH_GAP:
        inside = np.where(gaps, inner, 0).max(axis=1)[gaps.any(axis=1)]
        return float(np.median(inside) * GAP / 2)
    radius = float(np.median(nearest[:, 0]) / WIDE_GAP)
    copied = ((outer > WIDE_GAP * inner) & (inner < radius)).any(axis=1)
    return radius if copied.mean() >= FEWEST_WITH_WIDE_GAP else 0.0


def single_linkage(points: Array, radius: float) -> Array:
    """Label the clusters of rows that are linked by steps shorter than the radius."""
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    count = len(points)
    neighbours = KDTree(points).query(points, NEIGHBOURS // 4, distance_upper_bound=radius)[1]
    rows, places = np.nonzero(neighbours < count)
    links = sparse.coo_array((np.ones(len(rows)), (rows, neighbours[rows, places])), (count, count))
    return connected_components(links, directed=False)[1]
