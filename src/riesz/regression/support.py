"""The values that a target can take: whole counts, nothing below zero, or nothing past a tie."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from riesz.checks import Array

# A target that equals its least or greatest value on this share of the rows cannot pass it.
LEAST_TIED = 0.05
# A fit to within this share of the targets' range is a formula on a grid, which limits and trees
# would only keep from extrapolating.
EXACT = 1e-4
# Zero is a limit if no target is negative though this many were to be expected: e⁻³ is 5%.
EXPECTED_BELOW = 3.0


@dataclass(frozen=True, eq=False)
class Support:
    """For each output, its least and greatest value and whether it counts. The default is all."""

    lows: Array | float = -np.inf
    highs: Array | float = np.inf
    counts: Array | bool = False

    @classmethod
    def of(cls, y: Array, residuals: Array, depths: Array) -> Self:
        """From targets (n, r), and on some rows their held-out residuals.

        `depths` says by how many standard deviations those rows' predictions lie above zero.
        """
        lows, highs = tied_ends(y, residuals)
        unsigned = (y.min(axis=0) >= 0) & _noisy(y, residuals)
        counts = unsigned & (y == y.round()).all(axis=0)
        expected = len(y) * special.ndtr(-depths).mean(axis=0)
        floored = counts | (unsigned & (expected > EXPECTED_BELOW))
        return cls(np.where(floored, np.maximum(lows, 0), lows), highs, counts)

    def hold(self, predictions: Array, low: Array, high: Array, *, observed: bool) -> Array:
        """These ends within the limits. Those for a count are whole, and at least 1 apart."""
        if observed and np.any(self.counts):
            below = np.floor(np.clip(predictions, self.lows, np.subtract(self.highs, 1)))
            low = np.where(self.counts, np.minimum(np.round(low), below), low)
            high = np.where(self.counts, np.maximum(np.round(high), below + 1), high)
        return np.clip([low, high], self.lows, self.highs)


def tied_ends(y: Array, residuals: Array) -> tuple[Array, Array]:
    """For each output, the least and the greatest target if many rows have it, or else ∓∞."""

    def limit(end: Array, otherwise: float) -> Array:
        tied = np.count_nonzero(y == end, axis=0) >= LEAST_TIED * max(len(y), 100)
        return np.where(tied & _noisy(y, residuals), end, otherwise)

    return limit(y.min(axis=0), -np.inf), limit(y.max(axis=0), np.inf)


def _noisy(y: Array, residuals: Array) -> Array:
    return np.abs(residuals).mean(axis=0) > np.where(
        span := np.ptp(y, axis=0), EXACT * span, np.inf
    )
