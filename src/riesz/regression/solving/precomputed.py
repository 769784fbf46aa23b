"""A Gram matrix that the user has computed, as a kernel on the numbers of its rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.errors import InputError
from riesz.kernels.base import Kernel
from riesz.runtime.devices import namespace

# Asymmetry beyond this share of the largest entry is not rounding, even in float32.
ASYMMETRIC = 1e-4
# It is looked for among this many rows, since a full transpose would double the memory.
CORNER = 1024


@dataclass(frozen=True, eq=False)
class Precomputed(Kernel):
    gram: Array

    def __post_init__(self) -> None:
        corner = self.gram[:CORNER, :CORNER]
        if np.abs(corner - corner.T).max() > ASYMMETRIC * np.abs(corner).max():
            raise InputError(
                "With kernel='precomputed', X must be symmetric, and it is not. "
                "Pass k(x_i, x_j) with the rows in the same order along both axes."
            )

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
