"""The kernels that compete to describe f on a line."""

from dataclasses import dataclass, field
from functools import cached_property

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


@dataclass(frozen=True, eq=False)
class Modulated(Kernel):
    """The kernel of another kernel's functions times an envelope, which is linear between knots."""

    kernel: Kernel
    knots: Array = field(repr=False)
    envelope: Array = field(repr=False)

    def block(self, X: Array, Y: Array) -> Array:
        rows, columns = (np.interp(Z[:, 0], self.knots, self.envelope) for Z in (X, Y))
        return rows[:, None] * self.kernel.matrix(X, Y) * columns

    matrix = block


@dataclass(frozen=True, eq=False)
class Tabulated(Kernel):
    """Another kernel, which keeps its matrix at some knots because every curve asks for it."""

    kernel: Kernel
    knots: Array = field(repr=False)

    @cached_property
    def table(self) -> Array:
        return self.kernel(self.knots[:, None])

    def block(self, X: Array, Y: Array) -> Array:
        at_knots = all(np.array_equal(Z[:, 0], self.knots) for Z in (X, Y))
        return self.table if at_knots else self.kernel.matrix(X, Y)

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


def modulated(
    family: list[Kernel], axis: Axis, size: Array, blur: float, floor: float = 0.0
) -> list[Kernel]:
    """Return kernels whose variance follows a size, blurred over this share of the domain."""
    knots = axis.knots
    window = np.maximum(1 - abs(knots - knots[:, None]) / (blur * axis.span), 0)
    variance = window @ size / window.sum(axis=1) if size.any() else np.ones(len(axis))
    envelope = np.sqrt(variance / variance.max() + floor)
    return [Modulated(kernel, knots, envelope) for kernel in family]
