"""Copies in a table, found by the gap between them and all other rows.

Take rows as points (x, y), and let r_k be the distance from one to its k-th neighbour. Among
independent points of dimension m, (r_k / r_{k+1})^{mk} is uniform, so some r_{k+1} exceeds g·r_k
with a chance of at most Σ_k g^{−mk} ≤ 1 / (g − 1). Copies give far more rows such a gap.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy import sparse, special

from riesz.checks import Array
from riesz.engines.linalg import matmul
from riesz.gaussian.repeats.families import Families, hashes, mix
from riesz.gaussian.significance import FALSE_ALARMS

# Rows are equal by chance, not by copying, where targets are few and equal inputs often disagree.
MOST_TARGETS_BY_CHANCE, FEWEST_DISAGREEING = 0.5, 0.2
# Gaps are sought around this many rows, among this many neighbours of each.
PROBES, NEIGHBOURS = 128, 32
# Fewer rows cannot show a gap between near copies and other neighbours.
FEWEST_ROWS = 24
# The ratio g.
GAP = 8.0
# A few copies mislead a rule only if they are very close. They count where this share of the
# probes have a gap this wide, and lie as far inside the usual distance to a nearest row.
WIDE_GAP, FEWEST_WITH_WIDE_GAP = 25.0, 0.06
# Targets that differ by less than this many standard deviations differ only by rounding.
ROUNDING = 1e-5
# Wider tables are projected to this many random directions, which keeps the gap.
DIRECTIONS = 12
# The nearest of this many rows bound the nearest of all, which spares sorting the rest.
FIRST_ROWS = 4096


def merge_repeats(X: Any, y: Array, weights: Array, *, near: bool) -> tuple[Array, Array]:
    """Return the first row of each family, and its total weight. Rows of no weight are dropped.

    Examples
    --------
    >>> X, y = np.array([[1.0], [2.0], [1.0]]), np.array([[5.0], [7.0], [5.0]])
    >>> merge_repeats(X, y, np.ones(3), near=True)
    (array([0, 1]), array([2., 1.]))
    """
    X, rows = _as_coordinates(X), np.flatnonzero(weights)
    inputs, targets, weights = hashes(X)[rows], hashes(y)[rows], weights[rows]
    places = _count_distinct(inputs)
    if places < len(rows):
        exact = Families.of(mix(inputs) + targets)
        disagreeing = places <= (1 - FEWEST_DISAGREEING) * len(exact.rows)
        if disagreeing and _count_distinct(targets) <= MOST_TARGETS_BY_CHANCE * len(exact.rows):
            return rows, weights
        rows, inputs, weights = rows[exact.rows], inputs[exact.rows], exact.totals(weights)
    if not near:
        return rows, weights
    points = np.hstack([_standardised(X, rows), _standardised(y, rows)])
    radius = radius_of_copies(points)
    if radius > ROUNDING and places < len(rows):
        # Rows with the very same inputs and other targets are replicates, however precise.
        radius = radius_of_copies(points[Families.of(inputs).rows])
    if not radius:
        return rows, weights
    close = Families.of(_single_linkage(points, radius))
    return rows[close.rows], close.totals(weights)


def radius_of_copies(points: Array) -> float:
    """Return a distance that separates near copies from other neighbours, or 0 if none does."""
    if len(points) < FEWEST_ROWS:
        return 0.0
    nearest = _nearest_distances(points)
    inner, outer = nearest[:, :-1], nearest[:, 1:]
    gaps = outer > GAP * inner
    gapped = gaps.any(axis=1)
    # A binomial test. Two rows that are close by chance share their gap, so it counts pairs.
    if special.bdtrc(gapped.sum() // 2 - 1, len(nearest) // 2, 1 / (GAP - 1)) < FALSE_ALARMS:
        return float(np.median(np.where(gaps, inner, 0).max(axis=1)[gapped]) * GAP / 2)
    radius = float(np.median(nearest[:, 0]) / WIDE_GAP)
    copied = ((outer > WIDE_GAP * inner) & (inner < radius)).any(axis=1)
    return radius if copied.mean() >= FEWEST_WITH_WIDE_GAP else 0.0


def _nearest_distances(points: Array) -> Array:
    """Return r_1, r_2, … for each of some random rows."""
    probes = points[np.random.default_rng(0).permutation(len(points))[:PROBES]]
    count = min(NEIGHBOURS, len(points) // 4)
    squares, columns = np.einsum("ij,ij->i", points, points), points.T.copy()
    nearest = np.empty((len(probes), count))
    for probe, found in zip(probes, nearest, strict=True):
        far = squares - matmul(2 * probe[None], columns)[0]
        close = np.flatnonzero(far <= np.partition(far[:FIRST_ROWS], count)[count])
        close = close[np.argpartition(far[close], count)[: count + 1]]
        found[:] = np.sort(np.linalg.norm(points[close] - probe, axis=1))[1:]
    return nearest


def _single_linkage(points: Array, radius: float) -> Array:
    """Label the clusters of rows that are linked by steps shorter than the radius."""
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    count = len(points)
    neighbours = KDTree(points).query(points, NEIGHBOURS // 4, distance_upper_bound=radius)[1]
    rows, places = np.nonzero(neighbours < count)
    links = sparse.coo_array((np.ones(len(rows)), (rows, neighbours[rows, places])), (count, count))
    return connected_components(links, directed=False)[1]


def _count_distinct(labels: Array) -> int:
    """Sorting takes a tenth of the time of `np.unique`."""
    return 1 + int(np.count_nonzero(np.diff(np.sort(labels))))


def _as_coordinates(X: Any) -> Array:
    """A dense table of floats whose rows are equal where those of X are."""
    if sparse.issparse(X):
        return X @ _directions(X.shape[1])
    if X.dtype.kind in "biuf":
        return X.reshape(len(X), -1).astype(float, copy=False)
    seen: dict[Hashable, int] = {}
    labels = [seen.setdefault(x, i) if isinstance(x, str | bytes) else i for i, x in enumerate(X)]
    return np.array(labels, dtype=float)[:, None]


def _directions(dim: int) -> Array:
    return np.random.default_rng(0).standard_normal((dim, DIRECTIONS)) / dim**0.5


def _standardised(table: Array, rows: Array) -> Array:
    table = table[rows]
    table -= table.min(axis=0)
    for measure in (np.max, np.std):  # Scaling by the range first keeps the squares finite.
        scales = measure(table, axis=0)
        table /= np.where(scales > 0, scales, 1)
    return matmul(table, _directions(table.shape[1])) if table.shape[1] > DIRECTIONS else table
