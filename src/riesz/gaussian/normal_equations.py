"""Tikhonov fits to many rows, by conjugate gradients on coordinates that the prior decouples.

These are called modes. The fits solve (BᵀB + P) m = Bᵀy + P·means, where B maps the modes to the
whitened rows and P is diagonal. That suits many right-hand sides at one λ, as draws are.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.gaussian.conjugate_gradients import ConjugateGradients, Map
from riesz.runtime.threads import parallel_map, slices

MOST_ITERATIONS = 1000
# Columns are multiplied this many at a time, or as many as hold this many numbers.
BATCH, BATCH_ENTRIES = 16, 2**19
# The preconditioner is exact on this many of the broadest modes, or on as many as hold so many
# numbers.
BROADEST, BROADEST_ENTRIES = 384, 2**23
# A penalty below this share of a mode's own strength is lost in rounding.
RESOLVED = 1e-13
# Where each solve starts from the last and the problem changes slowly, so few iterations keep up.
FOLLOWING_ITERATIONS = 2


def in_batches(product: Map, columns: Array, height: int) -> Array:
    """Return a product with any number of columns, shared between threads.

    `height` is the length of the longest column that the product makes on its way.
    """
    parts = slices(columns.shape[1], min(BATCH, BATCH_ENTRIES // height))
    return np.hstack(parallel_map(lambda part: product(columns[:, part]), parts))


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """The matrix N = BᵀB, which any prior on the same modes can share.

    Blurs and rays act on waves almost one by one, so N's diagonal is a good preconditioner.
    """

    forward: Map  # multiplies by B
    adjoint: Map
    height: int
    diagonal: Array  # (modes, 1): the mean of (Bᵀz)² over standard normal z
    broadest: Array
    block: Array  # N on the broadest modes

    @classmethod
    def of(cls, forward: Map, adjoint: Map, columns: Map, rows: int, precisions: Array) -> Self:
        """`columns` gives those of B by their numbers, and `precisions` those of a usual prior."""
        height = max(len(precisions), rows)
        probes = np.random.default_rng(0).standard_normal((rows, 2 * BATCH))
        diagonal = np.mean(in_batches(adjoint, probes, height) ** 2, axis=1, keepdims=True)
        count = min(BROADEST, BROADEST_ENTRIES // len(precisions))
        broadest = np.argsort(precisions[:, 0], kind="stable")[:count]
        parts = slices(len(broadest), BATCH)
        block = parallel_map(lambda part: adjoint(columns(broadest[part]))[broadest], parts)
        return cls(forward, adjoint, height, diagonal, broadest, np.hstack(block))

    def shares(self, penalties: Array) -> Array:
        """Return the share of each mode that the data would determine if it were the only one."""
        return self.diagonal / (self.diagonal + penalties + 1e-290)

    def fit(
        self, targets: Array, means: Array, penalties: Array, tolerance: float, start: Array
    ) -> tuple[Array, bool]:
        """Minimise ‖Bm − targets‖² + Σ penalties·(m − means)², and say whether that settled.

        A posterior draw exceeds the minimum by about σ² for each mode that the data determine. The
        fit ends at an excess of `tolerance` squared for each, so that is in the units of σ.
        """
        determined = min(self.shares(penalties).sum(), len(targets)) + 1
        residual = self._descent(targets, start) + penalties * (means - start)
        run = ConjugateGradients(self._preconditioner(penalties), start, residual)
        for _ in range(MOST_ITERATIONS):
            if run.energy.max() <= determined * tolerance**2:
                return run.solution, True
            run.step(self._product(penalties))
        return run.solution, False

    def follower(self, targets: Array, penalties: Array, modes: Array) -> Map:
        """Return a map from the means to a rough fit, which starts from its own last answer."""
        precondition = self._preconditioner(penalties)
        descent = self._descent(targets, modes) - penalties * modes

        def follow(means: Array) -> Array:
            nonlocal modes, descent
            run = ConjugateGradients(precondition, modes, descent + penalties * means)
            for _ in range(FOLLOWING_ITERATIONS):
                run.step(self._product(penalties))
            modes, descent = run.solution, run.residual - penalties * means
            return modes

        return follow

    def _descent(self, targets: Array, modes: Array) -> Array:
        """Return Bᵀ(targets − B·modes)."""
        residuals = targets - in_batches(self.forward, modes, self.height)
        return in_batches(self.adjoint, residuals, self.height)

    def _product(self, penalties: Array) -> Map:
        """Return the product with N + diag(penalties)."""

        def normal(modes: Array) -> Array:
            return self.adjoint(self.forward(modes))

        return lambda modes: in_batches(normal, modes, self.height) + penalties * modes

    def _preconditioner(self, penalties: Array) -> Map:
        """Return a rough inverse of that: Jacobi's, with one block for the broadest modes."""
        inverse = 1 / (self.diagonal + penalties)
        block = self.block + np.diag(penalties[self.broadest, 0])
        scales = np.sqrt(block.diagonal())[:, None]
        values, vectors = linalg.eigh(block / scales / scales.T)
        root = vectors / scales / np.sqrt(np.maximum(values, RESOLVED))

        def precondition(residual: Array) -> Array:
            step = inverse * residual
            step[self.broadest] = root @ (root.T @ residual[self.broadest])
            return step

        return precondition
