"""Covariances on a plane that are diagonal in the products of two axes' vectors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.gaussian.kronecker_gram import kronecker
from riesz.inversion.roots import NEGLIGIBLE, root_at_nodes
from riesz.kernels import Kernel, Matern, Spline
from riesz.operators import Axis, Grid


@dataclass(frozen=True, eq=False)
class Isotropic(Kernel):
    """A Matérn kernel of the distance in the plane, where others are products along the axes.

    It has no preferred direction, so a rough one suits jumps along curves.
    """

    kernel: Matern

    def block(self, X: Array, Y: Array) -> Array:
        return self.kernel.matrix(X, Y)

    matrix = block


@dataclass(frozen=True, eq=False)
class Along(Kernel):
    """What a kernel on the plane is along one axis, from a corner."""

    kernel: Kernel
    corner: Array
    axis: int

    def block(self, X: Array, Y: Array) -> Array:
        return self.kernel(self._placed(X), self._placed(Y))

    matrix = block

    def null_space(self, X: Any) -> Array | None:
        return self.kernel.null_space(self._placed(X))

    def _placed(self, X: Array) -> Array:
        return np.where(np.arange(2) == self.axis, X, self.corner)


@dataclass(frozen=True, eq=False)
class Covariance:
    """K = U diag(variances) Uᵀ, where U is the Kronecker product of the two `vectors`.

    Coordinates along U are called modes. Those marked `free` are not penalised.
    """

    vectors: tuple[Array, Array]
    variances: Array  # (modes, 1)
    free: Array  # (modes, 1)
    sides: tuple[Array, Array] | None = None  # the variances are their outer product

    @classmethod
    def of(cls, kernel: Kernel, grid: Grid) -> Self:
        """Return the product of what the kernel is along each axis, unless it is `Isotropic`."""
        if isinstance(kernel, Isotropic):
            (U, V), matern = map(_waves, grid.axes), kernel.kernel
            return cls.diagonal((U, V), matern_variances(matern.nu, matern.lengthscale, grid))
        corner = np.array([axis.knots[0] for axis in grid.axes])
        (U, a, p), (V, b, q) = (_eigen(Along(kernel, corner, i), grid.axes[i]) for i in (0, 1))
        free = np.outer(np.arange(len(a)) < p, np.arange(len(b)) < q).reshape(-1, 1)
        a = a if p else a / (kernel.diagonal(corner[None])[0] or 1)
        return cls((U, V), np.outer(a, b).reshape(-1, 1), free, None if p else (a, b))

    @classmethod
    def diagonal(cls, vectors: tuple[Array, Array], variances: Array) -> Self:
        return cls(vectors, variances.reshape(-1, 1), np.zeros((variances.size, 1), dtype=bool))

    @cached_property
    def precisions(self) -> Array:
        return ~self.free / self.variances

    @cached_property
    def null(self) -> Array:
        """The images of the unpenalised modes."""
        return self.basis(np.flatnonzero(self.free))

    def modes(self, images: Array) -> Array:
        return kronecker(self.vectors[0].T, self.vectors[1].T, images)

    def images(self, modes: Array) -> Array:
        return kronecker(*self.vectors, modes)

    def basis(self, numbers: Array) -> Array:
        """Return the images of the modes with these numbers."""
        (U, V), (i, j) = self.vectors, np.divmod(numbers, self.vectors[1].shape[1])
        return (U[:, None, i] * V[:, j]).reshape(len(U) * len(V), len(numbers))

    def times(self, images: Array) -> Array:
        return self.images(self.variances * self.modes(images))

    def held(self, stiffness: float, pull: Array) -> tuple[Self, Callable[[Array], Array]]:
        """Return the covariance once each node is also held near a value, and its mean's modes.

        `pull` is the precision times the mean before that.
        """
        held = self.diagonal(self.vectors, 1 / (self.precisions + stiffness))
        return held, lambda values: held.variances * (pull + stiffness * self.modes(values))


def matern_variances(nu: float, lengthscale: Any, grid: Grid, counts: Any = None) -> Array:
    """Return a Matérn kernel's spectral density at these counts of half waves along each axis."""
    lengths = np.divide(lengthscale, [axis.span for axis in grid.axes])
    counts = counts or map(np.arange, grid.shape)
    across, up = ((np.pi * k * length) ** 2 for k, length in zip(counts, lengths, strict=True))
    density = (1 + np.add.outer(across, up) / (2 * nu)) ** -(nu + 1)
    return 2 * np.pi * lengths.prod() * grid.size * np.maximum(density, NEGLIGIBLE**2)


def _eigen(kernel: Kernel, axis: Axis) -> tuple[Array, Array, int]:
    """Return orthonormal vectors, their variances, and how many of the first are unpenalised.

    Only a product of two such is free. Times a penalised vector, each counts as the broadest
    penalised one, as in a tensor-product spline.
    """
    factor, null = root_at_nodes(kernel, axis)
    values, vectors = linalg.eigh(factor @ factor.T)
    kept = np.flatnonzero(values > NEGLIGIBLE * values[-1])[::-1][: factor.shape[1]]
    free = null.shape[1]
    vectors = np.hstack([null / np.sqrt(len(axis)), vectors[:, kept]])
    vectors = np.linalg.qr(vectors)[0] if free else vectors
    return vectors, np.append(np.full(free, values[-1] or 1), values[kept]), free


def _waves(axis: Axis) -> Array:
    """Return vectors with 0, 1, 2, … half waves. Unlike cosines, they leave the end slopes free."""
    u = (axis.knots - axis.knots[0]) / axis.span
    bends = _eigen(Spline(2), Axis(u))[0][:, 2:]
    return np.linalg.qr(np.column_stack([np.ones(len(u)), u, bends]), mode="complete")[0]
