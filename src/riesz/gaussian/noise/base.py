"""What every noise model offers."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.gaussian.conjugate_gradients import Map
from riesz.runtime.devices import namespace


class Noise(ABC):
    """Errors with the covariance σ²R, given by a whitening matrix W for which WᵀW = R⁻¹.

    Attributes
    ----------
    weights : (n,) array
        1 / diag(R).
    """

    weights: Array

    @abstractmethod
    def whiten(self, v: Array) -> Array:
        """Return W @ v, for v of shape (n, columns). It may be v itself."""

    @abstractmethod
    def whiten_transposed(self, v: Array) -> Array:
        """Return Wᵀ @ v. It may be v itself."""

    @property
    @abstractmethod
    def log_determinant(self) -> float:
        """log det R."""

    @abstractmethod
    def __getitem__(self, rows: Any) -> "Noise":
        """Return the noise of some rows, given as a slice or as increasing numbers."""

    def whitening(self, rows: slice) -> tuple[slice, Map]:
        """Return the rows of v that these rows of W @ v depend on, and the map from those."""
        return slice(0, len(self.weights)), lambda v: self.whiten(v)[rows]

    def trace_with(self, matrix: Array) -> float:
        """Return the trace of R @ matrix, which turns a gradient in G into one in the noise."""
        precision = self.whiten_transposed(self.whiten(namespace(matrix).eye(len(matrix))))
        return float(np.linalg.solve(precision, matrix).trace())

    def whiten_matrix(self, matrix: Array) -> Array:
        """Return W @ matrix @ Wᵀ for a symmetric matrix, which it may overwrite."""
        return self.whiten(self.whiten(matrix).T)
