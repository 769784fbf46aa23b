"""Finding rows that are copies of one another, exactly or nearly.

A copy agrees with its original, noise and all. Left in, copies persuade every rule for λ that there
is no noise, so each family of copies becomes one row that carries their weights.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy import sparse

from riesz.checks import Array
from riesz.engines.linalg import matmul
from riesz.runtime.threads import slices

# Rows are equal by chance, not by copying, where targets are few and equal inputs often disagree.
MOST_TARGETS_BY_CHANCE, FEWEST_DISAGREEING = 0.5, 0.2
# Near copies are sought around this many rows, among this many neighbours of each.
PROBES, NEIGHBOURS, FIRST_ROWS = 128, 32, 4096
# A near copy is this many times closer than the next row. Points on a line show such a gap by
# chance one time in seven, so it counts only when many more of the probes have one.
GAP, FEWEST_WITH_GAP, FEWEST_ROWS = 8.0, 0.33, 24
# Fewer copies mislead a rule only if they are very close. They count where this share of the probes
# have a gap this wide, and lie as far inside the usual distance to a nearest row.
WIDE_GAP, FEWEST_WITH_WIDE_GAP = 25.0, 0.06
# Targets that differ by less than this many standard deviations differ only by rounding.
ROUNDING = 1e-5
# Wider tables are projected to this many random directions, which keeps the gap.
DIRECTIONS = 12
# Entries handled at once.
ENTRIES_AT_ONCE = 2**18


def merge_repeats(X: Any, y: Array, weights: Array, *, near: bool) -> tuple[Array, Array]:
    """The rows to keep, in their order, and their weights. Rows of no weight are dropped.

    Examples
    --------
    >>> X, y = np.array([[1.0], [2.0], [1.0]]), np.array([[5.0], [7.0], [5.0]])
    >>> merge_repeats(X, y, np.ones(3), near=True)
    (array([0, 1]), array([2., 1.]))
    """
    rows = np.flatnonzero(weights)
    X = _as_coordinates(X)
    inputs, targets = _fingerprints(X)[rows], _fingerprints(y)[rows]
    merged, places = (rows, weights[rows]), _count_distinct(inputs)
    if places < len(rows):
        merged = _merge(*merged, _mix(inputs) + targets)
    distinct = len(merged[0])
    disagreeing = places <= (1 - FEWEST_DISAGREEING) * distinct
    if disagreeing and _count_distinct(targets) <= MOST_TARGETS_BY_CHANCE * distinct:
        return rows, weights[rows]
    if near and distinct >= FEWEST_ROWS:
        points = np.hstack([_standardised(X, merged[0]), _standardised(y, merged[0])])
        radius = _radius_of_copies(points)
        if radius > ROUNDING and places < distinct:
            # Rows with the very same inputs and other targets are measurements, however precise.
            first = np.unique(_fingerprints(X)[merged[0]], return_index=True)[1]
            radius = _radius_of_copies(points[np.sort(first)]) if places >= FEWEST_ROWS else 0
        if radius:
            return _merge(*merged, _families(points, radius))
    return merged


def _count_distinct(labels: Array) -> int:
    """Sorting takes a tenth of the time of `np.unique`."""
    return 1 + int(np.count_nonzero(np.diff(np.sort(labels))))


def _merge(rows: Array, weights: Array, labels: Array) -> tuple[Array, Array]:
    _, first, family = np.unique(labels, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return rows[first[order]], np.bincount(family, weights)[order]


def _as_coordinates(X: Any) -> Array:
    """A dense table of floats whose rows are equal where those of X are."""
    if sparse.issparse(X):
        return X @ _directions(X.shape[1])
    if X.dtype.kind in "biuf":
        return X.reshape(len(X), -1).astype(float, copy=False)
    seen: dict[Hashable, int] = {}
    labels = [seen.setdefault(x, i) if isinstance(x, str | bytes) else i for i, x in enumerate(X)]
    return np.array(labels, dtype=float)[:, None]


def _fingerprints(table: Array) -> Array:
    """64 bits for each row. Two different rows share them with a chance of about 1e-19."""
    salt = _mix(np.arange(1, table.shape[1] + 1, dtype=np.uint64))
    parts = slices(len(table), ENTRIES_AT_ONCE // table.shape[1])
    # Adding zero turns −0.0 into 0.0.
    return np.concatenate(
        [_mix((table[p] + 0.0).view(np.uint64) ^ salt).sum(axis=1) for p in parts]
    )


def _mix(bits: Array) -> Array:
    """The finaliser of SplitMix64: every bit of the input moves half the bits of the output."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> shift)) * factor
    return bits ^ (bits >> 31)


def _directions(dim: int) -> Array:
    return np.random.default_rng(0).standard_normal((dim, DIRECTIONS)) / dim**0.5


def _standardised(table: Array, rows: Array) -> Array:
    table = table[rows]
    table -= table.min(axis=0)
    for measure in (np.max, np.std):  # Scaling by the range first keeps the squares finite.
        scales = measure(table, axis=0)
        table /= np.where(scales > 0, scales, 1)
    return matmul(table, _directions(table.shape[1])) if table.shape[1] > DIRECTIONS else table


def _radius_of_copies(points: Array) -> float:
    """A distance that separates near copies from other neighbours, or 0 if there are none."""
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


def _families(points: Array, radius: float) -> Array:
    """Label the rows that are linked by steps shorter than the radius."""
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    count = len(points)
    neighbours = KDTree(points).query(points, NEIGHBOURS // 4, distance_upper_bound=radius)[1]
    rows, places = np.nonzero(neighbours < count)
    links = sparse.coo_array((np.ones(len(rows)), (rows, neighbours[rows, places])), (count, count))
    return connected_components(links, directed=False)[1]
