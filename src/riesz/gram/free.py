"""Unpenalised columns, such as an intercept, a baseline or a spline's polynomials."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from riesz.checks import Array
from riesz.engines.devices import namespace

# Columns of unit length that are dependent to within this are counted once.
DEPENDENT = 1e-12


@dataclass(frozen=True, eq=False)
class FreeColumns:
    """Columns N, as the orthonormal `span` = N @ `whitener`."""

    span: Array
    whitener: Array

    @classmethod
    def of(cls, columns: Array) -> Self:
        if not columns.shape[1]:
            return cls(columns, namespace(columns).zeros((0, 0)))
        lengths = np.linalg.norm(columns, axis=0)
        lengths = np.where(lengths > 0, lengths, 1)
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
