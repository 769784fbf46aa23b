"""An operator's matrix on one grid, reduced to as few rows as carry its information."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.gaussian.gram import Features
from riesz.gaussian.model import LinearModel
from riesz.gaussian.reduction import reduced, row_blocks, truncated
from riesz.inversion.design import Design
from riesz.inversion.problem import unit_of
from riesz.inversion.thresholds import QUADRATURE_ERROR
from riesz.operators.base import BLOCK_ENTRIES
from riesz.runtime.threads import parallel_map, slices

# A matrix of at most this many entries is kept for the residuals. A taller one is made again.
KEPT_ENTRIES = 2**22
# Dropping combinations of rows that hold only quadrature error pays on grids up to this size.
MOST_NODES_TO_RANK = 300


@dataclass(frozen=True, eq=False)
class LineDesign(Design):
    """The matrix is made in blocks of rows, and reduced as they come."""

    kept: dict[tuple[int, int], Array] = field(default_factory=dict)

    def matrix(self, rows: slice) -> Array:
        """Return some rows of the operator's matrix, before any mixing."""
        if (key := (rows.start, rows.stop)) in self.kept:
            return self.kept[key]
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
            self.kept[key] = matrix
        return matrix

    def image(self, values: Array) -> Array:
        return np.vstack([image for _, image in self.images(values)])

    def images(self, values: Array) -> Iterator[tuple[slice, Array]]:
        """Yield Af block by block, each with its rows."""
        values = (self._low_rank[1] @ values if self._low_rank else values) / self.unit
        return ((rows, self.matrix(rows) @ values) for rows in self._blocks)

    def adjoint(self, rows: Array) -> Array:
        data = np.c_[self.problem.slope] * self.problem.joined(rows).conj()
        total = np.sum([(self.matrix(rows).T @ data[rows]).real for rows in self._blocks], axis=0)
        return (self._low_rank[1].T @ total if self._low_rank else total) / self.unit

    def with_sigma(self, sigma: Array) -> Self:
        """Return the design for a known noise level, without reducing the rows again."""
        known = replace(self, problem=replace(self.problem, sigma=sigma))
        model = replace(self.model, sigma=sigma)
        vars(known).update(vars(self) | {"problem": known.problem, "model": model})
        return known

    def measure(self, values: Array) -> Array:
        return self.beside_baseline @ values

    @cached_property
    def unit(self) -> float:
        return unit_of(self._reduced.gram.array)

    @cached_property
    def model(self) -> LinearModel[Features]:
        """The reduced model of the values at the nodes. A decay keeps a few dozen rows."""
        model = self._reduced.transformed(lambda A, free: (A / self.unit, free))
        small = self.grid.size <= MOST_NODES_TO_RANK
        return truncated(model, QUADRATURE_ERROR) if small else model

    @cached_property
    def beside_baseline(self) -> Array:
        """The reduced matrix, less what the baseline can fit of it."""
        return self.model.free_columns.remove(self.model.gram.array)

    @cached_property
    def _reduced(self) -> LinearModel[Features]:
        problem = self.problem
        slope = np.broadcast_to(problem.slope, len(problem.x))[:, None]

        def real_rows(rows: slice) -> Array:
            # Correlated noise reaches back into the block before.
            measured = self._measured(rows)
            blocks = [
                b for b in self._blocks if b.start < measured.stop and measured.start < b.stop
            ]
            whole = [problem.split(slope[block] * self.matrix(block)) for block in blocks]
            start = rows.start - problem.parts * blocks[0].start
            return np.vstack(whole)[start : start + rows.stop - rows.start]

        model = reduced(problem.model(Features(real_rows, self._width)))
        if self._low_rank:
            mixing = self._low_rank[1]
            model = model.transformed(lambda A, free: (A @ mixing, free))
        problem.require_response(model.gram.array)
        return model

    @cached_property
    def _low_rank(self) -> tuple[Callable[[Array], Array], Array] | None:
        tall = len(row_blocks(len(self.problem.x), self.grid.size)) > 1
        return self.problem.operator.low_rank(self.problem.x, self.grid) if tall else None

    @cached_property
    def _blocks(self) -> list[slice]:
        size = self.problem.parts * len(self.problem.x)
        return [self._measured(rows) for rows in row_blocks(size, self._width)]

    @property
    def _width(self) -> int:
        return len(self._low_rank[1]) if self._low_rank else self.grid.size

    def _measured(self, real_rows: slice) -> slice:
        return slice(
            real_rows.start // self.problem.parts, -(-real_rows.stop // self.problem.parts)
        )
