"""What every kernel can do, given only blocks of its matrix.

Sums, products and multiples are here too: they are kernels, and every kernel makes them.
"""

from dataclasses import dataclass, fields, is_dataclass
from functools import reduce
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from riesz.checks import Array, as_finite, as_points, as_positive, on_device
from riesz.engines.selection import WORTH_COMPILING, compiled
from riesz.engines.tiling import matrix_by_blocks, product_by_blocks
from riesz.errors import InputError
from riesz.kernels import differences
from riesz.runtime import memory
from riesz.runtime.devices import namespace
from riesz.runtime.threads import serial_blas, slices

if TYPE_CHECKING:
    from riesz.measures import Measure

# A diagonal is read off square blocks of this side: few calls, and little work wasted in each.
_DIAGONAL_BLOCK = 32


class Kernel:
    """A positive definite function of two points.

    Subclass `Radial` or `Separable` to give a formula, or subclass this and define `block`.
    Kernels add, multiply and scale. Points in float32 are computed in float32, and CuPy arrays on
    their GPU.

    Examples
    --------
    >>> from riesz.kernels import Gaussian, Linear
    >>> k = 2 * Gaussian(1.0) + Linear()
    >>> k([[0.0], [1.0]]).round(3)
    array([[2.   , 1.213],
           [1.213, 3.   ]])
    """

    __array_ufunc__ = None  # A NumPy scalar on the left defers to `__rmul__`.

    def __init_subclass__(cls) -> None:
        """Refuse a new formula under a finished kernel, whose means it would inherit."""
        finished = [base.__name__ for base in cls.__mro__[1:] if "__final__" in vars(base)]
        if finished and vars(cls).keys() & {"profile", "factor", "block", "formula"}:
            raise InputError(
                f"{cls.__name__} changes the formula of {finished[0]}, whose means would then be "
                "wrong. Subclass kernels.Radial, kernels.Separable or kernels.Kernel instead."
            )

    def block(self, X: Array, Y: Array) -> Array:
        """The matrix between two small sets of checked points."""
        raise NotImplementedError(f"{type(self).__name__} must define block(X, Y).")

    def __call__(self, X: Any, Y: Any = None) -> Array:
        """The matrix of k(x_i, y_j). Without Y, that of X with itself."""
        X, Y = self.checked_pair(X, X if Y is None else Y)
        if not on_device(X):
            what, remedy = f"A {len(X):,} × {len(Y):,} kernel matrix", "Use kernel.matvec instead."
            memory.require(len(X) * len(Y) * X.itemsize, what, remedy)
        with serial_blas():
            return self.matrix(X, Y)

    def matvec(self, X: Any, Y: Any, v: Any) -> Array:
        """k(X, Y) @ v without forming the matrix, for v of shape (m,) or (m, r)."""
        X, Y = self.checked_pair(X, Y)
        single = X.dtype == np.float32 and getattr(v, "dtype", None) == np.float32
        v = namespace(X).asarray(as_finite(v, "v", complex_ok=True))
        if v.ndim not in (1, 2) or len(v) != len(Y):
            raise InputError(
                f"v has shape {v.shape}, but it needs a row for each of {len(Y)} in Y."
            )
        if v.dtype.kind == "c":
            return self.product(X, Y, v.real) + 1j * self.product(X, Y, v.imag)
        return self.product(X, Y, v).astype(np.float32 if single else float, copy=False)

    def diagonal(self, X: Any) -> Array:
        """k(x, x) for each row."""
        X = self.checked(X, "X")
        out = namespace(X).empty(len(X))
        for rows in slices(len(X), _DIAGONAL_BLOCK):
            out[rows] = self.block(X[rows], X[rows]).diagonal()
        return out

    def gradient(self, X: Any, Y: Any) -> Array:
        """∂k/∂x for every pair, of shape (n, m, d). Without a formula, by differences."""
        return differences.gradient(self.matrix, *self.checked_pair(X, Y))

    def mixed_laplacian(self, X: Any, Y: Any) -> Array:
        """Σ_j ∂²k/∂x_j∂y_j for every pair. Without a formula, by differences."""
        return differences.mixed_laplacian(self.matrix, *self.checked_pair(X, Y))

    def mean(self, X: Any, over: Any) -> Array:
        """The integral of k(x, ·) under a measure, for each row x."""
        from riesz.kernels.means import kernel_mean
        from riesz.measures import as_measure

        return kernel_mean(self, self.checked(X, "X"), as_measure(over))

    def double_mean(self, over: Any) -> float:
        """The integral of k in both arguments under a measure."""
        from riesz.kernels.means import double_mean
        from riesz.measures import as_measure

        return double_mean(self, as_measure(over))

    def constant_mean(self, over: "Measure") -> float | None:
        """The mean under a measure, if the kernel knows it to be the same at every point."""
        return None

    def coordinate_factors(self, dim: int) -> "list[Kernel] | None":
        """The kernels of single coordinates whose product this one is, if there are such."""
        return None

    def can_pair(self, dim: int) -> bool:
        """Whether `paired` works on points with this many coordinates. A `dim` of 0 is unknown."""
        return False

    def paired(self, x: Any, y: Any) -> Any:
        """k(x, y) for arrays of shape (..., d) that broadcast, in float64 or double-double."""
        raise NotImplementedError(f"{type(self).__name__} has no formula to run in any precision.")

    def calls_python(self) -> bool:
        """Whether any part calls a function for each pair, at a thousand times the cost."""
        parts = self.__getstate__().values()
        return any(part.calls_python() for part in parts if isinstance(part, Kernel))

    def power(self, theta: float) -> "Kernel":
        """The kernel whose eigenvalues are this one's to the power θ."""
        raise InputError(
            f"{type(self).__name__} has no known spectrum, so it has no power. "
            "Korobov and Series kernels have one."
        )

    def null_space(self, X: Any) -> Array | None:
        """The functions that the kernel leaves unpenalised, as columns, if it has any."""
        return None

    def prepare(self, X: Array) -> Array:
        """Checked points in the kernel's own coordinates, where near points are alike."""
        return X

    def matrix(self, X: Array, Y: Array) -> Array:
        """`__call__` for points that are already checked."""
        return matrix_by_blocks(self.block, X, Y)

    def product(self, X: Array, Y: Array, v: Array) -> Array:
        """`matvec` for checked points and real v, in float64."""
        return product_by_blocks(self.matrix, X, Y, v)

    def checked(self, X: Any, name: str) -> Array:
        """The points as the array that `block` takes."""
        listed = isinstance(X, np.ndarray) and X.dtype == object  # as `FromFunction` holds rows
        return as_points(X.tolist() if listed else X, name, keep_float32=True)

    def checked_pair(self, X: Any, Y: Any) -> tuple[Array, Array]:
        """Two sets of points with one width, precision and device. One set stays one object."""
        if Y is X:
            X = self.checked(X, "X")
            return X, X
        X, Y = self.checked(X, "X"), self.checked(Y, "Y")
        if X.shape[1:] != Y.shape[1:]:
            raise InputError(
                f"X has shape {X.shape} and Y has shape {Y.shape}. "
                "Pass points as rows, with the same number of coordinates in both."
            )
        xp, dtype = namespace(X, Y), np.result_type(X.dtype, Y.dtype)
        return xp.asarray(X, dtype), xp.asarray(Y, dtype)

    def __add__(self, other: "Kernel") -> "Kernel":
        return Sum(self, other) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        if isinstance(other, Kernel):
            return Product(self, other)
        return Scaled(self, float(other)) if isinstance(other, Real) else NotImplemented

    __rmul__ = __mul__

    def __getstate__(self) -> dict[str, Any]:
        """The fields alone: cached traces are made again where they are needed."""
        if is_dataclass(self):
            return {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in vars(self).items() if name != "_formulas"}

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        mine, theirs = self.__getstate__().values(), other.__getstate__().values()
        return all(np.array_equal(a, b) for a, b in zip(mine, theirs, strict=True))

    def __hash__(self) -> int:
        return hash(type(self))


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

    def coordinate_factors(self, dim: int) -> list[Kernel] | None:
        inner = self.kernel.coordinate_factors(dim)
        return inner and [self.scale * inner[0], *inner[1:]]

    def can_pair(self, dim: int) -> bool:
        return self.kernel.can_pair(dim)

    def paired(self, x: Any, y: Any) -> Any:
        return self.scale * self.kernel.paired(x, y)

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

    def can_pair(self, dim: int) -> bool:
        return self.left.can_pair(dim) and self.right.can_pair(dim)

    def block(self, X: Array, Y: Array) -> Array:
        return self.matrix(X, Y)


@dataclass(frozen=True, eq=False)
class Sum(_Pair):
    """The sum of two kernels, written `left + right`."""

    def matrix(self, X: Array, Y: Array) -> Array:
        return self.left.matrix(X, Y) + self.right.matrix(X, Y)

    def paired(self, x: Any, y: Any) -> Any:
        return self.left.paired(x, y) + self.right.paired(x, y)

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

    def paired(self, x: Any, y: Any) -> Any:
        return self.left.paired(x, y) * self.right.paired(x, y)

    def coordinate_factors(self, dim: int) -> list[Kernel] | None:
        left, right = self.left.coordinate_factors(dim), self.right.coordinate_factors(dim)
        return left and right and list(map(Product, left, right))

    def product(self, X: Array, Y: Array, v: Array) -> Array:
        if len(X) * len(Y) < WORTH_COMPILING:
            return super().product(X, Y, v)
        with compiled():
            return super().product(X, Y, v)

    def diagonal(self, X: Any) -> Array:
        return self.left.diagonal(X) * self.right.diagonal(X)

    def gradient(self, X: Any, Y: Any) -> Array:
        terms = (a.gradient(X, Y) * b(X, Y)[..., None] for a, b in self._both_orders())
        return reduce(np.add, terms)

    def mixed_laplacian(self, X: Any, Y: Any) -> Array:
        terms = (
            a.mixed_laplacian(X, Y) * b(X, Y)
            + np.einsum("ijk,jik->ij", a.gradient(X, Y), b.gradient(Y, X))
            for a, b in self._both_orders()
        )
        return reduce(np.add, terms)

    def _both_orders(self) -> list[tuple[Kernel, Kernel]]:
        return [(self.left, self.right), (self.right, self.left)]


def as_kernel(kernel: Any) -> Kernel:
    """Return a kernel object, or say what one looks like."""
    if not isinstance(kernel, Kernel):
        raise InputError(f"kernel must be an object such as kernels.Gaussian(1.0), not {kernel!r}.")
    return kernel
