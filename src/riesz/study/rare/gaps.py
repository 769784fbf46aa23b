"""Where the model gives no value, so that nothing says on which side of a limit it lies.

A run may fail by chance, or because it lies in a region where all do. A twin close by tells the two
apart. If it succeeds, it shows what the failed run would have given. Otherwise the points that are
nearer to that run than to any with a value are a gap.
"""

import numpy as np
from scipy.spatial.distance import cdist

from riesz.checks import Array

TWIN = 0.02  # how far a twin lies from its run, in deviations of the inputs
TRIES = 3  # so many failures at one place are no chance
NEARER = 1.1  # a gap reaches this many times as far as its share by distance


class Gaps:
    """For the coordinates T and the scores Z of runs, of which some `failed`.

    Attributes
    ----------
    scores : (n, d) array
        Those of the failed runs that no twin accounts for.
    """

    def __init__(self, T: Array, Z: Array, failed: Array) -> None:
        self._good = T.T[~failed]
        lost = cdist(T.T[failed], self._good).min(1) > 3 * TWIN
        self._lost, self.scores, self._by_chance = T.T[failed][lost], Z[failed][lost], (~lost).sum()

    def __len__(self) -> int:
        return len(self._lost)

    def depth(self, T: Array) -> Array:
        """Positive within a gap, and falling with the distance from one."""
        if not len(self):
            return np.full(T.shape[1], -np.inf)
        rows = T[: self._good.shape[1]].T  # A coarse model's coordinate plays no part.
        return NEARER * cdist(rows, self._good).min(1) - cdist(rows, self._lost).min(1)

    def twins(self, rng: np.random.Generator) -> Array:
        """The scores of the twins to run, until regions are seen to outnumber chance."""
        close = cdist(self._lost, self._lost) <= 3 * TWIN
        first, sure = ~np.tril(close, -1).any(1), close.sum(1) >= TRIES
        Z = self.scores[first & ~sure & ((first & sure).sum() <= self._by_chance)]
        steps = rng.standard_normal(Z.shape)
        # A discrete value has the score at the outer end of its range.
        inward = -np.sign(Z) * np.abs(steps)
        return Z + TWIN * inward / np.linalg.norm(steps, axis=1, keepdims=True)
