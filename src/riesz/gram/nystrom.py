"""Low-rank factors of a Gram matrix, through a few of its rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.engines.devices import namespace
from riesz.engines.threads import serial_blas, slices
from riesz.gram.free import FreeColumns
from riesz.gram.sites import Sites

# The share of a matrix's diagonal that is added to it, so that rounding cannot make it singular.
JITTER = 1e-11
# The rank moves in steps of this many landmarks, whose pivots are averaged.
RANK_STEP = 64
# A triangular whitener is applied in panels this wide, skipping its zeros.
PANEL = 256


@dataclass(frozen=True, eq=False)
class Nystrom:
    """Features F = k(·, landmarks) @ whitener, for which F Fᵀ is just below the Gram matrix.

    `missed` is the mean variance of a row that the features leave out.
    """

    landmarks: Sites
    whitener: Array
    missed: float

    @classmethod
    @serial_blas()
    def through(cls, candidates: Sites, enough: float) -> Self:
        """Take randomly ordered candidates until the variance left out is down to `enough`."""
        matrix, xp = candidates.matrix(candidates), namespace(candidates.free)
        if not candidates.definite:
            FreeColumns.of(candidates.free).deflate(matrix, 0.0)
            values, vectors = linalg.eigh(matrix)
            kept = values > JITTER * values[-1]
            return cls(candidates, vectors[:, kept] / np.sqrt(values[kept]), 0.0)
        jitter = JITTER * float(matrix.diagonal().max()) or 1.0
        factor = linalg.cholesky(matrix + jitter * xp.eye(len(matrix)), overwrite=True)
        # A pivot is the variance of one more random row, given those before it.
        for step in slices(len(factor), RANK_STEP):
            missed = float((factor.diagonal()[step] ** 2).mean())
            if missed <= max(enough, 10 * jitter):
                break
        rank = step.stop
        inverse = linalg.solve_triangular(factor[:rank, :rank], xp.eye(rank))
        return cls(candidates[:rank], inverse.T, missed)

    @property
    def rank(self) -> int:
        return self.whitener.shape[1]

    def features(self, sites: Sites) -> Array:
        matrix = sites.matrix(self.landmarks)
        if not self.landmarks.definite:
            return matrix @ self.whitener
        for panel in slices(self.rank, PANEL)[::-1]:
            matrix[:, panel] = matrix[:, : panel.stop] @ self.whitener[: panel.stop, panel]
        return matrix
