"""Independent errors, each of a variance that is known up to a common factor."""

from functools import cached_property
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.gaussian.conjugate_gradients import Map
from riesz.gaussian.noise.base import Noise


class Independent(Noise):
    """R = diag(1 / weights). With weights of 1 this is white noise.

    The factorizations for large Gram matrices need such noise.
    """

    def __init__(self, weights: Array) -> None:
        self.weights = weights

    @cached_property
    def root(self) -> Array:
        """The diagonal of W, as a column."""
        return np.sqrt(self.weights)[:, None]

    @cached_property
    def white(self) -> bool:
        return bool((self.weights == 1).all())

    def whiten(self, v: Array) -> Array:
        return v if self.white else v * self.root

    whiten_transposed = whiten

    @property
    def log_determinant(self) -> float:
        return -float(np.log(self.weights).sum())

    def __getitem__(self, rows: Any) -> "Independent":
        return Independent(self.weights[rows])

    def whitening(self, rows: slice) -> tuple[slice, Map]:
        return rows, self[rows].whiten

    def trace_with(self, matrix: Array) -> float:
        return float((matrix.diagonal() / self.weights).sum())

    def whiten_matrix(self, matrix: Array) -> Array:
        if not self.white:
            matrix *= self.root
            matrix *= self.root.T
        return matrix
