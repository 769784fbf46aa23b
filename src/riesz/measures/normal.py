"""The normal law."""

from typing import Any

import numpy as np

from riesz.checks import Array, as_finite
from riesz.errors import InputError
from riesz.measures.base import Measure, per_coordinate, stretch
from riesz.measures.scores import normal_cdf, normal_quantile
from riesz.runtime.threads import serial_blas

# A correlation matrix may be this far from symmetric and positive: the rounding of float32.
ROUNDING = 1e-6
# In deviations, how far off a singular law's subspace a point may lie after a trip through a file.
_OFF_SUBSPACE = 1e-2


class Normal(Measure):
    """The mean under a normal law.

    Parameters
    ----------
    mean : float or array_like of shape (dim,)
    cov : float, or array_like of shape (dim,) or (dim, dim)
        A variance, one variance for each coordinate, or a covariance matrix, which may be
        singular.

    Attributes
    ----------
    sd : ndarray of shape (dim,)
        The standard deviations.
    factor : ndarray of shape (dim, unit_dim), or None for independent coordinates
        ``cov = factor @ factor.T``, with the principal axes first, where nets are most even.

    Examples
    --------
    >>> Normal([0, 0], [[1, 1], [1, 1]]).unit_dim
    1
    """

    def __init__(self, mean: Any, cov: Any) -> None:
        cov = as_finite(cov, "cov")
        if cov.ndim > 2 or (cov.ndim == 2 and cov.shape[0] != cov.shape[1]):
            raise InputError(f"cov has shape {cov.shape}. Give variances, or a square matrix.")
        variances = np.diagonal(cov) if cov.ndim == 2 else cov
        if (variances < 0).any():
            raise InputError(f"cov holds the variance {variances.min()}. None can be negative.")
        self.mean, self.sd = per_coordinate(mean=as_finite(mean, "mean"), cov=np.sqrt(variances))
        self.dim = len(self.mean)
        if cov.ndim == 2 and len(cov) != self.dim:
            raise InputError(f"cov has shape {cov.shape}, but mean has {self.dim} coordinates.")
        correlated = np.count_nonzero(cov) > np.count_nonzero(variances)
        self._matrix = cov.copy() if correlated else None
        self.factor = _principal_factor(cov, self.sd) if correlated else None

    @property
    def cov(self) -> Array:
        """The covariance matrix."""
        return np.diag(self.sd**2) if self._matrix is None else self._matrix

    def parameters(self) -> dict[str, Any]:
        return {"mean": self.mean, "cov": self.sd**2 if self.factor is None else self.cov}

    @property
    def unit_dim(self) -> int:
        return self.dim if self.factor is None else self.factor.shape[1]

    @property
    def gaussian_axes(self) -> Array:
        return np.ones(self.unit_dim, bool)

    @property
    def marginals(self) -> tuple[Measure, ...] | None:
        return tuple(map(Normal, self.mean, self.sd**2)) if self.factor is None else None

    def from_unit(self, U: Array) -> Array:
        return self._from_scores(normal_quantile(U))

    def to_unit(self, X: Array) -> Array:
        return normal_cdf(self.to_normal(X))

    def from_normal(self, Z: Array) -> Array:
        return self._from_scores(np.array(Z, float))

    def _from_scores(self, Z: Array) -> Array:
        if self.factor is None:
            return stretch(Z, self.sd, self.mean)
        with serial_blas():
            return Z @ self.factor.T + self.mean

    def to_normal(self, X: Array) -> Array:
        scale = np.where(self.sd > 0, self.sd, np.inf)
        standardized = (X - self.mean) / scale
        if self.factor is None:
            return standardized
        with serial_blas():
            return standardized @ np.linalg.pinv(self.factor / scale[:, None]).T

    def contains(self, X: Array) -> Array:
        if self.unit_dim == self.dim and self.sd.all():
            return super().contains(X)
        gaps = np.abs(X - self.from_normal(self.to_normal(X)))
        return (gaps <= _OFF_SUBSPACE * self.sd + ROUNDING * np.abs(self.mean)).all(axis=1)

    def quadrature(self, n: int) -> tuple[Array, Array]:
        """Return the Gauss–Hermite rule."""
        from scipy.special import roots_hermitenorm

        scores, weights = roots_hermitenorm(n)
        return self.mean + self.sd * scores, weights / weights.sum()


def _principal_factor(cov: Array, sd: Array) -> Array:
    # The rank is judged on the correlations, so that no coordinate is lost to its units.
    scale = np.where(sd > 0, sd, 1)
    correlation = cov / scale / scale[:, None]
    if np.abs(correlation - correlation.T).max() > ROUNDING:
        raise InputError("cov is not symmetric. Pass the covariance matrix, not a factor of it.")
    with serial_blas():
        spectrum, axes = np.linalg.eigh(correlation)
        if spectrum[0] < -ROUNDING * spectrum[-1]:
            raise InputError(
                f"cov is not a covariance matrix: its correlations have the negative eigenvalue "
                f"{spectrum[0]:.3g}. Check its entries."
            )
        kept = spectrum > len(cov) * np.finfo(float).eps * spectrum[-1]
        factor = sd[:, None] * axes[:, kept] * np.sqrt(spectrum[kept])
        return factor @ np.linalg.svd(factor, full_matrices=False).Vh.T
