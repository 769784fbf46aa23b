"""The stationary kernels that compete to describe f on a line."""

from dataclasses import dataclass

import numpy as np

from riesz.checks import Array
from riesz.inversion.roots import LENGTHS
from riesz.kernels import Gaussian, Kernel, Matern
from riesz.operators import Axis


@dataclass(frozen=True, eq=False)
class Pinned(Kernel):
    """The kernel of the functions in another kernel's space that vanish at some points."""

    kernel: Kernel
    zeros: tuple[float, ...]

    def block(self, X: Array, Y: Array) -> Array:
        k, Z = self.kernel.matrix, np.reshape(self.zeros, (-1, 1))
        return k(X, Y) - k(X, Z) @ np.linalg.solve(k(Z, Z), k(Z, Y))

    matrix = block


def lengths(axis: Axis, per_octave: int = 1) -> list[float]:
    """Return length scales from short to long."""
    first, last = np.log2(LENGTHS[[0, -1]])
    octaves = np.linspace(first, last, per_octave * (len(LENGTHS) - 1) + 1)
    return (axis.span * 2.0**octaves).tolist()


def families(axis: Axis, signed: bool) -> list[list[Kernel]]:
    """Return families of kernels, the roughest first, each from short to long length scales."""
    stationary: list[list[Kernel]] = [
        [Matern(nu, length) for length in lengths(axis)] for nu in (0.5, 1.5, 2.5)
    ]
    if not signed:
        return stationary[:2]
    # The evidence is more sharply peaked in the Gaussian's length scale than in the others'.
    stationary.append([Gaussian(length) for length in lengths(axis, 2)])
    ends = tuple(axis.knots[[0, -1]].tolist())
    return stationary + [[Pinned(k, ends) for k in family] for family in stationary]
