"""A fitted kernel model, made only of arrays, kernels and dataclasses so that it can be stored."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse, special

from riesz.checks import Array
from riesz.gaussian.path import Path
from riesz.gaussian.significance import FALSE_ALARMS
from riesz.gaussian.sites import Sites
from riesz.gaussian.variances import Variance
from riesz.kernels.base import Kernel
from riesz.regression.solving.means import KernelSum, Mean
from riesz.runtime.devices import namespace
from riesz.runtime.threads import serial_blas, slices

# Rows predicted at once, which bounds the memory of their features.
ROWS_AT_ONCE = 2**14
# The function's variance may be rescaled against the noise by one of these factors. That pays far
# from the data, where a given kernel does not suit them.
SHARES = 2.0 ** np.arange(-5, 21)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Some training rows, the residual that each has when left out, and the model's deviation."""

    rows: Array
    residuals: Array
    deviations: Array


@dataclass(frozen=True, eq=False)
class Spread:
    """The variance of a new y: amplitude × (ridge + share × the sum of the parts)."""

    parts: tuple[Variance, ...]
    ridge: float
    share: Array
    amplitude: Array

    @classmethod
    def matching(
        cls,
        parts: tuple[Variance, ...],
        ridge: float,
        residuals: Array,
        noise: Array,
        function: Array,
    ) -> Self:
        """Scale the variances so that they describe these held-out residuals."""
        count, outputs = residuals.shape
        if not count:
            return cls(parts, ridge, np.ones(outputs), np.full(outputs, np.inf))
        variances = noise + SHARES[:, None] * function
        amplitudes = (1 / variances) @ (residuals**2 + 1e-32) / count
        misfit = (count * np.log(amplitudes) + np.log(variances).sum(axis=1)[:, None]) / 2
        # A likelihood-ratio test: by chance, twice the gain has the law χ²₁ (Wilks, 1938).
        by_chance = special.chdtri(1, FALSE_ALARMS) / 2
        best = (misfit + by_chance * (SHARES != 1)[:, None]).argmin(axis=0)
        return cls(parts, ridge, SHARES[best], amplitudes[best, np.arange(outputs)])

    def of(self, noise: Array | float, function: Array) -> Array:
        return self.amplitude * (np.reshape(noise, (-1, 1)) + self.share * function[:, None])


@dataclass(frozen=True, eq=False)
class Expansion:
    """The result of `fit`. Predictions have one column for each output.

    Attributes
    ----------
    regularization : float
        λ, acting on G/n.
    effective_dimension : float
        The number of penalised parameters in effect. Large fits estimate it from sampled rows.
    path : Path
        The values of λ that were compared.
    held_out : HeldOut
    solver : str
        The solver that ran.
    """

    kernel: Kernel
    has_intercept: bool
    origin: Array | None  # features are measured from here, and y from `offset` in units of `scale`
    offset: Array
    scale: Array
    mean: Mean
    spread: Spread
    held_out: HeldOut
    regularization: float
    effective_dimension: float
    path: Path
    solver: str

    def predict(self, X: Any) -> Array:
        """Return the fitted function at the rows of X."""
        return self.offset + self.scale * self._over_rows(self.mean, X)

    @property
    def noise_variance(self) -> Array:
        """That of a row of mean weight, for each output, over the square of its `scale`."""
        return self.spread.amplitude * self.spread.ridge

    def function_variance(self, X: Any) -> Array:
        """Return that of the fitted function at the rows of X, in the same unit and on the host."""

        def of_function(sites: Sites) -> Array:
            return sum((part(sites) for part in self.spread.parts), np.zeros(len(sites)))

        return self.spread.of(0.0, self._over_rows(of_function, X))

    @serial_blas()
    def errors(self, X: Any, count: int, rng: np.random.Generator) -> Array:
        """Return draws (n, count) of unit variance, correlated as the function's errors are."""
        X = checked(self.kernel, X)
        X = X if sparse.issparse(X) else namespace(self.scale).asarray(X)
        sites = Sites.of(self.kernel, X, self.has_intercept, self.origin)
        parts = self.spread.parts
        root = np.hstack([_unit_rows(p.root(sites)) * np.sqrt(p(sites))[:, None] for p in parts])
        return _unit_rows(root) @ rng.standard_normal((root.shape[1], count))

    @property
    def coefficients(self) -> Array:
        """The coefficients of a linear kernel's features, (features, outputs)."""
        assert isinstance(self.mean, KernelSum)
        return self.mean.feature_coefficients * self.scale

    @property
    def intercept(self) -> Array:
        """The constant that goes with `coefficients`."""
        assert isinstance(self.mean, KernelSum)
        constant = self.offset + self.scale * self.has_intercept * self.mean.free_coefficients[
            :1
        ].sum(axis=0)
        return constant if self.origin is None else constant - self.origin @ self.coefficients

    @serial_blas()
    def _over_rows(self, function: Callable[[Sites], Array], X: Any) -> Array:
        X = checked(self.kernel, X)
        if not sparse.issparse(X):
            X = namespace(self.scale).asarray(X)
        parts = slices(X.shape[0], ROWS_AT_ONCE) or [slice(0)]
        embedded = (
            Sites.of(self.kernel, X[rows], self.has_intercept, self.origin) for rows in parts
        )
        return np.concatenate([function(sites) for sites in embedded])


def checked(kernel: Kernel, X: Any) -> Array:
    """Return X as the kernel takes it: in float64 if it is numeric, by rows if it is sparse."""
    if sparse.issparse(X):
        return sparse.csr_array(X, dtype=float)
    X = kernel.checked(X, "X")
    return X.astype(float) if X.dtype == np.float32 else X


def _unit_rows(matrix: Array) -> Array:
    return matrix / (np.linalg.norm(matrix, axis=1, keepdims=True) + 1e-290)
