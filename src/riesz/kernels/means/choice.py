"""The most exact way to a kernel's mean that each kernel and measure allow."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from riesz.checks import Array, as_points
from riesz.errors import InputError
from riesz.kernels.means import cubature, gaussians, moments
from riesz.kernels.means.integrable import Integrable
from riesz.kernels.means.line import integrate_line, warn_inexact
from riesz.measures import Empirical, Measure, Unnormalized
from riesz.runtime.devices import namespace, to_host

# Two cubatures that differ by more than this share give a mean that is not to be trusted.
_ROUGH = 0.05


def kernel_mean(kernel: Integrable, X: Array, over: Measure) -> Array:
    """Return ∫ k(x, ·) dP for each checked row x."""
    X = as_points(X.tolist() if X.dtype == object else X)
    if over.dim and X.shape[1] != over.dim:
        raise InputError(
            f"The points have {X.shape[1]} coordinates, and over has {over.dim}. Make them agree."
        )
    return namespace(X).asarray(_mean(kernel, to_host(X), over))


def double_mean(kernel: Integrable, over: Measure) -> float:
    """Return ∬ k dP dP."""
    return float(_mean(kernel, None, over))


def _mean(kernel: Integrable, X: Array | None, over: Measure) -> Any:
    """The mean at each row of X or, without X, the mean of that."""
    if (constant := kernel.constant_mean(over)) is not None:
        return constant * over.mass if X is None else np.full(len(X), constant)
    if isinstance(over, Unnormalized):
        raise InputError(
            f"Only a Stein kernel of the same score has a known mean under {over!r}. "
            "Use kernels.Stein(kernel, over)."
        )
    return _route(kernel, over)(kernel, X, over)


def takes_cubature(kernel: Integrable, over: Measure) -> bool:
    """Whether the means found here are those under nodes that stand in for the measure."""
    constant = kernel.constant_mean(over) is not None
    return not constant and over.dim > 0 and _route(kernel, over) is _by_cubature


def _route(kernel: Integrable, over: Measure) -> Callable[[Any, Array | None, Any], Any]:
    if isinstance(over, Empirical):
        return _over_rows
    if moments.applies(kernel, over):
        return moments.mean
    if gaussians.applies(kernel, over):
        return gaussians.mean
    if over.dim == 1:
        return _on_line
    return _by_factors if over.marginals and kernel.coordinate_factors(over.dim) else _by_cubature


def _by_factors(kernel: Integrable, X: Array | None, over: Measure) -> Any:
    pairs = zip(kernel.coordinate_factors(over.dim) or (), over.marginals or (), strict=True)
    return math.prod(
        factor.double_mean(marginal) if X is None else factor.mean(X[:, [j]], marginal)
        for j, (factor, marginal) in enumerate(pairs)
    )


def _by_cubature(kernel: Integrable, X: Array | None, over: Measure) -> Any:
    nodes, _, gap = cubature.stand_ins(kernel, over)
    if gap > _ROUGH:
        warn_inexact(over, gap)
    return weighted_sum(kernel, X, *nodes)


def _over_rows(kernel: Integrable, X: Array | None, over: Empirical) -> Any:
    return weighted_sum(kernel, X, over.points, over.weights)


def weighted_sum(kernel: Integrable, X: Array | None, nodes: Array, weights: Array) -> Any:
    """Return the mean at X, or without X the double mean, under weighted nodes."""
    if X is None:
        return math.fsum(weights * kernel.matvec(nodes, nodes, weights))
    return kernel.matvec(X, nodes, weights)


def _on_line(kernel: Integrable, X: Array | None, over: Measure) -> Any:
    def values(x: Array, y: Array) -> Array:
        kernel.checked(y.reshape(-1, 1), "over")
        if kernel.can_pair(1):
            return kernel.paired(x[:, None, None], y[..., None])[..., None]
        # Panels that share a point make one call.
        result, order = np.empty_like(y), np.argsort(x)
        for rows in np.split(order, np.flatnonzero(np.diff(x[order])) + 1):
            result[rows] = kernel(x[rows[:1], None], y[rows].reshape(-1, 1)).reshape(len(rows), -1)
        return result[..., None]

    return integrate_line(values, None if X is None else X[:, 0], over)[..., 0]
