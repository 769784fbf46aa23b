"""The part of a spectrum that one vector sees, from matrix-vector products alone."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg

from riesz.checks import Array
from riesz.gaussian.tolerances import ROUNDING
from riesz.runtime.devices import namespace, to_host

# Steps between two tests of convergence. So many also find the largest eigenvalue.
STEPS_AT_ONCE = 20


class Ritz(NamedTuple):
    """f(A) b ≈ lanczos.combine(column, rotation @ (f(values) * projections))."""

    values: Array  # descending
    projections: Array
    rotation: Array


class Lanczos:
    """Orthonormal bases of the Krylov spaces of a symmetric matrix, one for each column of b.

    All columns share each product. After k steps every polynomial in the matrix of degree below
    k is exact, and other functions converge as fast as polynomials can approach them.
    """

    def __init__(self, product: Callable[[Array], Array], b: Array, most_steps: int) -> None:
        self.product, self.steps = product, 0
        self.lengths = to_host(np.linalg.norm(b, axis=0))
        self.diagonal, self.beside = np.zeros((2, b.shape[1], most_steps))
        # Pages of zeros cost no memory until they are written.
        self.vectors = namespace(b).zeros((b.shape[1], most_steps + 1, len(b)))
        self._store(b.T, self.lengths, 0)

    def advance(self, steps: int) -> None:
        """Go on until this many steps are done in all."""
        for k in range(self.steps, steps):
            image = self.product(self.vectors[:, k].T).T[:, None]
            earlier = self.vectors[:, : k + 1]
            for _ in range(2):  # one pass of Gram–Schmidt is not enough near convergence
                overlap = image @ earlier.transpose(0, 2, 1)
                image = image - overlap @ earlier
                self.diagonal[:, k] += to_host(overlap[:, 0, k])
            length = to_host(np.linalg.norm(image[:, 0], axis=1))
            # A new direction that is lost in rounding means that the space is complete.
            self.beside[:, k] = length * (length > ROUNDING * np.abs(self.diagonal).max(axis=1))
            self._store(image[:, 0], self.beside[:, k], k + 1)
            self.steps = k + 1

    def ritz(self, column: int) -> Ritz:
        """Return the matrix's eigenvalues on this column's space, and b in its eigenvectors."""
        beside = self.beside[column, : self.steps - 1]
        beside = beside[beside > 0]
        diagonal = self.diagonal[column, : len(beside) + 1]
        values, rotation = scipy.linalg.eigh_tridiagonal(diagonal, beside)
        return Ritz(values[::-1], self.lengths[column] * rotation[0, ::-1], rotation[:, ::-1])

    def combine(self, column: int, coordinates: Array) -> Array:
        """Return the vectors with these coordinates in this column's basis."""
        basis = self.vectors[column, : len(coordinates)]
        return basis.T @ namespace(basis).asarray(coordinates)

    def _store(self, vectors: Array, lengths: Array, step: int) -> None:
        divisors = namespace(vectors).asarray(np.where(lengths > 0, lengths, np.inf))
        self.vectors[:, step] = vectors / divisors[:, None]
