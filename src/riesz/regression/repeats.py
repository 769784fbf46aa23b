"""Which rows of a table are copies. Each family of copies becomes one row with their total weight.

Rows can also be equal by chance, or be repeated measurements. Those all count.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy import sparse

from riesz.checks import Array
from riesz.engines.linalg import matmul
from riesz.gaussian.duplicates import (
    count_distinct,
    hashes,
    joint_hashes,
    merge,
    radius_of_duplicates,
    single_linkage,
)

# Rows are equal by chance, not by copying, where targets are few and equal inputs often disagree.
MOST_TARGETS_BY_CHANCE, FEWEST_DISAGREEING = 0.5, 0.2
# Fewer rows cannot show a gap between near copies and other neighbours.
FEWEST_ROWS = 24
# Targets that differ by less than this many standard deviations differ only by rounding.
ROUNDING = 1e-5
# Wider tables are projected to this many random directions, which keeps the gap.
DIRECTIONS = 12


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
    inputs, targets = hashes(X)[rows], hashes(y)[rows]
    merged, places = (rows, weights[rows]), count_distinct(inputs)
    if places < len(rows):
        merged = merge(*merged, joint_hashes(inputs, targets))
    distinct = len(merged[0])
    disagreeing = places <= (1 - FEWEST_DISAGREEING) * distinct
    if disagreeing and count_distinct(targets) <= MOST_TARGETS_BY_CHANCE * distinct:
        return rows, weights[rows]
    if near and distinct >= FEWEST_ROWS:
        points = np.hstack([_standardised(X, merged[0]), _standardised(y, merged[0])])
        radius = radius_of_duplicates(points)
        if radius > ROUNDING and places < distinct:
            # Rows with the very same inputs and other targets are measurements, however precise.
            first = np.unique(hashes(X)[merged[0]], return_index=True)[1]
            radius = radius_of_duplicates(points[np.sort(first)]) if places >= FEWEST_ROWS else 0
        if radius:
            return merge(*merged, single_linkage(points, radius))
    return merged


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
