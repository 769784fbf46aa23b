"""The points of a study's design, by their number in it."""

from functools import cached_property

import numpy as np

from riesz.checks import Array
from riesz.measures import Measure
from riesz.study.designs.provenance import REFERENCE
from riesz.study.designs.stretch import Points, StretchedNet
from riesz.study.runs.table import ADDED

# In quartile ranges of an input: how far a point may have moved when it was written to a file.
REWRITTEN = 1e-2


class Filling:
    """The sequence with which `integrate` starts, given the same seed."""

    def __init__(self, measure: Measure, seed: list[int]) -> None:
        self.measure, self._net = measure, StretchedNet(measure, np.random.default_rng(seed))

    def at(self, places: Array) -> Points:
        """The points with these numbers."""
        first, last = (places.min(), places.max()) if len(places) else (0, 0)
        return Points(*(part[places - first] for part in self._net.points(first, last + 1)))

    def holds(self, X: Array, places: Array) -> bool:
        """Whether these rows are the points with these numbers."""
        return bool((np.abs(X - self.at(places).X) <= REWRITTEN * self._scale).all())

    @cached_property
    def _scale(self) -> Array:
        quartiles = np.quantile(self._net.points(0, REFERENCE).X, [0.25, 0.75], axis=0)
        return np.where(quartiles[0] < quartiles[1], np.ptp(quartiles, axis=0), 1)

    def recognised(self, X: Array, places: Array) -> Array:
        """For each row of X, which of these places it is, or `ADDED`.

        Rows of another design come near some place by chance, so most must match for any to count.
        """
        from scipy.spatial import KDTree

        found = np.full(len(X), ADDED)
        scale = self._scale
        # On a line, the places themselves are only 1/n apart.
        reach = min(REWRITTEN, len(places) ** (-1 / self.measure.dim) / 8)
        gaps, nearest = KDTree(self.at(places).X / scale).query(
            X / scale, p=np.inf, distance_upper_bound=reach
        )
        rows = np.flatnonzero(np.isfinite(gaps))
        rows = rows[np.unique(nearest[rows], return_index=True)[1]]
        if 2 * len(rows) > len(X):
            found[rows] = places[nearest[rows]]
        return found
