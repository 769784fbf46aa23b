"""The kernels that compete to describe the unknown, and their factors on an axis."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack, orth

from riesz.checks import Array
from riesz.errors import InputError
from riesz.kernels import Gaussian, Kernel, Matern, Spline
from riesz.operators import Axis

# Length scales run over these powers of two, in widths of the domain.
SHORTEST, LONGEST = -9, 2
# What is left of a kernel matrix below this share of its diagonal is rounding.
NEGLIGIBLE = 1e-14


@dataclass(frozen=True, eq=False)
class Even(Kernel):
    """The kernel of the even functions in another kernel's space."""

    kernel: Kernel

    def block(self, X: Array, Y: Array) -> Array:
        return self.kernel.matrix(X, Y) + self.kernel.matrix(X, -Y)

    matrix = block

    def null_space(self, X: Any) -> Array | None:
        right, left = (self.kernel.null_space(side) for side in (X, -np.asarray(X)))
        return None if right is None else right + left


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


def lengths(axis: Axis, step: float = 1) -> list[float]:
    """Return length scales from short to long, this many octaves apart."""
    return (axis.span * 2.0 ** np.arange(SHORTEST, LONGEST + step, step)).tolist()


def ladders(axis: Axis, even: bool, nonnegative: bool) -> list[list[Kernel]]:
    """Return families of kernels, the roughest first, each from short to long length scales."""
    stationary: list[list[Kernel]] = [
        [Matern(nu, length) for length in lengths(axis)] for nu in (0.5, 1.5, 2.5)
    ]
    if nonnegative:
        return stationary[:2]
    # The evidence is more sharply peaked in the Gaussian's length scale than in the others'.
    stationary.append([Gaussian(length) for length in lengths(axis, 0.5)])
    splines: list[list[Kernel]] = [[Spline(order, axis.span)] for order in (1, 2, 3)]
    ends = tuple(axis.knots[[0, -1]].tolist())
    plain = stationary + splines
    if even:
        # A profile may have a cusp at its centre, so the two roughest families stay as they are.
        plain = stationary[:2] + [[Even(k) for k in family] for family in plain[1:]]
        stationary, ends = plain[:5], ends[1:]
    return plain + [[Pinned(k, ends) for k in family] for family in stationary]


def focused(
    family: list[Kernel], axis: Axis, size: Array, blur: float, floor: float
) -> list[Kernel]:
    """Return kernels whose variance follows a size, blurred over this share of the domain."""
    knots = axis.knots
    window = np.maximum(1 - abs(knots - knots[:, None]) / (blur * axis.span), 0)
    variance = window @ size / window.sum(axis=1) if size.any() else np.ones(len(axis))
    envelope = np.sqrt(variance / variance.max() + floor)
    return [Modulated(kernel, knots, envelope) for kernel in family]


def factorise(kernel: Kernel, axis: Axis) -> tuple[Array, Array]:
    """Return F with F Fᵀ the kernel's matrix at the nodes, and its unpenalised functions there.

    Those functions are orthogonal to F and to one another, and have a mean square of 1.
    """
    points = axis.knots[:, None]
    matrix, columns = kernel(points), kernel.null_space(points)
    if not np.isfinite(matrix).all():
        raise InputError(f"kernel={kernel!r} is not finite on the domain. Choose another.")
    null = points[:, :0]
    if columns is not None:
        null = orth(columns / np.maximum(abs(columns).max(axis=0), 1e-300))
        matrix = matrix - null @ (null.T @ matrix)
        matrix -= matrix @ null @ null.T
    upper, order, rank, _ = lapack.dpstrf(matrix.T, tol=NEGLIGIBLE * matrix.diagonal().max())
    factor = np.empty((len(axis), rank))
    factor[order - 1] = np.triu(upper[:rank]).T
    return factor, null * np.sqrt(len(axis))
