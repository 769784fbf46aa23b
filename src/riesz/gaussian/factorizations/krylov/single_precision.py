"""A Cholesky factor in float32 as a preconditioner.

It costs half of one in float64, and each iteration then gains several digits. That beats the
low-rank preconditioner where every digit is wanted and the kernel has much detail.
"""

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.gaussian.kernel_gram import KernelGram
from riesz.gaussian.model import LinearModel

# The ridge must be this share of the kernel's diagonal, to outweigh the factor's rounding.
LEAST_RIDGE = 2e-5


def is_safe(model: LinearModel[KernelGram], ridge: float, budget: float) -> bool:
    """Whether a factor in float32 can stand for this system, and fits in memory."""
    sample = model.gram.sample
    if not (sample.radial and sample.definite) or sample.width:
        return False
    largest = float(sample.diagonal().max() * model.noise.weights.max())
    return ridge >= LEAST_RIDGE * largest and 5 * len(model) ** 2 <= budget


class SinglePrecision:
    """Call it on weighted residuals, (n, c). The result is orthogonal to the free columns."""

    def __init__(self, model: LinearModel[KernelGram], ridge: float) -> None:
        sites, diagonal = model.gram.sites.in_single_precision(), model.xp.arange(len(model))
        # Weights go on the ridge, which spares two passes over the matrix.
        matrix = sites.matrix(sites)
        matrix[diagonal, diagonal] += (ridge / model.noise.weights).astype(np.float32)
        self.factor = linalg.cholesky(matrix, overwrite=True)
        self.root = np.sqrt(model.noise.weights)[:, None]
        self.free = model.free_columns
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
