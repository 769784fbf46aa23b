"""A Cholesky factor in float32 as a preconditioner.

It costs half of one in float64, and each iteration then gains several digits. That beats the
low-rank preconditioner where every digit is wanted and the kernel has much detail.
"""

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.solvers.fitting.problem import Problem

# The ridge must be this share of the kernel's diagonal, to outweigh the factor's rounding.
LEAST_RIDGE = 2e-5


def is_safe(problem: Problem, ridge: float) -> bool:
    """Whether a factor in float32 can stand for this system, and fits in memory."""
    sample = problem.sample
    if not (sample.radial and sample.definite) or sample.width:
        return False
    largest = float(sample.diagonal().max() * problem.weights.max())
    return ridge >= LEAST_RIDGE * largest and 5 * len(problem) ** 2 <= problem.budget


class SingleFactor:
    """Call it on weighted residuals, (n, c). The result is orthogonal to the free columns."""

    def __init__(self, problem: Problem, ridge: float) -> None:
        sites, diagonal = problem.sites.in_single_precision(), problem.xp.arange(len(problem))
        # Weights go on the ridge, which spares two passes over the matrix.
        matrix = sites.matrix(sites)
        matrix[diagonal, diagonal] += (ridge / problem.weights).astype(np.float32)
        self.factor, self.root = linalg.cholesky(matrix, overwrite=True), problem.root
        self.free = problem.free
        self.of_free = self._solve(self.free.span)

    def __call__(self, residuals: Array) -> Array:
        solved, span = self._solve(residuals), self.free.span
        if self.free.rank:
            solved -= self.of_free @ np.linalg.solve(span.T @ self.of_free, span.T @ solved)
        return self.free.remove(solved)

    def _solve(self, b: Array) -> Array:
        if not b.shape[1]:
            return b
        scale = np.abs(b).max(axis=0) + 1e-290
        single = (b / scale / self.root).astype(np.float32)
        return linalg.cho_solve(self.factor, single) * scale / self.root
