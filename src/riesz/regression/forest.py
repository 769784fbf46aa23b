"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), held as arrays to be saved."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from riesz.checks import Array
from riesz.runtime.threads import parallel_map, slices

# Each tree goes without one in this many of the held-out rows, and predicts them.
FOLDS = 4
# Targets are rounded to this share of their range. Sums of them are then exact, so that equally
# good splits are settled alike whatever the targets' units.
GRAIN = 2.0**-20
# Rows that go down the trees at once, which keeps their places in cache.
ROWS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees in which a row goes from node i to node i + 1, or to `right[i]`, until that is -1.

    It goes right if its column `columns[i]`, measured from `centres` in `spans`, is above
    `numbers[i]`. In a leaf that number is the prediction, measured from `offset` in `scale`.
    With several outputs, the predictions of a leaf are `leaves[columns[i]]` instead.
    """

    centres: Array
    spans: Array
    offset: float
    scale: float
    roots: Array
    right: Array
    columns: Array
    numbers: Array
    leaves: Array | None = None

    @classmethod
    def grow(
        cls, X: Array, y: Array, weights: Array, held: Array, rounds: int, rng: np.random.Generator
    ) -> tuple[Self, Array]:
        """Grow FOLDS trees in each round, on targets (n, r) of one scale.

        Also returns each round's guesses at the held rows.
        """
        from sklearn.tree import ExtraTreeRegressor

        # The trees work in float32, whose digits are best spent around the median.
        centres, spans = np.median(X, axis=0), np.ptp(X, axis=0)
        spans = np.where(spans > 0, spans, 1) * GRAIN
        offset, scale = float(y.min()), float(np.ptp(y)) * GRAIN
        points, targets = _measured(X, centres, spans), np.round((y - offset) / scale)
        columns, held_out = np.asfortranarray(points), np.empty((rounds, len(held), y.shape[1]))

        def grow_one(task: tuple[int, Array, int]) -> tuple[Array, ...]:
            number, fold, seed = task
            kept = weights.copy()
            kept[held[fold]] = 0
            tree = ExtraTreeRegressor(random_state=seed).fit(columns, targets, kept, False).tree_
            held_out[number, fold] = tree.value[tree.apply(points[held[fold]]), :, 0]
            return _nodes(tree)

        tasks = [
            (number, fold, int(rng.integers(2**31)))
            for number in range(rounds)
            for fold in np.array_split(rng.permutation(len(held)), FOLDS)
        ]
        nodes = _joined(parallel_map(grow_one, tasks))
        return cls(centres, spans, offset, scale, *nodes), offset + scale * held_out

    def __call__(self, X: Array) -> Array:
        """The mean of the trees at each row, (n, r)."""
        if len(X) == 1:
            return self.offset + self.scale * self._mean_at(self._walk(X)[:, None])
        parts = parallel_map(lambda rows: self._descend(X[rows]), slices(len(X), ROWS_AT_ONCE))
        none = np.zeros((0, 1 if self.leaves is None else self.leaves.shape[1]))
        return self.offset + self.scale * np.concatenate([none, *parts])

    def __repr__(self) -> str:
        return f"Forest({len(self.roots)} trees)"

    def _descend(self, X: Array) -> Array:
        points = _measured(X, self.centres, self.spans).ravel()
        places, starts = self.roots.repeat(len(X)), np.arange(0, X.size, X.shape[1])
        moving = np.flatnonzero(self.right[places] >= 0)
        nodes, starts = places[moving], starts[moving % len(X)]
        while len(nodes):
            above = points[starts + self.columns[nodes]] > self.numbers[nodes]
            places[moving] = nodes = np.where(above, self.right[nodes], nodes + 1)
            inner = self.right[nodes] >= 0
            moving, nodes, starts = moving[inner], nodes[inner], starts[inner]
        return self._mean_at(places.reshape(-1, len(X)))

    def _walk(self, X: Array) -> Array:
        """The leaves of one row, which plain Python reaches sooner than NumPy's calls do."""
        point, places = _measured(X, self.centres, self.spans)[0].tolist(), []
        right, columns, numbers = self.right.data, self.columns.data, self.numbers.data
        for node in self.roots.tolist():
            while (other := right[node]) >= 0:
                node = other if point[columns[node]] > numbers[node] else node + 1
            places.append(node)
        return np.array(places)

    def _mean_at(self, places: Array) -> Array:
        """The mean of the leaves in these places, (trees, rows)."""
        found = self.numbers[places] if self.leaves is None else self.leaves[self.columns[places]]
        return found.reshape(*places.shape, -1).mean(axis=0, dtype=float)


def _measured(X: Array, centres: Array, spans: Array) -> Array:
    return np.clip((X - centres) / spans, -2 / GRAIN, 2 / GRAIN).astype(np.float32, order="C")


def _nodes(tree: Any) -> tuple[Array, ...]:
    """scikit-learn numbers nodes depth first, so each left child follows its parent."""
    numbers = np.where(tree.children_right < 0, tree.value[:, 0, 0], tree.threshold)
    leaves = tree.value[tree.children_right < 0, :, 0].astype("f4")
    return tree.children_right.astype("i4"), tree.feature.astype("i4"), numbers.astype("f4"), leaves


def _joined(trees: Sequence[tuple[Array, ...]]) -> tuple[Array, Array, Array, Array, Array | None]:
    sizes = np.array([len(tree[0]) for tree in trees])
    roots = sizes.cumsum() - sizes
    right, columns, numbers, leaves = map(np.concatenate, zip(*trees, strict=True))
    right = np.where(right < 0, -1, right + roots.repeat(sizes)).astype("i4")
    if leaves.shape[1] == 1:
        return roots, right, columns, numbers, None
    columns[right < 0] = np.arange(len(leaves))
    return roots, right, columns, numbers, leaves
