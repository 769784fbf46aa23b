"""Unpenalised columns, such as an intercept, a baseline or a spline's polynomials."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from riesz.checks import Array
from riesz.runtime.devices import namespace
from riesz.runtime.threads import slices

# Columns of unit length that are dependent to within this are counted once.
DEPENDENT = 1e-12
# Entries of a large matrix that are updated at once, so that no second copy is needed.
ENTRIES_AT_ONCE = 2**18


@dataclass(frozen=True, eq=False)
class FreeColumns:
    """Columns N, as the orthonormal `span` = N @ `whitener`."""

    span: Array
    whitener: Array

    @classmethod
    def of(cls, columns: Array) -> Self:
        if not columns.shape[1]:
            return cls(columns, namespace(columns).zeros((0, 0)))
        peaks = abs(columns).max(axis=0)
        peaks = np.where(peaks > 0, peaks, 1)
        lengths = np.maximum(np.linalg.norm(columns / peaks, axis=0), 1) * peaks
        if columns.shape[1] == 1 and columns.any():  # an intercept, fitted thousands of times
            return cls(columns / lengths, 1 / lengths[:, None])
        left, singular, right = np.linalg.svd(columns / lengths, full_matrices=False)
        rank = int((singular > DEPENDENT).sum())
        return cls(left[:, :rank], right[:rank].T / singular[:rank] / lengths[:, None])

    @property
    def rank(self) -> int:
        return self.span.shape[1]

    def fit(self, values: Array) -> Array:
        """Return the least-squares coefficients of the columns."""
        return self.whitener @ (self.span.T @ values)

    def remove(self, values: Array) -> Array:
        """Return what the columns cannot fit."""
        return values - self.span @ (self.span.T @ values) if self.rank else values

    def deflate(self, matrix: Array, eigenvalue: float) -> None:
        """Project the columns out of a symmetric matrix in place, and give them this eigenvalue."""
        if not self.rank:
            return
        half = matrix @ self.span
        half -= self.span @ (self.span.T @ half + eigenvalue * namespace(half).eye(self.rank)) / 2
        left, right = np.hstack([self.span, half]), np.hstack([half, self.span])
        for rows in slices(len(matrix), ENTRIES_AT_ONCE // len(matrix)):
            matrix[rows] -= left[rows] @ right.T
