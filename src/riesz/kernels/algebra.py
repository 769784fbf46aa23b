"""Sums, products and multiples of kernels."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from riesz.checks import Array, as_positive
from riesz.engines.selection import WORTH_COMPILING, compiled
from riesz.errors import InputError
from riesz.kernels.base import Kernel


@dataclass(frozen=True, eq=False)
class Scaled(Kernel):
    """A kernel times a positive number, written `scale * kernel`."""

    kernel: Kernel
    scale: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "scale", as_positive(self.scale, "A kernel's factor"))

    def __mul__(self, other: Kernel | float) -> Kernel:
        if isinstance(other, Real):
            return Scaled(self.kernel, self.scale * float(other))
        return super().__mul__(other)

    __rmul__ = __mul__

    def checked(self, X: Any, name: str) -> Array:
        return self.kernel.checked(X, name)

    def prepare(self, X: Array) -> Array:
        return self.kernel.prepare(X)

    def block(self, X: Array, Y: Array) -> Array:
        return self.scale * self.kernel.block(X, Y)

    def matrix(self, X: Array, Y: Array) -> Array:
        return self.scale * self.kernel.matrix(X, Y)

    def product(self, X: Array, Y: Array, v: Array) -> Array:
        return self.scale * self.kernel.product(X, Y, v)

    def diagonal(self, X: Any) -> Array:
        return self.scale * self.kernel.diagonal(X)

    def gradient(self, X: Any, Y: Any) -> Array:
        return self.scale * self.kernel.gradient(X, Y)

    def mixed_laplacian(self, X: Any, Y: Any) -> Array:
        return self.scale * self.kernel.mixed_laplacian(X, Y)

    def mean(self, X: Any, over: Any) -> Array:
        return self.scale * self.kernel.mean(X, over)

    def double_mean(self, over: Any) -> float:
        return self.scale * self.kernel.double_mean(over)

    def power(self, theta: float) -> Kernel:
        return Scaled(self.kernel.power(theta), self.scale**theta)

    def null_space(self, X: Any) -> Array | None:
        return self.kernel.null_space(X)


@dataclass(frozen=True, eq=False)
class _Pair(Kernel):
    left: Kernel
    right: Kernel

    def checked(self, X: Any, name: str) -> Array:
        return self.right.checked(self.left.checked(X, name), name)

    def prepare(self, X: Array) -> Array:
        return self.left.prepare(X)

    def block(self, X: Array, Y: Array) -> Array:
        return self.matrix(X, Y)


@dataclass(frozen=True, eq=False)
class Sum(_Pair):
    """The sum of two kernels, written `left + right`."""

    def matrix(self, X: Array, Y: Array) -> Array:
        return self.left.matrix(X, Y) + self.right.matrix(X, Y)

    def product(self, X: Array, Y: Array, v: Array) -> Array:
        return self.left.product(X, Y, v) + self.right.product(X, Y, v)

    def diagonal(self, X: Any) -> Array:
        return self.left.diagonal(X) + self.right.diagonal(X)

    def gradient(self, X: Any, Y: Any) -> Array:
        return self.left.gradient(X, Y) + self.right.gradient(X, Y)

    def mixed_laplacian(self, X: Any, Y: Any) -> Array:
        return self.left.mixed_laplacian(X, Y) + self.right.mixed_laplacian(X, Y)

    def mean(self, X: Any, over: Any) -> Array:
        return self.left.mean(X, over) + self.right.mean(X, over)

    def double_mean(self, over: Any) -> float:
        return self.left.double_mean(over) + self.right.double_mean(over)

    def null_space(self, X: Any) -> Array | None:
        both = self.left.null_space(X), self.right.null_space(X)
        spaces = [space for space in both if space is not None]
        return np.concatenate(spaces, axis=1) if spaces else None


@dataclass(frozen=True, eq=False)
class Product(_Pair):
    """The product of two kernels, written `left * right`."""

    def checked(self, X: Any, name: str) -> Array:
        X = super().checked(X, name)
        if any(each.null_space(X[:1]) is not None for each in (self.left, self.right)):
            raise InputError(
                "A product with a spline is not positive definite. Add the kernels, or use Matern."
            )
        return X

    def matrix(self, X: Array, Y: Array) -> Array:
        return self.left.matrix(X, Y) * self.right.matrix(X, Y)

    def product(self, X: Array, Y: Array, v: Array) -> Array:
        if len(X) * len(Y) < WORTH_COMPILING:
            return super().product(X, Y, v)
        with compiled():
            return super().product(X, Y, v)

    def diagonal(self, X: Any) -> Array:
        return self.left.diagonal(X) * self.right.diagonal(X)

    def gradient(self, X: Any, Y: Any) -> Array:
        return sum(a.gradient(X, Y) * b(X, Y)[..., None] for a, b in self._both_orders())

    def mixed_laplacian(self, X: Any, Y: Any) -> Array:
        return sum(
            a.mixed_laplacian(X, Y) * b(X, Y)
            + np.einsum("ijk,jik->ij", a.gradient(X, Y), b.gradient(Y, X))
            for a, b in self._both_orders()
        )

    def _both_orders(self) -> list[tuple[Kernel, Kernel]]:
        return [(self.left, self.right), (self.right, self.left)]
