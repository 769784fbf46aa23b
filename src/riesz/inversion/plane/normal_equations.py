"""Tikhonov fits to many rows, by conjugate gradients on the modes of the prior."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.gaussian.conjugate_gradients import ConjugateGradients, Map
from riesz.inversion.plane.covariance import Covariance
from riesz.inversion.plane.measurements import BATCH, Measurements
from riesz.runtime.threads import parallel_map, slices

MOST_ITERATIONS = 1000
# A fit ends within this share of the distance of a posterior draw.
ACCURACY = 0.1
# The preconditioner is exact on this many of the broadest modes, or on as many as hold so many
# numbers.
BROADEST, BROADEST_ENTRIES = 384, 2**23
# A penalty below this share of a mode's own strength is lost in rounding.
RESOLVED = 1e-13


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """The matrix N = (AU)ᵀAU of reduced rows A in the modes U, which any prior on them can share.

    Blurs and rays act on waves almost one by one, so N's diagonal is a good preconditioner.
    """

    rows: Measurements
    covariance: Covariance
    diagonal: Array  # (modes, 1): the mean of ((AU)ᵀz)² over standard normal z
    broadest: Array
    block: Array  # N on the broadest modes

    @classmethod
    def of(cls, rows: Measurements, covariance: Covariance) -> Self:
        probes = np.random.default_rng(0).standard_normal((len(rows.model), 2 * BATCH))
        seen = rows.batched(lambda data: covariance.modes(rows.adjoint(data)), probes)
        count = min(BROADEST, BROADEST_ENTRIES // rows.grid.size)
        broadest = np.argsort(covariance.precisions[:, 0], kind="stable")[:count]

        def columns(part: slice) -> Array:
            images = covariance.basis(broadest[part])
            return covariance.modes(rows.adjoint(rows.forward(images)))[broadest]

        block = np.hstack(parallel_map(columns, slices(len(broadest), BATCH)))
        return cls(rows, covariance, np.mean(seen**2, axis=1, keepdims=True), broadest, block)

    def shares(self, penalties: Array) -> Array:
        """Return the share of each mode that the data would determine if it were the only one."""
        return self.diagonal / (self.diagonal + penalties + 1e-290)

    def fit(
        self, targets: Array, means: Array, penalties: Array, sigma: float, start: Array
    ) -> tuple[Array, bool]:
        """Minimise ‖AUm − targets‖² + Σ penalties·(m − means)², and say whether that settled."""
        determined = min(self.shares(penalties).sum(), len(targets)) + 1
        residual = self.descent(targets, start) + penalties * (means - start)
        run = ConjugateGradients(self.preconditioner(penalties), start, residual)
        for _ in range(MOST_ITERATIONS):
            if run.energy.max() <= determined * (ACCURACY * sigma) ** 2:
                return run.solution, True
            run.step(self.product(penalties))
        return run.solution, False

    def descent(self, targets: Array, modes: Array) -> Array:
        """Return (AU)ᵀ(targets − AU·modes)."""
        return self.rows.batched(self._adjoint, targets - self.rows.batched(self._forward, modes))

    def product(self, penalties: Array) -> Map:
        """Return the product with N + diag(penalties)."""

        def normal(modes: Array) -> Array:
            return self._adjoint(self._forward(modes))

        return lambda modes: self.rows.batched(normal, modes) + penalties * modes

    def preconditioner(self, penalties: Array) -> Map:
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

    def _forward(self, modes: Array) -> Array:
        return self.rows.forward(self.covariance.images(modes))

    def _adjoint(self, data: Array) -> Array:
        return self.covariance.modes(self.rows.adjoint(data))
