"""Errors whose covariance is given as a matrix."""

from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from riesz.checks import Array
from riesz.gaussian.noise.base import Noise


class Given(Noise):
    """R = LLᵀ by Cholesky, and W = L⁻¹. It raises `LinAlgError` unless R is positive definite."""

    def __init__(self, covariance: Array) -> None:
        self.covariance, self._root = covariance, cholesky(covariance, lower=True)
        self.weights = 1 / covariance.diagonal()

    def whiten(self, v: Array) -> Array:
        return solve_triangular(self._root, v, lower=True, check_finite=False)

    def whiten_transposed(self, v: Array) -> Array:
        return solve_triangular(self._root, v, trans="T", lower=True, check_finite=False)

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(self._root.diagonal()).sum())

    def __getitem__(self, rows: Any) -> "Given":
        return Given(self.covariance[rows][:, rows])
