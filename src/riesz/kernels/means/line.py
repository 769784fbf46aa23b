"""Adaptive quadrature of many one-dimensional integrals at once, each with a kink of its own."""

import warnings
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import legendre

from riesz.checks import Array
from riesz.errors import ConvergenceWarning, InputError
from riesz.kernels.means.interpolation import interpolated
from riesz.measures import Box, Measure, Uniform
from riesz.measures.box import is_flat

# Maps points x of shape (k,) and nodes y of shape (k, m) to values of shape (k, m, outputs).
Integrand = Callable[[Array, Array], Array]

# Lobatto's nodes include the ends of a panel, so a narrow peak at the kink cannot be missed.
_NODES = 13
# A panel is done when halving it changes its integral by less than this share of the whole.
_TOLERANCE = 1e-14
# That share can be reached by a measure within this many of its widths of the origin.
_NEAR = 30
# The panels that one integral may halve at once. Only a function that jumps often needs more.
_MOST_PANELS = 256
# The first cuts, in normal scores. The mass beyond them is 1e-33.
_SCORES = np.array([-12.0, -6, -2, 2, 6, 12])
# An infinite box is integrated this close to the ends of its unit interval.
_EDGE = 2.0**-50
# An integrand with this share of its weight at the very ends diverges. An error above it is told.
_NOTICEABLE = 1e-6


def integrate_line(function: Integrand, x: Array | None, over: Measure) -> Array:
    """Return ∫ function(x_i, y) dP(y) for each x_i, which is where it may have a kink or a peak.

    The result has shape (len(x), outputs). Without x, return its integral over x as well.
    """
    if x is None:

        def inner(_: Array, y: Array) -> Array:
            return integrate_line(function, y.ravel(), over).reshape(*y.shape, -1)

        median = over.from_unit(np.array([[0.5]]))[0]
        if over.discrete_axes[0]:
            return _over_atoms(inner, median, over)[0]
        return _batch(inner, median, over, 100 * _TOLERANCE)[0]
    if not len(x):
        return np.empty((0, 1))
    if over.discrete_axes[0]:
        return _over_atoms(function, x, over)
    # `interpolated` asks for few points at a time, which bounds the memory.
    return interpolated(lambda points: _batch(function, points, over, _TOLERANCE), x)


def _over_atoms(function: Integrand, x: Array, over: Measure) -> Array:
    def sums(x: Array, atoms: Array, masses: Array) -> Array:
        return np.stack([masses @ function(x[i : i + 1], atoms[None])[0] for i in range(len(x))])

    atoms, masses = over.quadrature(_MOST_PANELS)
    distinct, which = np.unique(x, return_inverse=True)
    totals = sums(distinct, atoms, masses)
    # A law with very many atoms gives a sample of them, which a narrow kernel falls between.
    more = over.quadrature(2 * len(atoms))
    if len(more[0]) > len(atoms):
        some = slice(None, None, 1 + len(distinct) // 8)
        gap = np.abs(sums(distinct[some], *more) - totals[some]).max()
        if gap > _NOTICEABLE * (size := max(gap, np.abs(totals).max())):
            warn_inexact(over, gap / size)
    return totals[which]


def _batch(function: Integrand, x: Array, over: Measure, tolerance: float) -> Array:
    # Far from the origin, as for timestamps, the rounding of the nodes sets the accuracy.
    quartiles = over.from_unit(np.array([[0.25], [0.75]]))
    tolerance *= max(1, np.abs(quartiles).max() / (np.ptp(quartiles) or np.inf) / _NEAR)

    def integrand(rows: Array, t: Array) -> Array:
        y, density = _point_and_density(over, t.reshape(-1, 1))
        return function(x[rows], y.reshape(t.shape)) * density.reshape(*t.shape, 1)

    def integrals(rows: Array, low: Array, high: Array) -> Array:
        nodes, weights = _lobatto()
        values = integrand(rows, low[:, None] * (1 - nodes) + high[:, None] * nodes)
        return (high - low)[:, None] * np.einsum("m,kmq->kq", weights, values)

    cuts = _first_cuts(over, x)
    rows = np.repeat(np.arange(len(x)), cuts.shape[1] - 1)
    low, high = cuts[:, :-1].ravel(), cuts[:, 1:].ravel()
    coarse = integrals(rows, low, high)
    total, settled, doubt = np.zeros((len(x), coarse.shape[1])), np.zeros(len(x)), 0.0
    while len(rows):
        middle = (low + high) / 2
        both = np.tile(rows, 2), np.r_[low, middle], np.r_[middle, high]
        halves = integrals(*both)
        fine = halves[: len(rows)] + halves[len(rows) :]
        sizes, change = np.abs(fine).sum(axis=1), np.abs(fine - coarse).sum(axis=1)
        scale = np.maximum(settled + np.bincount(rows, sizes, len(x)), 1e-300)[rows]
        crowded = np.bincount(rows)[rows] > _MOST_PANELS
        done = ~(change > tolerance * scale) | crowded | (middle == low) | (middle == high)
        doubt = max(doubt, np.bincount(rows, change / scale * crowded).max())
        np.add.at(total, rows[done], fine[done])
        settled += np.bincount(rows[done], sizes[done], len(x))
        rows, low, high, coarse = (part[np.tile(~done, 2)] for part in (*both, halves))
    if not is_flat(over):
        ends = np.abs(integrand(np.arange(len(x)), cuts[:, [0, -1]])).sum(axis=(1, 2))
        # A point far out has a tiny mean, which is judged beside the function's own size.
        settled += _TOLERANCE * np.abs(function(x, x[:, None])).sum(axis=(1, 2))
        if not (ends * (_EDGE if isinstance(over, Box) else 1) <= _NOTICEABLE * settled).all():
            raise no_finite_mean(over)
    if doubt > _NOTICEABLE:
        warn_inexact(over, doubt)
    return total


def warn_inexact(over: Measure, doubt: float) -> None:
    """Say that a mean may be off by this share of its size."""
    message = (
        f"The kernel's mean under {over!r:.200} is good to only {doubt:.0e}. The kernel is too "
        "rough or narrow, or the tails too long. Use a wider kernel, such as Gaussian or Matern."
    )
    warnings.warn(message, ConvergenceWarning, stacklevel=2)


def no_finite_mean(over: Measure) -> InputError:
    """The error for an integral that diverges."""
    return InputError(
        f"The kernel has no finite mean under {over!r:.200}, whose tails are too long for it. "
        "Use a bounded kernel and a probability law, or a finite box."
    )


def _point_and_density(over: Measure, t: Array) -> tuple[Array, Array]:
    """Boxes are integrated in their unit coordinate, and other laws in their normal score."""
    if isinstance(over, Uniform | Box):
        y = over.from_unit(t)
        return y, over.weigh(y, np.ones(len(y)))
    return over.from_normal(t), np.exp(-(t**2) / 2) / np.sqrt(2 * np.pi)


def _first_cuts(over: Measure, x: Array) -> Array:
    if isinstance(over, Uniform | Box):
        cuts = np.array([0.0, 1.0] if is_flat(over) else [_EDGE, 0.5, 1 - _EDGE])
        kinks = over.to_unit(x[:, None])
    else:
        cuts, kinks = _SCORES, over.to_normal(x[:, None])
    return np.sort(np.hstack([np.tile(cuts, (len(x), 1)), kinks.clip(cuts[0], cuts[-1])]), axis=1)


@cache
def _lobatto() -> tuple[Array, Array]:
    """The nodes and weights on [0, 1]."""
    last = legendre.Legendre.basis(_NODES - 1)
    nodes = np.r_[-1, last.deriv().roots().real, 1]
    weights = last(nodes) ** -2.0
    return (nodes + 1) / 2, weights / weights.sum()
