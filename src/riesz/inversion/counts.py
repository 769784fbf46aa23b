"""Keeping a fit to sparse counts from losing them.

Counts are fitted as Gaussian data whose variances are the last fit. Under that law it costs only N
in χ² to leave N counts unexplained, although Poisson's law forbids it. A stationary prior pays more
than that for the empty rows, so its evidence would prefer f = 0. The greatest likelihood has the
total of the data, so a fit may fall short of that by no more than its standard deviation.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from riesz.checks import Array
from riesz.inversion.design import Design

# A prior that loses counts is chosen again with the noise level divided by each of these in turn.
BOLDER = (2**0.5, 2.0, 2**1.5)


@dataclass(frozen=True, eq=False)
class Total:
    """f and its best baseline fall short of each curve's total by `measured − weights @ f`."""

    measured: Array
    weights: Array
    deviation: Array  # infinite unless the data are counts

    @classmethod
    def of(cls, design: Design) -> Self:
        problem = design.problem
        if not problem.counts or problem.sigma is None:
            none = np.zeros(problem.curves)
            return cls(none, np.zeros(design.grid.size), none + np.inf)
        ones = np.c_[np.broadcast_to(problem.slope, len(problem.x)) != 0]
        whitened = ones / np.sqrt(problem.noise.weights)[:, None]
        rows = problem.noise.whiten_transposed(problem.model(None).free_columns.remove(whitened))
        deviation = problem.sigma * np.linalg.norm(whitened)
        return cls(rows[:, 0] @ problem.y, design.adjoint(rows)[:, 0], deviation)

    def lost(self, values: Array, curves: int | slice = slice(None)) -> Array:
        """Return by how many deviations each of these curves falls short."""
        return (self.measured[curves] - self.weights @ values) / self.deviation[curves]
