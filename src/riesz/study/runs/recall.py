"""Finding the values that an earlier run recorded."""

import numpy as np

from riesz.checks import Array


class Recall:
    """Recorded runs, looked up by their points.

    Each is handed out once: a noisy f that is asked for one point twice must be run twice.
    """

    def __init__(self, points: Array, values: Array) -> None:
        keys = _keys(points)
        order = np.argsort(keys, kind="stable")
        self._keys, self._values = keys[order], values[order]
        # How many of the equal points that start at each place have been handed out.
        self._taken = np.zeros(len(keys) + 1, int)

    def take(self, X: Array) -> tuple[Array, Array]:
        """Return the numbers of the rows of X that were recorded, and their values."""
        rows, first, places = self._find(X)
        np.add.at(self._taken, first, 1)
        return rows, self._values[places]

    def holds(self, X: Array) -> bool:
        """Whether `take` would return any row."""
        return bool(len(self._find(X)[0]))

    def left(self) -> tuple[Array, Array]:
        """The points and values that have not been handed out."""
        first = np.searchsorted(self._keys, self._keys)
        left = np.arange(len(first)) - first >= self._taken[first]
        points = self._keys[left].view(float).reshape(-1, self._keys.itemsize // 8)
        return points, self._values[left]

    def _find(self, X: Array) -> tuple[Array, Array, Array]:
        """The rows that are recorded, where their equals start, and where their values are."""
        keys = _keys(X)
        rows = np.argsort(keys, kind="stable")
        keys = keys[rows]
        first: Array = np.searchsorted(self._keys, keys)
        repeat = np.arange(len(keys)) - np.searchsorted(keys, keys)
        places = first + self._taken[first] + repeat
        found = places < np.searchsorted(self._keys, keys, side="right")
        return rows[found], first[found], places[found]


def _keys(points: Array) -> Array:
    """View each row as one string of bytes, which sorts and compares exactly."""
    return np.ascontiguousarray(points, float).view(f"V{8 * points.shape[1]}")[:, 0]
