"""The kernel with a given spectrum in a measure's orthonormal polynomials."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np

from riesz.checks import Array, as_finite, as_points, as_positive
from riesz.engines import linalg
from riesz.engines.doubledouble import map_rows
from riesz.errors import InputError
from riesz.kernels.base import Kernel
from riesz.kernels.polynomials import MOST_DEGREE, Polynomials
from riesz.measures import Measure, as_measure
from riesz.runtime.devices import namespace, to_host


@final
@dataclass(frozen=True, eq=False)
class Series(Kernel):
    """k(x, y) = Π_j Σ_k s_jk φ_k(x_j) φ_k(y_j), with the φ_k orthonormal under `over`.

    They are Legendre's polynomials for a uniform law and Hermite's for a normal one. A bounded or
    discrete SciPy law has its own, and any other law takes Hermite's in its normal score. The
    products of the s_jk are the kernel's eigenvalues, so its mean is the constant Π_j s_j0.

    Parameters
    ----------
    spectrum : array_like of shape (degree + 1,) or (dim, degree + 1)
        The s_jk, none negative. A flat array serves every coordinate. The degree is at most 64.
    over : measure
        Anything that `riesz.integrate` accepts.

    Examples
    --------
    >>> from riesz import Normal
    >>> kernel = Series([1, 0.5], Normal(0, 1))
    >>> kernel([2.0], [3.0])
    array([[4.]])
    """

    spectrum: Any
    over: Any

    def __post_init__(self) -> None:
        over, spectrum = as_measure(self.over), as_finite(self.spectrum, "spectrum")
        fits = spectrum.ndim == 1 or (spectrum.ndim == 2 and len(spectrum) == over.unit_dim)
        if not fits or not 0 < spectrum.shape[-1] <= MOST_DEGREE + 1:
            raise InputError(
                f"spectrum has shape {spectrum.shape}. Give 1 to {MOST_DEGREE + 1} numbers, one "
                f"for each degree, or such a row for each of the {over.unit_dim} coordinates."
            )
        if spectrum.min() < 0:
            raise InputError(f"spectrum holds {spectrum.min()}. No eigenvalue can be negative.")
        object.__setattr__(self, "over", over)
        object.__setattr__(self, "spectrum", spectrum * np.ones((over.unit_dim, 1)))

    def block(self, X: Array, Y: Array) -> Array:
        return namespace(X).asarray(series_matrix(self.spectrum, self.basis(X), self.basis(Y)))

    def diagonal(self, X: Any) -> Array:
        factors = np.einsum("jk,jkn->jn", self.spectrum, self.basis(X) ** 2)
        return namespace(X).asarray(factors.prod(0))

    def can_pair(self, dim: int) -> bool:
        return True

    def paired(self, x: Any, y: Any) -> Any:
        def basis(X: Array) -> Array:
            return np.moveaxis(self.basis(X), -1, 0)

        left, right = map_rows(basis, x), map_rows(basis, y)
        return math.prod(
            sum(left[..., j, k] * s * right[..., j, k] for k, s in enumerate(spectrum))
            for j, spectrum in enumerate(self.spectrum)
        )

    def gradient(self, X: Any, Y: Any) -> Array:
        return np.moveaxis(self._with_one_factor(X, Y, both=False), 0, -1)

    def mixed_laplacian(self, X: Any, Y: Any) -> Array:
        return self._with_one_factor(X, Y, both=True).sum(0)

    def constant_mean(self, over: Measure) -> float | None:
        """The kernel's mean, if it is the same at every point, as under its own measure."""
        own = over.describe() == self.over.describe() and _unweighted(over)
        if not own or self._polynomials.need_quantiles:
            return None
        return over.mass * float(self.spectrum[:, 0].prod())

    def power(self, theta: float) -> "Series":
        return Series(self.spectrum ** as_positive(theta, "theta"), self.over)

    @cached_property
    def _polynomials(self) -> Polynomials:
        return Polynomials(self.over)

    def _coordinates(self, X: Any) -> Array:
        X = as_points(to_host(X))
        if X.shape[1] != self.over.dim:
            raise InputError(
                f"The points have {X.shape[1]} coordinates, and the kernel's measure has "
                f"{self.over.dim}. Make them agree."
            )
        return self._polynomials.coordinates(X)

    def basis(self, X: Any) -> Array:
        """The polynomials at the points, of shape (dim, degree + 1, n), on the host."""
        return self._polynomials.values(self._coordinates(X), self.spectrum.shape[1] - 1)

    def _slopes(self, X: Any) -> Array:
        """The derivatives in x of the basis."""
        if self.over.marginals is None:
            raise InputError(
                f"Series has derivatives only for independent inputs, not {self.over!r}."
            )
        X, quartiles = as_points(to_host(X)), np.repeat([[0.25], [0.75]], self.over.dim, 1)
        # Central differences are exact for the affine coordinates of uniform and normal laws.
        step = 1e-5 * np.ptp(self.over.from_unit(quartiles), axis=0).clip(1e-300)
        stretch = (self._coordinates(X + step) - self._coordinates(X - step)) / (2 * step[:, None])
        slopes = self._polynomials.slopes(self._coordinates(X), self.spectrum.shape[1] - 1)
        return slopes * stretch[:, None]

    def _with_one_factor(self, X: Any, Y: Any, *, both: bool) -> Array:
        """For each j, the product with its j-th factor differentiated in x, or in x and y."""
        right = self.basis(Y)
        derived = series_factors(self.spectrum, self._slopes(X), self._slopes(Y) if both else right)
        factors = series_factors(self.spectrum, self.basis(X), right)
        return namespace(X).asarray(derived * all_but_one(factors))


def series_factors(spectrum: Array, left: Array, right: Array) -> Array:
    """Each coordinate's factor of the kernel matrix, from bases of shape (dim, degree + 1, n)."""
    return (spectrum[..., None] * left).transpose(0, 2, 1) @ right


def series_matrix(spectrum: Array, left: Array, right: Array) -> Array:
    """The product of `series_factors`, holding one of them at a time."""
    matrix = np.ones((left.shape[2], right.shape[2]))
    for weights, ours, theirs in zip(spectrum, left, right, strict=True):
        # Degrees whose weight is lost in rounding cost as much as the others.
        size = np.flatnonzero(weights >= 1e-22 * weights.max())[-1] + 1
        matrix *= linalg.matmul(ours[:size].T * weights[:size], theirs[:size])
    return matrix


def all_but_one(factors: Array) -> Array:
    """For each index of the first axis, the product of the factors at all other indices."""
    others = np.empty_like(factors)
    others[0] = 1
    for j in range(1, len(factors)):
        np.multiply(others[j - 1], factors[j - 1], out=others[j])
    after = factors[-1]
    for j in range(len(factors) - 2, -1, -1):
        others[j] *= after
        after = after * factors[j]
    return others


def _unweighted(over: Measure) -> bool:
    return over.log_weight(np.zeros((1, over.dim))) is None
