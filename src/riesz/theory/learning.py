"""Rates of spectral regularization, after Blanchard and Mücke (arXiv 1604.04054, 1611.03979).

The covariance operator B of the measurements has eigenvalues μ_j, the truth is f = B^r h with
‖h‖ ≤ R, and the noise has standard deviation σ. The error is ‖B^s (f̂ − f)‖: the reconstruction
error for s = 0, and the prediction error for s = 1/2. Arguments name b in μ_j ≍ j^−b `decay`,
r `source`, s `norm`, R `radius` and σ `noise`.
"""

import math
from typing import Any

import numpy as np

from riesz.checks import Array, as_finite, as_positive
from riesz.errors import InputError
from riesz.filters import as_filter
from riesz.measures.normal import ROUNDING


def learning_rate(decay: float, source: float, *, norm: float = 0.0, filter: Any = None) -> float:
    """The exponent a in error ≍ n^−a, which is b(r + s) / (2br + b + 1) at best.

    Without a `filter` this is the minimax rate. A filter of qualification q cannot use
    smoothness beyond r = q − s.

    Examples
    --------
    >>> learning_rate(2, 0.5), learning_rate(2, 0.5, norm=0.5)
    (0.2, 0.4)
    >>> learning_rate(2, 3, filter="cutoff"), round(learning_rate(2, 3, filter="tikhonov"), 4)
    (0.4, 0.2857)
    """
    b, r = _as_decay(decay), as_positive(source, "source", zero_ok=True)
    if (s := as_positive(norm, "norm", zero_ok=True)) > 0.5:
        raise InputError(f"norm must lie between 0 (reconstruction) and 0.5 (prediction), not {s}.")
    if filter is not None:
        r = min(r, as_filter(filter).qualification - s)
    return b * (r + s) / (2 * b * r + b + 1)


def a_priori_regularization(
    n: float, spectrum: Any, source: float, *, noise: float = 1.0, radius: float = 1.0
) -> float:
    """The λ that attains the minimax rate in both errors at once.

    Parameters
    ----------
    n : float
        The number of measurements.
    spectrum : float or array
        The decay b of a regular spectrum, for which λ = (σ² / (R² n))^(b / (2br + b + 1)), at
        most 1. Or the eigenvalues of any spectrum: with F(t) = #{j: μ_j ≥ t}, λ is then the
        largest t at which t^(2r+1) / F(t) is at most σ² / (R² n).

    Examples
    --------
    >>> round(a_priori_regularization(100_000, 2, 0.5), 6)
    0.01
    >>> round(a_priori_regularization(100_000, 1 / np.arange(1, 1000) ** 2, 0.5), 6)
    0.01
    """
    r = as_positive(source, "source", zero_ok=True)
    ratio = as_positive(noise, "noise") / as_positive(radius, "radius")
    log_level = 2 * math.log(ratio) - math.log(as_positive(n, "n"))
    if np.ndim(spectrum) == 0:
        b = _as_decay(spectrum)
        return math.exp(min(log_level, 0) * b / (2 * b * r + b + 1))
    # F is j between μ_(j+1) and μ_j, so each eigenvalue offers one candidate.
    eigenvalues = np.sort(_as_eigenvalues(spectrum))[::-1]
    counts = np.arange(1, len(eigenvalues) + 1)
    return float(np.minimum(eigenvalues, np.exp((log_level + np.log(counts)) / (2 * r + 1))).max())


def effective_dimension(eigenvalues: Any, regularization: Any) -> Array:
    """Σ μ_j / (μ_j + λ), for one λ or an array of them.

    Examples
    --------
    >>> float(effective_dimension([3.0, 1.0], 1.0))
    1.25
    """
    eigenvalues, levels = _as_eigenvalues(eigenvalues), as_finite(regularization, "regularization")
    if (levels <= 0).any():
        raise InputError(f"regularization must be positive, not {regularization!r}.")
    sums = [(eigenvalues / (eigenvalues + level)).sum() for level in levels.flat]
    return np.reshape(sums, levels.shape)[()]


def _as_decay(decay: Any) -> float:
    if (b := as_positive(decay, "decay")) <= 1:
        raise InputError(f"decay must exceed 1, or the eigenvalues have no finite sum, not {b}.")
    return b


def _as_eigenvalues(values: Any) -> Array:
    values = as_finite(values, "The eigenvalues")
    if values.ndim != 1 or not values.any() or values.min() < -ROUNDING * values.max():
        raise InputError(
            "The eigenvalues must be a flat list, none negative and not all zero. "
            "For a Gram matrix G of n rows, pass numpy.linalg.eigvalsh(G / n)."
        )
    return np.maximum(values, 0)
