"""The squared worst-case error in double-double.

Rounding a point or a weight moves the error itself by about 1e-16, which is harmless. What must
not happen is that the three terms of its square are rounded separately. So the kernel means are
not taken from their closed forms, but integrated from the same formula as the Gram matrix.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.engines.doubledouble import concatenate, lift
from riesz.kernels.base import Kernel
from riesz.kernels.gaussian import Gaussian
from riesz.kernels.means.cubature import largest_order, product_rule
from riesz.measures import Box, Empirical, Measure, Normal, Uniform
from riesz.quadrature.rules.weighted_points import WeightedPoints
from riesz.runtime.threads import parallel_stream, slices

# Entries in one task. Its dozens of temporaries then stay in the second-level cache.
_TILE = 2**14
# The refinements: nodes on each side of a kink, or along each axis, double from the first number.
_FEWEST_NODES, _LEVELS = 32, 6
# A product rule or a sample with more nodes than this would take minutes.
_MOST_NODES, _MOST_ROWS = 2**12, 2**14
# Tanh-sinh weights beyond this argument, and normal densities beyond this score, are below 1e-33.
_REACH, _WIDEST_SCORE = 4.0, 12.5


def precise_square(
    kernel: Kernel, rule: WeightedPoints, floor: float, tolerance: float
) -> tuple[float, float]:
    """Return the square and its uncertainty, which is infinite where no means could be had.

    The means are refined to a relative `tolerance` in the square, or to its rounding error `floor`.
    """
    points, weights = lift(kernel.checked(rule.points, "points")), lift(rule.weights)
    value, doubt, energy = math.inf, math.inf, None
    for means, whole, exact in _refinements(kernel, points, rule.over):
        energy = _energy(kernel, points, weights) if energy is None else energy
        previous, value = value, float(whole - 2 * (weights * means).sum() + energy)
        doubt = floor + (0 if exact else abs(value - previous))
        if doubt <= max(2 * floor, tolerance * value):
            break
    return value, doubt


def _refinements(kernel: Kernel, points: Any, over: Measure) -> Iterator[tuple[Any, Any, bool]]:
    """Yield ever better kernel means and double means, and whether they are exact."""
    factors = [kernel] if over.dim == 1 else kernel.coordinate_factors(over.dim)
    if (constant := kernel.constant_mean(over)) is not None:
        yield constant, lift(constant) * over.mass, True
    elif isinstance(over, Empirical):
        if len(over.points) <= _MOST_ROWS:
            yield *_under_nodes(kernel, points, over.points, over.weights), True
    elif factors and over.marginals:
        for level in range(_LEVELS):
            means, whole = 1.0, 1.0
            for j, (factor, marginal) in enumerate(zip(factors, over.marginals, strict=True)):
                own = _on_line(factor, points[:, j : j + 1], marginal, _FEWEST_NODES << level)
                means, whole = means * own[0], whole * own[1]
            yield means, whole, False
    else:
        largest = largest_order(over, _MOST_NODES)
        for order in sorted({largest // 4, largest // 2, 3 * largest // 4, largest} - {0}):
            yield *_under_nodes(kernel, points, *product_rule(over, order)), False


def _on_line(kernel: Kernel, points: Any, over: Measure, size: int) -> tuple[Any, Any]:
    """Integrate on both sides of the kink at each point, by the tanh-sinh rule."""
    if isinstance(over, Normal):
        low, high = (over.mean[0] + side * _WIDEST_SCORE * over.sd[0] for side in (-1, 1))
    elif isinstance(over, Uniform | Box) and np.isfinite([over.lower, over.upper]).all():
        low, high = sorted([over.lower[0], over.upper[0]])
    else:
        low = high = 0.0
    # A Gaussian has no kink, so one set of nodes serves all points.
    if low == high or isinstance(kernel, Gaussian):
        return _under_nodes(kernel, points, *product_rule(over, size))
    fractions, shares = _tanh_sinh(size)

    def nodes(start: Any, stop: Any) -> tuple[Any, Any]:
        y, weights = start + (lift(stop) - start) * fractions, (lift(stop) - start) * shares
        if isinstance(over, Normal):
            weights = weights * np.exp(-0.5 * ((y - over.mean[0]) / over.sd[0]) ** 2)
        return y, weights

    def integrals(x: Any) -> Any:
        kink = np.minimum(np.maximum(x, low), high)
        sides = nodes(low, kink), nodes(kink, high)
        return sum((w * kernel.paired(x[..., None], y[..., None])).sum(1) for y, w in sides)

    outer, outer_weights = nodes(low, high)
    scale = over.mass / outer_weights.sum()
    whole = (_by_rows(integrals, outer[:, None], size) * outer_weights).sum()
    return _by_rows(integrals, points, size) * scale, whole * scale * scale


@cache
def _tanh_sinh(size: int) -> tuple[Any, Any]:
    """Nodes and weights on [0, 1], for the map 1 / (1 + exp(−3 sinh t))."""
    step = 2 * _REACH / size
    growth = np.exp(lift(np.arange(-size // 2, size // 2 + 1) * step))
    odds = np.exp(-1.5 * (growth - 1 / growth))
    nodes = 1 / (1 + odds)
    return nodes, 1.5 * step * (growth + 1 / growth) * odds * nodes * nodes


def _under_nodes(kernel: Kernel, points: Any, nodes: Array, weights: Array) -> tuple[Any, Any]:
    Y, w = lift(nodes), lift(weights)
    return _product(kernel, points, Y, w), _energy(kernel, Y, w)


def _product(kernel: Kernel, X: Any, Y: Any, weights: Any) -> Any:
    return _by_rows(lambda x: (kernel.paired(x[:, None], Y[None]) * weights).sum(1), X, len(Y))


def _energy(kernel: Kernel, X: Any, weights: Any) -> Any:
    """Σ w_i w_j k(x_i, x_j), from the tiles on and below the diagonal."""

    def strip(rows: slice) -> Any:
        return sum(
            (weights[rows] * _product(kernel, X[rows], X[columns], weights[columns])).sum()
            * (1 if columns == rows else 2)
            for columns in slices(rows.stop, side)
        )

    side = math.isqrt(_TILE)
    return sum(parallel_stream(strip, slices(len(X), side)))


def _by_rows(function: Any, X: Any, cost_of_row: int) -> Any:
    parts = list(
        parallel_stream(lambda rows: function(X[rows]), slices(len(X), _TILE // cost_of_row))
    )
    return concatenate(parts)
