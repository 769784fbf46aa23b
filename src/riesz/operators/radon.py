"""Integrals along straight lines through a disc."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from riesz.checks import Array, as_positive
from riesz.operators.base import BLOCK_ENTRIES, Interval, Operator
from riesz.operators.grid import SLACK, Grid, gauss_rule
from riesz.runtime.threads import parallel_map


@dataclass(frozen=True)
class Radon(Operator):
    """The integral of f along the line t₁·cos(angle) + t₂·sin(angle) = offset.

    Each row of x is (angle in radians, offset). f is zero outside the disc of this radius.

    Examples
    --------
    >>> Radon(5.0)(lambda t: 1.0, [[0.3, 3.0]]).round(9)
    array([8.])
    """

    radius: float
    plane_nodes = 128

    def __post_init__(self) -> None:
        as_positive(self.radius, "radius")

    @property
    def domain(self) -> Any:
        return self.reach, self.reach

    @property
    def reach(self) -> Interval:
        return -float(self.radius), float(self.radius)

    def support(self, t: Array) -> Array:
        return np.hypot(*t.T) <= self.radius * (1 + SLACK)

    def as_x(self, x: Any) -> Array:
        x = super().as_x(x)
        return np.column_stack([x[:, 0], self.within_reach(x[:, 1], "The offset x[:, 1]")])

    def matrix(self, x: Array, grid: Grid) -> Any:
        step = max(1, BLOCK_ENTRIES // sum(grid.shape))
        blocks = np.split(x, range(step, len(x), step))
        matrix = sparse.vstack(parallel_map(partial(self._rays, grid=grid), blocks), format="csr")
        # Products are bound by memory, and the old class picks the narrowest type of index.
        return sparse.csr_matrix((matrix.data, matrix.indices, matrix.indptr), matrix.shape)

    def _rays(self, x: Array, grid: Grid) -> Any:
        """Cut each chord at the grid lines. On each piece f is a parabola, so Gauss is exact."""
        angle, offset = x.T
        middle = offset * np.array([np.cos(angle), np.sin(angle)])
        heading = np.array([-np.sin(angle), np.cos(angle)])
        half = self.radius * np.sqrt(1 - (offset[:, None] / self.radius) ** 2)
        with np.errstate(divide="ignore", invalid="ignore"):
            crossings = [
                (axis.knots - start[:, None]) / speed[:, None]
                for axis, start, speed in zip(grid.axes, middle, heading, strict=True)
            ]
        cuts = np.sort(np.clip(np.nan_to_num(np.hstack([-half, half, *crossings])), -half, half))
        lengths = np.diff(cuts)
        rays, pieces = np.nonzero(lengths)
        nodes, weights = gauss_rule(2)
        along = (cuts[rays, pieces, None] + lengths[rays, pieces, None] * nodes).ravel()
        weights = (lengths[rays, pieces, None] * weights).ravel()
        rays = rays.repeat(len(nodes))
        sums = sparse.csr_array((weights, (rays, np.arange(len(rays)))), (len(x), len(rays)))
        return sums @ grid.basis((middle[:, rays] + along * heading[:, rays]).T)
