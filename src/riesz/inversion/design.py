"""An operator's matrix on one grid, reduced to as few rows as carry its information."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from riesz.checks import Array
from riesz.engines.threads import parallel_map, slices
from riesz.errors import InputError
from riesz.gram.free import FreeColumns
from riesz.gram.rows import Block, Rows
from riesz.inversion.problem import Problem
from riesz.inversion.spread import unit_of
from riesz.operators import Grid
from riesz.operators.base import BLOCK_ENTRIES

# A matrix of at most this many entries is kept for the residuals. A taller one is made again.
KEPT_ENTRIES = 2**22
# Combinations of rows weaker than this share of the strongest hold only quadrature error.
WEAKEST = 1e-10
# Finding such combinations pays only on grids up to this size.
MOST_NODES_TO_RANK = 300


@dataclass(frozen=True, eq=False)
class Design:
    """Images and rows are those of the matrix divided by `unit`, which brings it near 1."""

    problem: Problem
    grid: Grid
    kept: dict[int, Array] = field(default_factory=dict)

    def matrix(self, rows: slice) -> Array:
        """Return some rows of the operator's matrix, before any mixing."""
        if rows.start in self.kept:
            return self.kept[rows.start]
        operator, x = self.problem.operator, self.problem.x[rows]
        if self._low_rank:
            matrix = self._low_rank[0](x)
        else:
            parts = slices(len(x), BLOCK_ENTRIES // self.grid.size)
            matrix = np.vstack(
                parallel_map(lambda part: operator.matrix(x[part], self.grid), parts)
            )
        if not np.isfinite(matrix).all():
            raise InputError(f"The matrix of {operator.name} is not finite. Try check_operator.")
        if len(self.problem.x) * matrix.shape[1] <= KEPT_ENTRIES:
            self.kept[rows.start] = matrix
        return matrix

    def image(self, values: Array) -> Array:
        """Return Af at the measured x."""
        values = (self._low_rank[1] @ values if self._low_rank else values) / self.unit
        return np.vstack([self.matrix(rows) @ values for rows in self._blocks])

    def with_noise(self, noise: Array) -> Self:
        """Return the design for a known noise level, without reducing the rows again."""
        known = replace(self, problem=replace(self.problem, noise=noise))
        vars(known).update(vars(self) | {"problem": known.problem})
        return known

    def some(self, curves: Any) -> tuple[Rows, Array | None]:
        """Return the reduced rows and the known noise of some curves, to weigh kernels on."""
        rows, noise = self.rows, self.problem.noise
        part = replace(rows, targets=rows.targets[:, curves], leftover=rows.leftover[curves])
        return part, None if noise is None else noise[curves]

    def misfit(self, unknowns: Array) -> Array:
        """Return each curve's weighted sum of squared residuals, for f and then the baseline."""
        rows = self.rows
        residuals = rows.targets - np.hstack([rows.features, rows.free]) @ unknowns
        return (residuals**2).sum(axis=0) + rows.leftover + 1e-290

    @cached_property
    def unit(self) -> float:
        return unit_of(self._reduced.features)

    @cached_property
    def rows(self) -> Rows:
        """The weighted, real least-squares problem."""
        rows = self._reduced.mapped(lambda A, free: (A / self.unit, free))
        return _essential(rows) if self.grid.size <= MOST_NODES_TO_RANK else rows

    @cached_property
    def _reduced(self) -> Rows:
        problem = self.problem
        slope = np.broadcast_to(problem.slope, len(problem.x))[:, None]

        def block(rows: slice) -> Block:
            parts = slope[rows] * self.matrix(rows), problem.free[rows], problem.y[rows]
            features, free, targets = (problem.real(part, rows) for part in parts)
            return features, free, targets

        count = len(problem.x) * (1 + np.iscomplexobj(problem.y))
        rows = Rows.from_blocks(lambda: map(block, self._blocks), count)
        if self._low_rank:
            mixing = self._low_rank[1]
            rows = rows.mapped(lambda A, free: (A @ mixing, free))
        problem.require_response(rows.features)
        return rows

    @cached_property
    def _low_rank(self) -> tuple[Callable[[Array], Array], Array] | None:
        tall = len(self._blocks) > 1
        return self.problem.operator.low_rank(self.problem.x, self.grid) if tall else None

    @property
    def _blocks(self) -> list[slice]:
        return slices(len(self.problem.x), max(2048, 2 * self.grid.size))


def _essential(rows: Rows) -> Rows:
    """Drop the combinations of rows that no function can reach. A decay keeps a few dozen."""
    columns = np.hstack([FreeColumns.of(rows.free).span, rows.features])
    left, singular, _ = np.linalg.svd(columns, full_matrices=False)
    left = left[:, singular > WEAKEST * singular[0]]
    targets = left.T @ rows.targets
    return replace(
        rows,
        features=left.T @ rows.features,
        free=left.T @ rows.free,
        targets=targets,
        leftover=rows.leftover + ((rows.targets - left @ targets) ** 2).sum(axis=0),
    )
