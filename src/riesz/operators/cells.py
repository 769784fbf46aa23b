"""Integrals of a user's function over the cells of an axis, wherever its kinks and jumps lie."""

from collections.abc import Callable

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.operators.grid import Axis, gauss_rule

NODES, WEIGHTS = gauss_rule(6)
# Two more samples, just inside the ends of a piece, notice a jump that no Gauss node straddles.
PROBES = np.array([1e-9, 1 - 1e-9])
SAMPLES = np.concatenate([NODES, PROBES])
# Maps the samples to how far the polynomial through the Gauss nodes misses the two probes.
MISS = np.vstack([np.linalg.solve(np.vander(NODES).T, np.vander(PROBES, 6).T), -np.eye(2)])
# A piece is split while its miss, times its width, exceeds this share of the row's ∫|a|.
TOLERANCE = 1e-9
# Each split makes this many pieces: fewer, larger passes suit NumPy better than bisection.
PARTS = 4
# 4^-20 of a cell is close to the spacing of floating-point numbers.
MOST_SPLITS = 20
# More open pieces than this for each cell of a row mean noise, which no splitting resolves.
MOST_PIECES = 64


def integrate_cells(a: Callable[[Array, Array], Array], x: Array, axis: Axis) -> Array:
    """Return the matrix of ∫ a(x, t) f(t) over the axis, by adaptive Gauss quadrature.

    The cell that holds t = x is always cut there, since that is where a kernel usually has its
    kink, its singularity or a peak too narrow for the samples to find.
    """
    points = axis.inside_cells(SAMPLES)
    values = _bounded(a(x[:, None], points.reshape(1, -1))).reshape(len(x), *points.shape)
    moments = values[..., :6] @ (WEIGHTS[:, None] * axis.powers(NODES)) * axis.widths[:, None]
    size = abs(values[..., :6]) @ WEIGHTS @ axis.widths
    rough = abs(values @ MISS).sum(-1) * axis.widths > TOLERANCE * size[:, None]

    inside = np.flatnonzero((x >= axis.nodes[0]) & (x <= axis.nodes[-1]))
    home, cut = axis.locate(np.log(x[inside]) if axis.log else x[inside])
    rough[inside, home] = True
    cuts = np.full(rough.shape, 0.5)
    cuts[inside, home] = cut
    moments[rough] = 0

    rows, cells = (np.tile(index, 2) for index in np.nonzero(rough))
    starts = np.concatenate([0 * cuts[rough], cuts[rough]])
    lengths = np.concatenate([cuts[rough], 1 - cuts[rough]])
    for splits in range(MOST_SPLITS + 1):
        if not len(rows):
            break
        fractions = starts[:, None] + lengths[:, None] * SAMPLES
        widths = axis.widths[cells]
        t = axis.to_points(axis.knots[cells, None] + widths[:, None] * fractions)
        values = _bounded(a(x[rows, None], t))
        weighted = values[:, :6] * WEIGHTS * (widths * lengths)[:, None]
        size = np.maximum(size, np.bincount(rows, abs(weighted).sum(1), len(x)))
        split = abs(values @ MISS).sum(1) * widths * lengths > TOLERANCE * size[rows]
        noisy = np.bincount(rows, split) * PARTS > MOST_PIECES * len(axis)
        split &= ~noisy[rows] & (splits < MOST_SPLITS)
        pieces = np.einsum("pq,pqk->pk", weighted[~split], axis.powers(fractions[~split, :6]))
        np.add.at(moments, (rows[~split], cells[~split]), pieces)
        rows, cells = rows[split].repeat(PARTS), cells[split].repeat(PARTS)
        lengths = lengths[split].repeat(PARTS) / PARTS
        starts = starts[split].repeat(PARTS) + lengths * (np.arange(len(rows)) % PARTS)
    return axis.from_moments(moments)


def _bounded(values: Array) -> Array:
    """Drop the samples that land on a singular point, which has no area."""
    infinite = np.isinf(values)
    if not infinite.any():
        return values
    if values.shape[1] > len(SAMPLES) and infinite.sum(1).max() > len(SAMPLES):
        raise InputError(
            "The operator's function is infinite over a stretch of the domain. "
            "Rescale x and t so that it does not overflow, or narrow the domain."
        )
    return np.where(infinite, 0, values)
