"""The exact spectrum of a complete table, from one small decomposition for each axis.

If F₁F₁ᵀ = U diag(a) Uᵀ and F₂F₂ᵀ = V diag(b) Vᵀ, their Kronecker product has the eigenvalues a ⊗ b
and the eigenvectors U ⊗ V (Van Loan, *The ubiquitous Kronecker product*, 2000).
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.gaussian.cross_validation import HOLDOUT_PERIOD
from riesz.gaussian.factorizations.base import MOST_SPECTRAL, Factorization
from riesz.gaussian.factorizations.implicit import error_of_refit, filter_long, implicit_spectrum
from riesz.gaussian.gram import scattered
from riesz.gaussian.kronecker_gram import KroneckerGram, kronecker
from riesz.gaussian.model import Block, LinearModel
from riesz.gaussian.noise import Independent
from riesz.gaussian.path import Sweep
from riesz.gaussian.posterior import Posterior
from riesz.gaussian.reduction import BLOCK_ROWS
from riesz.gaussian.request import Request
from riesz.gaussian.spectrum import Spectrum
from riesz.runtime.threads import serial_blas, slices


class Kronecker(Factorization):
    """Free columns or unequal noise would spoil the product."""

    name = "kronecker"

    @classmethod
    def applies(cls, model: LinearModel[Any], request: Request) -> bool:
        if not (isinstance(model.gram, KroneckerGram) and model.gram.complete) or model.free.size:
            return False
        white = isinstance(model.noise, Independent) and np.ptp(model.noise.weights) == 0
        # A search leaves no rows out, so it needs none of those that a reduction stands for.
        return bool(white and (request.searching or not model.reduction))

    @classmethod
    def memory(cls, model: LinearModel[Any], request: Request) -> float:
        """A few copies of the table, and the eigenvectors of each side with their workspace."""
        return 8 * 6 * (model.y.size + model.gram.first.size + model.gram.second.size)

    @cached_property
    @serial_blas()
    def spectrum(self) -> Spectrum:
        model, gram = self.model, self.model.gram
        (a, U), (b, V) = _eigen(gram.first), _eigen(gram.second)
        vectors = KroneckerGram(U, V, gram.cells)
        combine, project = vectors.times_root, vectors.times_root_transposed
        values = model.noise.weights[0] * np.outer(a, b).ravel()
        projections, outside = project(model.targets), np.zeros(model.y.shape[1])
        if len(values) < len(model):
            outside = ((model.targets - combine(projections)) ** 2).sum(axis=0)
        spectrum, kept = implicit_spectrum(model, values, projections, combine, project, outside)
        if len(kept) <= MOST_SPECTRAL:
            return replace(spectrum, blocks=partial(_blocks, model, U, V, kept))
        held_out = partial(_held_out, model, self.request)
        return replace(spectrum, left_out=partial(_left_out, model, U, V, kept), held_out=held_out)

    def solve(self, request: Request | None = None) -> Posterior:
        if len(self.spectrum.eigenvalues) <= MOST_SPECTRAL:
            return super().solve(request)
        return filter_long(self.spectrum, request or self.request)


def _eigen(root: Array) -> tuple[Array, Array]:
    """Return the eigenvalues and vectors of F Fᵀ, no more of them than F has columns."""
    if len(root) > root.shape[1]:
        orthogonal, triangle = np.linalg.qr(root)
        values, vectors = _eigen(triangle)
        return values, orthogonal @ vectors
    values, vectors = linalg.eigh(root @ root.T)
    return values.clip(0), vectors


def _blocks(model: LinearModel[KroneckerGram], U: Array, V: Array, kept: Array) -> Iterator[Block]:
    (i, j), (k, m) = model.gram.indices, np.divmod(kept, V.shape[1])
    for rows in slices(len(model), BLOCK_ROWS):
        yield U[i[rows]][:, k] * V[j[rows]][:, m], model.free[rows], model.targets[rows]


def _left_out(
    model: LinearModel[KroneckerGram], U: Array, V: Array, kept: Array, sweep: Sweep
) -> Iterator[tuple[Array, Array]]:
    """The leverages are (U ⊗ V)² times the fitted shares, and entry by entry that is U² ⊗ V²."""
    shares = scattered(1 - sweep.unfitted[:, :, 0].T, kept, U.shape[1] * V.shape[1])
    projections = scattered(sweep.spectrum.projections, kept, len(shares))
    filtered = (shares[:, :, None] * projections[:, None]).reshape(len(shares), -1)
    fitted = kronecker(U, V, filtered)[model.gram.cells].reshape(len(model), len(sweep.levels), -1)
    leverages = kronecker(U**2, V**2, shares)[model.gram.cells]
    yield model.targets[:, None] - fitted, 1 - leverages[:, :, None]


def _held_out(
    model: LinearModel[KroneckerGram], request: Request, sweep: Sweep, rng: np.random.Generator
) -> Array:
    """Whole lines go along both axes, so that what is left is a complete table too."""
    first, second = (rng.permutation(n) < n // (2 * HOLDOUT_PERIOD) for n in model.gram.shape)
    i, j = model.gram.indices
    held = first[i] | second[j]
    return error_of_refit(model, held, lambda rest: Kronecker(rest, request).spectrum, sweep)
