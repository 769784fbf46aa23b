"""Tikhonov's filter by Cholesky's factorization, which is 25 times cheaper than a spectrum."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.gaussian.cross_validation import LEFT_OUT_ROWS, LeftOut
from riesz.gaussian.factorizations import line_search
from riesz.gaussian.factorizations.base import MOST_SPECTRAL, most_dense
from riesz.gaussian.factorizations.dual_posterior import DualPosterior
from riesz.gaussian.factorizations.sampled import Sampled
from riesz.gaussian.gram import Gram
from riesz.gaussian.model import LinearModel
from riesz.gaussian.request import Request
from riesz.gaussian.tolerances import ROUNDING
from riesz.runtime.threads import serial_blas

# Where iterating is slow, a factor is the quickest way up to this many rows.
MOST_IF_ITERATING_IS_SLOW = 15_000


class Cholesky(Sampled):
    name = "dense"
    corrections = 3
    _kept: Array | None = None  # W G Wᵀ, if the last `solve` had to try several λ

    @classmethod
    def applies(cls, model: LinearModel[Any], request: Request) -> bool:
        if not (isinstance(model.gram, Gram) and request.is_tikhonov) or model.reduction:
            return False
        if request.searching:
            return request.is_given
        if request.is_given or request.trusts_hint:
            return len(model) > MOST_SPECTRAL
        # A search for λ is left to the spectrum for longer, and the other rules while it is quick.
        spectral = 2 * MOST_SPECTRAL if _solves_again(request) else most_dense(model)
        return request.pooled and len(model) > spectral

    @classmethod
    def is_quick(cls, model: LinearModel[Any], request: Request) -> bool:
        return len(model) <= most_dense(model, MOST_IF_ITERATING_IS_SLOW)

    @classmethod
    def memory(cls, model: LinearModel[Any], request: Request) -> float:
        """The factor. A search keeps the matrix too, and cross-validation inverts the factor."""
        matrices = 4 if request.regularization in line_search.RULES else 1 + request.seeks_evidence
        return 8 * len(model) * (matrices * len(model) + 2 * LEFT_OUT_ROWS)

    def at(self, request: Request) -> "CholeskyPosterior":
        assert isinstance(request.regularization, float)
        matrix = None if self._kept is None else self._kept.copy()
        level, floor = request.regularization, not request.searching
        return CholeskyPosterior(self.model, level, floor=floor, matrix=matrix)

    def solve(self, request: Request | None = None) -> DualPosterior:
        request = request or self.request
        self._kept = self.model.whitened_gram() if _solves_again(request) else None
        if (rule := request.regularization) not in line_search.RULES:
            return super().solve(request)
        first, of_blocks = self.first_choice(request)

        def trial_at(level: float) -> line_search.Trial:
            fit = self.at(replace(first, regularization=level))
            return line_search.Trial.of(fit, fit.precisions(len(self.model)), rule)

        start = float(of_blocks.regularization[0])
        level, path = line_search.minimise(trial_at, start, rule, len(self.model))
        fit = self.at(replace(first, regularization=level))
        fit.evidence, fit.path = of_blocks.evidence, path
        return fit


class CholeskyPosterior(DualPosterior):
    """Generalised least squares for β, with S = LLᵀ. It raises `LinAlgError` if S is indefinite.

    For Q an orthonormal basis of WN and M = QᵀS⁻¹Q, the precision is S⁻¹ − S⁻¹QM⁻¹QᵀS⁻¹ and the
    determinant det S · det M (Harville, 1974).

    Parameters
    ----------
    floor : bool
        Whether to raise λ to where rounding cannot make S indefinite.
    matrix : array, optional
        W G Wᵀ, if it is at hand. It is overwritten.
    """

    @serial_blas()
    def __init__(
        self,
        model: LinearModel[Gram],
        level: float,
        *,
        floor: bool = False,
        matrix: Array | None = None,
    ) -> None:
        matrix, free = model.whitened_gram() if matrix is None else matrix, model.free_columns
        self._deflated = None if model.gram.definite else free.span.T @ matrix
        if self._deflated is not None:
            # The columns get the mean eigenvalue of the rest. With none, S⁻¹Wy would hold a term
            # in 1/λ, whose rounding swamps a fit that interpolates.
            rest = float(matrix.trace() - (self._deflated * free.span.T).sum())
            free.deflate(matrix, abs(rest) / len(model))
        least = ROUNDING * max(float(matrix.trace()), 1e-290) / model.count if floor else 0
        super().__init__(model, max(level, least))
        diagonal = model.xp.arange(len(model))
        matrix[diagonal, diagonal] += self.ridge
        self.factor = linalg.cholesky(matrix, overwrite=True)
        # Solving keeps the digits that a product with the inverse loses where noise is slight.
        solved = linalg.cho_solve(self.factor, np.hstack([free.span, model.targets]))
        self._of_span, of_targets = solved[:, : free.rank], solved[:, free.rank :]
        self._capacitance = free.span.T @ self._of_span
        self._shares = self._of_span.T  # M⁻¹QᵀS⁻¹
        if free.rank:
            self._shares = np.linalg.solve(self._capacitance, self._shares)
        self.dual = self._constrained(of_targets)
        self.free_coefficients = self._free(self._shares @ model.targets, self.dual)

    def solve(self, b: Array) -> Array:
        return self._constrained(linalg.cho_solve(self.factor, b))

    @property
    def log_determinant(self) -> float:
        total = 2 * np.log(self.factor.diagonal()).sum()
        total += np.linalg.slogdet(self._capacitance)[1] if len(self._capacitance) else 0
        return float(total) - self.model.freedom * np.log(self.ridge)

    @cached_property
    def effective_dimension(self) -> Array:
        """From the leverages of the rows that `left_out` gives."""
        model = self.model
        fitted = len(model) * (1 - self.ridge * float(self._last_precisions.mean()))
        return np.full(model.y.shape[1], max(fitted - model.free_columns.rank, 0.0))

    def left_out(self) -> LeftOut:
        """A row's residual is its a over its entry on the diagonal of the precision."""
        size, precisions = len(self.model), self._last_precisions
        rows = self.model.xp.arange(size - len(precisions), size)
        return LeftOut(rows, self.dual[rows] / precisions[:, None])

    @serial_blas()
    def influence(self) -> tuple[Array, Array]:
        precision = linalg.cho_inverse(self.factor)
        precision -= np.dot(self._of_span, self._shares)  # For one column, `@` is slower.
        back = self.model.noise.whiten_transposed
        return back(back(precision).T).T, back(self._free(self._shares, precision).T).T

    def resampled_coefficients(self, rng: np.random.Generator) -> Array:
        """Return α for targets that chance could as well have given.

        This is the wild bootstrap: the signs of L⁻¹Wy are flipped at random. Unlike normal draws,
        that keeps heavy tails and uneven noise.
        """
        innovations = self.factor.T @ self.dual
        innovations *= self.model.xp.asarray(rng.choice([-1.0, 1.0], innovations.shape))
        return self.model.noise.whiten_transposed(self.solve(self.factor @ innovations))

    def precisions(self, count: int) -> Array:
        """Return the last `count` entries on the diagonal of the whitened model's precision.

        The inverse's last block depends on the factor's last block alone. It costs its cube.
        """
        last = slice(-count, None)
        inverse = linalg.triangular_inverse(self.factor[last, last])
        inverse *= inverse
        return inverse.sum(axis=0) - (self._of_span[last] * self._shares.T[last]).sum(axis=1)

    @cached_property
    def _last_precisions(self) -> Array:
        return self.precisions(LEFT_OUT_ROWS // 2)

    def _constrained(self, solved: Array) -> Array:
        """Turn S⁻¹b into the solution that is orthogonal to the free columns."""
        return solved - self._shares.T @ (self.model.free_columns.span.T @ solved)

    def _free(self, along_span: Array, dual: Array) -> Array:
        if self._deflated is not None:
            along_span = along_span - self._deflated @ dual
        return self.model.free_columns.whitener @ along_span


def _solves_again(request: Request) -> bool:
    """Whether λ is improved by further solves on all the rows."""
    return request.seeks_evidence or request.regularization in line_search.RULES
