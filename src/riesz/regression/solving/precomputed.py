"""A Gram matrix that the user has computed, as a kernel on the numbers of its rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riesz.checks import Array, as_finite
from riesz.engines import linalg
from riesz.errors import InputError
from riesz.kernels.base import Kernel
from riesz.runtime.devices import namespace

# Asymmetry beyond this share of the largest entry is not rounding, even in float32.
ASYMMETRIC = 1e-4


@dataclass(frozen=True, eq=False)
class Precomputed(Kernel):
    gram: Array

    def __post_init__(self) -> None:
        gram = as_finite(self.gram, "X")
        if gram.ndim != 2 or gram.shape[0] != gram.shape[1]:
            raise InputError(
                f"With kernel='precomputed', X must be the square matrix k(x_i, x_j) of the "
                f"training rows, but it has shape {gram.shape}."
            )
        corner = gram[:1024, :1024]
        if corner.size and np.abs(corner - corner.T).max() > ASYMMETRIC * np.abs(corner).max():
            raise InputError(
                "With kernel='precomputed', X must be symmetric, and it is not. "
                "Pass k(x_i, x_j) with the rows in the same order along both axes."
            )
        object.__setattr__(self, "gram", gram)

    def checked(self, X: Any, name: str) -> Array:
        return X

    def matrix(self, X: Array, Y: Array) -> Array:
        return self.gram[X[:, None], Y]

    def product(self, X: Array, Y: Array, v: Array) -> Array:
        spread = namespace(v).zeros((len(self.gram), v.shape[1]))
        spread[Y] = v
        return linalg.matmul(self.gram, spread)[X]

    def diagonal(self, X: Any) -> Array:
        return self.gram[X, X]
