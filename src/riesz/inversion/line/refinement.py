"""The kernels on one grid of a line, and how fine that grid must be."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from riesz.gaussian.mixture import Candidate, Mixture
from riesz.inversion.line.averaging import effective_dimension, posterior_mean
from riesz.inversion.line.candidates import Basis, search
from riesz.inversion.line.design import LineDesign
from riesz.inversion.refinement import grid_error, halved, in_deviations
from riesz.kernels import Kernel

FIRST_NODES, USUAL_NODES, MOST_NODES = 129, 513, 1025
# A sharp non-negative peak is never resolved, and its draws and its second search grow dear.
FINEST_FOR_PEAKS = 257
# With this many nodes for each degree of freedom, what lies between them adds little to a band.
NODES_PER_DIMENSION = 4
# A line's band leaves out the grid's error, so that may be only this share of a deviation.
TOLERATED = 1 / 15
# A large stack of curves settles its grid and its families of kernels on this many of them.
SAMPLED_CURVES = 32


@dataclass(frozen=True, eq=False)
class LineFit:
    """A search of the families, to within a margin of the greatest log evidence."""

    design: LineDesign
    families: list[list[Kernel]]
    margin: float
    starts: dict[int, int] | None = None
    sampled: bool = True

    @property
    def stride(self) -> int:
        """Only every so-manyth curve is fitted."""
        sampled = self.sampled and self.design.grid.size < USUAL_NODES
        return -(-self.design.problem.curves // SAMPLED_CURVES) if sampled else 1

    @cached_property
    def mixture(self) -> Mixture[Basis]:
        return Mixture(self._found[0])

    def again(self, design: LineDesign, sampled: bool = False) -> Self:
        """Return the search on another design, which starts where this one ended."""
        return replace(self, design=design, starts=self._found[1], sampled=sampled)

    def with_nodes(self, nodes: int) -> Self:
        problem, (axis,) = self.design.problem, self.design.grid.axes
        return self.again(
            LineDesign(problem, problem.operator.grid(nodes, axis.degree)), self.sampled
        )

    def nodes_needed(self) -> int:
        """That is one more than a power of two."""
        (axis,), model = self.design.grid.axes, self.design.model
        size, dimension = len(axis), effective_dimension(self.mixture).max()
        needed = NODES_PER_DIMENSION * dimension
        if len(model) >= size and model.size > 2 * size:
            # The data may hold detail that this grid cannot show, and which then passes for noise.
            needed = max(needed, USUAL_NODES)
        finest = FINEST_FOR_PEAKS if axis.degree == 1 else USUAL_NODES
        if needed <= size < finest and self._grid_error() > TOLERATED:
            needed = size + 1
        most = MOST_NODES if model.size > MOST_NODES and dimension > size / 3 else USUAL_NODES
        return min(2 ** int(np.ceil(np.log2(max(needed - 1, 4)))) + 1, most)

    @property
    def remarks(self) -> tuple[str, ...]:
        """Say so if refining stopped at its limit while the data asked for more."""
        size, dimension = self.design.grid.size, effective_dimension(self.mixture).max()
        if size != MOST_NODES or dimension < size / 2:
            return ()
        return (
            f"The data fix {dimension:.0f} numbers, and may hold more detail than {size:,} nodes "
            "show. Raise nodes=, or invert the domain in parts.",
        )

    @cached_property
    def _found(self) -> tuple[list[Candidate[Basis]], dict[int, int]]:
        model = self.design.model.outputs(slice(None, None, self.stride))
        return search(self.design.grid.axes[0], model, self.families, self.starts, self.margin)

    def _grid_error(self) -> float:
        design, grid = self.design, self.design.grid
        half = halved(design.problem.operator, grid.size, grid.axes[0].degree)
        if half.size == grid.size:
            return 0.0
        candidate, fit, _ = max(self.mixture.central, key=lambda part: part.weight.sum())
        variance = fit.variance(*candidate.prior.functionals(np.eye(grid.size)))
        return in_deviations(design, grid_error(grid, posterior_mean(self.mixture), half), variance)
