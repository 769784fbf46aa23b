"""f(t) ≈ a plane through the nearest points, which keeps the error at a jump close to the jump.

This is moving least squares (Lancaster and Šalkauskas, 1981). A plane misses curvature with the
same sign everywhere, so the mean of the leave-one-out residuals is added. The integral is taken on
a net far larger than the design.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from riesz.checks import Array
from riesz.kernels.polynomials import Polynomials
from riesz.measures.scores import normal_cdf
from riesz.points.sobol import sobol
from riesz.runtime.threads import parallel_map, slices
from riesz.surrogates.base import Bias, Family, Surrogate
from riesz.surrogates.design import Design

FINER = 64  # the points of the net for each of the design
TABLE, TABLE_REACH = 2**11, 6.0  # quantiles, evenly spaced in the normal score
BLOCK = 2**13  # points whose planes are fitted at once
TILT = 1e-2  # the ridge on a plane's slopes, which keeps it from swinging where points line up


@dataclass(frozen=True)
class Planes:
    """The points in a tree, their values, and the constant that corrects the planes' mean."""

    tree: Any
    rows: Array
    correction: Array

    def __call__(self, design: Design) -> Array:
        nearest, shares = _shares(self.tree, design.coordinates.T)
        return (self.rows[:, nearest] * shares).sum(-1) + self.correction[:, None]

    def smoothness(self) -> float:
        return np.nan


def fit(design: Design, rows: Array, previous: Planes | None) -> Surrogate | None:
    """None where points coincide, on discrete inputs. Without focus, a net does as well."""
    polynomials, count = design.polynomials, design.count
    if polynomials.over.discrete_axes.any() or not design.focused:
        return None
    tree, weights = KDTree(design.coordinates.T), design.weights / count
    others, shares = _shares(tree, design.coordinates.T, skip=1)
    left_out = rows - (rows[:, others] * shares).sum(-1)
    of_correction = weights - np.bincount(others.ravel(), (weights * shares.T).T.ravel(), count)

    nearest, shares = _shares(tree, _net(polynomials, FINER << (count - 1).bit_length()))
    halves = [
        np.bincount(index.ravel(), share.ravel(), count) / len(index)
        for index, share in zip(np.split(nearest, 2), np.split(shares, 2), strict=True)
    ]
    influence = np.mean(halves, axis=0) + of_correction
    # The correction is a plain mean, in which nothing cancels, so it errs by two standard errors.
    of_net = rows @ (halves[0] - halves[1]) / 2
    bias = Bias(truncation=np.hypot(of_net, 2 * np.linalg.norm(weights * left_out, axis=1)))
    planes = Planes(tree, rows, left_out @ weights)
    return Surrogate(planes, rows @ influence, influence, left_out, bias)


def _net(polynomials: Polynomials, count: int) -> Array:
    """Coordinates as rows. They come from a table, since a law's quantiles may be slow."""
    table = np.tile(
        normal_cdf(np.linspace(-TABLE_REACH, TABLE_REACH, TABLE)), (polynomials.dim, 1)
    ).T
    known = polynomials.coordinates(polynomials.over.from_unit(table), table)
    U = sobol(polynomials.dim, np.random.default_rng(0)).coordinates(0, count)
    return np.column_stack([np.interp(u, table[:, 0], t) for u, t in zip(U, known, strict=True)])


def _shares(tree: Any, points: Array, skip: int = 0) -> tuple[Array, Array]:
    """For each point, its neighbours after the first `skip`, and their weights in its value."""
    dim = points.shape[1]

    def of_block(part: slice) -> tuple[Array, Array]:
        # Twice as many as a plane has parameters.
        distances, nearest = tree.query(points[part], np.arange(2 * dim + 2) + 1 + skip)
        offsets = (tree.data[nearest] - points[part, None]) / distances[:, -1:, None]
        centre = offsets.mean(1, keepdims=True)
        offsets -= centre
        scatter = offsets.mT @ offsets / nearest.shape[1] + TILT * np.eye(dim)
        tilts = offsets @ np.linalg.solve(scatter, centre.mT)
        return nearest, (1 - tilts[..., 0]) / nearest.shape[1]

    nearest, shares = zip(*parallel_map(of_block, slices(len(points), BLOCK)), strict=True)
    return np.concatenate(nearest), np.concatenate(shares)


FAMILY = Family("local", fit, most_points=4096, most_dim=3, many_rows=True, expands=False)
