"""Means of Gaussian kernels and of their scale mixtures, such as Matérn's.

A Gaussian is a product over the coordinates, so its mean under independent inputs is a product
too. Mixing over the scale then gives the mean of a radial kernel in any dimension.
"""

import math
from typing import Any

import numpy as np
from scipy import special

from riesz.checks import Array
from riesz.kernels.coordinates import for_each_coordinate
from riesz.kernels.means.line import integrate_line, no_finite_mean
from riesz.measures import Box, Independent, Measure, Normal, Sphere, Uniform
from riesz.runtime.threads import serial_blas, slices

# Rows times scales in one batch. Its temporaries stay in cache, except for a law whose means are
# interpolated between the rows, which gains more from having many at once.
_BATCH, _INTERPOLATED_BATCH = 2**15, 2**20
# A mixture whose widest Gaussian gives this share of the mean has not converged.
_DIVERGENT = 1e-3


def applies(kernel: Any, over: Measure) -> bool:
    """Whether the kernel mixes Gaussians, and each independent part of the measure suits them."""
    return hasattr(kernel, "gaussian_mixture") and all(
        part.dim == 1
        or isinstance(part, Normal)
        or (isinstance(part, Sphere) and np.ndim(kernel.lengthscale) == 0)
        for part in _parts(over)
    )


@serial_blas()
def mean(kernel: Any, X: Array | None, over: Measure) -> Any:
    """Return the mean at each row or, without X, the double mean."""
    lengths = for_each_coordinate(kernel.lengthscale, "lengthscale", over.dim)
    scales, weights = kernel.gaussian_mixture()
    parts = _parts(over)
    # Each unbounded axis multiplies a Gaussian's mean by its scale, which the weights must outrun.
    unbounded = sum(isinstance(part, Box) and not part.bounded for part in parts)
    shares = special.softmax(np.log(weights) + unbounded * np.log(scales))
    if len(scales) > 1 and shares[np.argmax(scales)] > _DIVERGENT:
        raise no_finite_mean(over)
    columns = np.split(np.arange(over.dim), np.cumsum([part.dim for part in parts])[:-1])

    def mixed(rows: Array | None) -> Array:
        means = (
            _part_mean(part, None if rows is None else rows[:, own], lengths[own], scales, weights)
            for part, own in zip(parts, columns, strict=True)
        )
        return math.prod(means) @ weights

    if X is None:
        return mixed(None)
    closed = all(isinstance(part, Normal | Sphere | Uniform | Box) for part in parts)
    size = (_BATCH if closed else _INTERPOLATED_BATCH) // len(scales)
    batches = [mixed(X[rows]) for rows in slices(len(X), size)]
    return np.concatenate([np.empty(0), *batches])


def _parts(over: Measure) -> list[Measure]:
    if isinstance(over, Independent):
        return [piece for part in over.parts for piece in _parts(part)]
    return list(over.marginals or [over])


def _part_mean(
    over: Measure, X: Array | None, lengths: Array, scales: Array, weights: Array
) -> Array:
    """The mean of the Gaussian of each scale, with shape (n, scales), or (scales,) without X."""
    widths = lengths[0] * scales
    match over:
        case Normal():
            return _normal(over, X, lengths, scales)
        case Sphere():
            return _sphere(over.dim, X, widths)
        case Uniform() | Box():
            return _interval(over, X, widths)

    # The weights tell the quadrature which scales need its accuracy.
    def weighted(x: Array, y: Array) -> Array:
        return weights * np.exp(-0.5 * ((x[:, None] - y)[..., None] / widths) ** 2)

    return integrate_line(weighted, None if X is None else X[:, 0], over) / weights


def _normal(over: Normal, X: Array | None, lengths: Array, scales: Array) -> Array:
    variances, axes = np.linalg.eigh(over.cov / lengths / lengths[:, None])
    spread = scales**2 + (2 if X is None else 1) * variances.clip(0)[:, None]
    peak = (scales / np.sqrt(spread)).prod(axis=0)
    if X is None:
        return peak
    return peak * np.exp(-0.5 * ((X - over.mean) / lengths @ axes) ** 2 @ (1 / spread))


def _sphere(dim: int, X: Array | None, widths: Array) -> Array:
    radii = 1.0 if X is None else np.linalg.norm(X, axis=1)[:, None]
    # The mean of exp(κ(cos θ − 1)) over the sphere is Kummer's function.
    around = special.hyp1f1((dim - 1) / 2, dim - 1, -2 * np.minimum(radii / widths**2, 1e18))
    return around * np.exp(-0.5 * ((radii - 1) / widths) ** 2)


def _interval(over: Uniform | Box, X: Array | None, widths: Array) -> Array:
    low, high = over.lower[0], over.upper[0]
    side, spans = (high - low if low != high else 0.0), math.sqrt(2) * widths
    if not side:
        return over.mass * np.exp(-(((0 if X is None else X - low) / spans) ** 2))
    density = 1 / side if isinstance(over, Uniform) else 1.0
    if X is None:
        if math.isinf(side):
            raise no_finite_mean(over)
        t = np.clip(abs(side) / spans, 1e-100, 1e100)
        return (
            (density * side) ** 2 * (math.sqrt(math.pi) * special.erf(t) + np.expm1(-t * t) / t) / t
        )
    a, b = (low - X) / spans, (high - X) / spans
    # Far from the interval both ends are in one tail, where only the complement keeps digits.
    far = (np.minimum(a, b) > 1) | (np.maximum(a, b) < -1)
    area = special.erf(b) - special.erf(a)
    a, b = a[far], b[far]
    area[far] = np.sign(a) * (special.erfc(np.abs(a)) - special.erfc(np.abs(b)))
    return density * math.sqrt(math.pi) / 2 * spans * area
