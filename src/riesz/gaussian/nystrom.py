"""Low-rank factors of a Gram matrix, through a few of its rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.gaussian.free_columns import FreeColumns
from riesz.gaussian.sites import Sites
from riesz.gaussian.tolerances import JITTER
from riesz.runtime.devices import namespace, to_host
from riesz.runtime.threads import serial_blas, slices

# The rank moves in steps of this many landmarks, whose pivots are averaged.
RANK_STEP = 64
# A triangular whitener is applied in panels this wide, skipping its zeros.
PANEL = 256


@dataclass(frozen=True, eq=False)
class Nystrom:
    """Features F = k(·, landmarks) @ whitener, for which F Fᵀ is just below the Gram matrix.

    `pivots` holds the variance of each landmark given those before it. They are in random order,
    so that is also what so many landmarks leave out of any other row.
    """

    landmarks: Sites
    whitener: Array
    pivots: Array

    @classmethod
    @serial_blas()
    def through(cls, candidates: Sites, enough: float) -> Self:
        """Take randomly ordered candidates until the variance left out is down to `enough`."""
        matrix, xp = candidates.matrix(candidates), namespace(candidates.free)
        if not candidates.definite:
            FreeColumns.of(candidates.free).deflate(matrix, 0.0)
            values, vectors = linalg.eigh(matrix)
            kept = values > JITTER * values[-1]
            return cls(candidates, vectors[:, kept] / np.sqrt(values[kept]), np.zeros(1))
        jitter = JITTER * float(matrix.diagonal().max()) or 1.0
        factor = linalg.cholesky(matrix + jitter * xp.eye(len(matrix)), overwrite=True)
        pivots = to_host(factor.diagonal() ** 2)
        for step in slices(len(factor), RANK_STEP):
            if pivots[step].mean() <= max(enough, 10 * jitter):
                break
        rank = step.stop
        inverse = linalg.solve_triangular(factor[:rank, :rank], xp.eye(rank))
        return cls(candidates[:rank], inverse.T, pivots[:rank])

    @property
    def rank(self) -> int:
        return self.whitener.shape[1]

    @property
    def missed(self) -> float:
        """The mean variance of a row that the features leave out."""
        return float(self.pivots[-RANK_STEP:].mean())

    def last_doubling(self, noise: float) -> float:
        """Return the factor by which doubling the landmarks last shrank `missed` plus noise."""
        if len(self.pivots) < RANK_STEP:
            return 0.0
        logs = np.log(self.pivots + noise)
        quarter, half = len(logs) // 4, len(logs) // 2
        return float(np.exp(logs[half:].mean() - logs[quarter:half].mean()))

    def truncated(self, rank: int) -> Self:
        """Keep the first landmarks of a definite kernel."""
        return type(self)(self.landmarks[:rank], self.whitener[:rank, :rank], self.pivots[:rank])

    def features(self, sites: Sites) -> Array:
        matrix = sites.matrix(self.landmarks)
        if not self.landmarks.definite:
            return matrix @ self.whitener
        for panel in slices(self.rank, PANEL)[::-1]:
            matrix[:, panel] = matrix[:, : panel.stop] @ self.whitener[: panel.stop, panel]
        return matrix
