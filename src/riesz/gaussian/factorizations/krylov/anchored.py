"""A positive definite stand-in for a kernel with a null space, such as a spline."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.gaussian.free_columns import FreeColumns
from riesz.gaussian.sites import Sites, Term
from riesz.gaussian.tolerances import JITTER
from riesz.kernels.base import Kernel

# Anchors for each function in the null space: enough to determine them all well.
ANCHORS_PER_FUNCTION = 8


@dataclass(frozen=True, eq=False)
class Anchored(Kernel):
    """The covariance of f less its least-squares fit by the null space N on some anchor rows.

    That is k(x, y) − N(x) A(y)ᵀ − A(x) N(y)ᵀ. A point is its `dim` coordinates, then N, then A.
    """

    kernel: Kernel
    dim: int

    def prepare(self, X: Array) -> Array:
        return self.kernel.prepare(self._parts(X)[0])

    def matrix(self, X: Array, Y: Array) -> Array:
        (x, null_x, rest_x), (y, null_y, rest_y) = self._parts(X), self._parts(Y)
        return self.kernel.matrix(x, y) - null_x @ rest_y.T - rest_x @ null_y.T

    def diagonal(self, X: Any) -> Array:
        x, null, rest = self._parts(X)
        return self.kernel.diagonal(x) - 2 * (null * rest).sum(axis=1)

    def _parts(self, X: Array) -> list[Array]:
        return np.split(X, [self.dim, (self.dim + X.shape[1]) // 2], axis=1)


def anchored(sites: Sites) -> Sites:
    """Return definite sites with the same Gram matrix, once the free columns are projected out."""
    return replace(sites, terms=tuple(map(_anchored, sites.terms)))


def _anchored(term: Term) -> Term:
    kernel, points = term.kernel, term.points
    if (null := kernel.null_space(points)) is None:
        return term
    anchors = slice(ANCHORS_PER_FUNCTION * null.shape[1])
    free = FreeColumns.of(null[anchors])
    null = null @ free.whitener
    means = kernel.product(points, points[anchors], free.span)
    rest = means - null @ (free.span.T @ means[anchors]) / 2
    kernel, points = Anchored(kernel, points.shape[1]), np.hstack([points, null, rest])
    # Where the null space can fit every distinct point, only rounding is left, of either sign.
    remains = bool(kernel.diagonal(points).max() > JITTER * np.abs(means).max())
    return Term(term.scale * remains, kernel, points)
