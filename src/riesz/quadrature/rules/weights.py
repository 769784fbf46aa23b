"""Solving a Gram matrix for the weights of a rule, and refusing what cannot be solved."""

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.errors import InputError
from riesz.kernels.base import Kernel
from riesz.quadrature.rules.worst_case import EPSILON, EXACT, overflow
from riesz.runtime import memory
from riesz.runtime.threads import serial_blas

# A matrix that needs this share of its diagonal as a ridge is indefinite by more than rounding.
_LARGEST_RIDGE = 1e-3


def best_weights(gram: Array, means: Array, *, ridge: float = 0.0) -> Array:
    """Solve gram @ w = means, with this ridge or the least that rounding needs, whichever is more.

    The ridge is a share of each diagonal entry.
    """
    ridge, diagonal = max(ridge, len(gram) * EPSILON), gram.diagonal().copy()
    diagonal[diagonal <= 0] = diagonal.max() or 1
    while ridge < _LARGEST_RIDGE:
        shifted = gram.copy()
        shifted.flat[:: len(gram) + 1] += ridge * diagonal
        try:
            return linalg.cho_solve(linalg.cholesky(shifted, overwrite=True), means)
        except np.linalg.LinAlgError:
            ridge *= 10
    raise InputError("The kernel is not positive definite here. Try it with kernels.check_kernel.")


@serial_blas()
def best_exact_weights(gram: Array, means: Array, columns: Array, integrals: Array) -> Array:
    """Return the best weights among those that give each of the columns its integral."""
    sizes = np.abs(columns).max(axis=0).clip(1e-300)
    span, singular, rotation = np.linalg.svd(columns / sizes, full_matrices=False)
    # Columns may repeat, as in a sum of splines. That is harmless if their integrals do too.
    rank = np.linalg.matrix_rank(columns / sizes)
    span, singular, rotation = span[:, :rank], singular[:rank], rotation[:rank]
    targets = integrals / sizes
    if np.abs(targets - rotation.T @ (rotation @ targets)).max() > EXACT * np.abs(targets).max():
        raise InputError(
            f"These {len(gram)} points do not determine the kernel's {columns.shape[1]} free "
            "polynomials. Add points, centre them, or use a lower order."
        )
    exact = span @ (rotation @ targets / singular)

    def off_span(A: Array) -> Array:
        return A - span @ (span.T @ A)

    # The span itself gets a typical eigenvalue, and no share of the right-hand side.
    projected = off_span(off_span(gram).T)
    projected += projected.diagonal().mean() * (span @ span.T)
    return exact + off_span(best_weights(projected, off_span(means - gram @ exact)))


def checked_gram(kernel: Kernel, X: Array) -> Array:
    """Return the Gram matrix, if it is finite and there is room to solve it."""
    require_room_to_weight(len(X))
    _require_in_range(kernel, X)
    return kernel(X)


def require_room_to_weight(n: int) -> None:
    """Refuse at once a Gram matrix that does not fit in memory beside its factor."""
    remedy = "Use fewer points, or a lattice with a Korobov kernel."
    memory.require(24 * n**2, f"Weighting {n:,} points", remedy)


def require_definite(kernel: Kernel, X: Array, method: str) -> None:
    """Refuse a kernel that leaves functions unpenalised, or overflows on these points."""
    _require_in_range(kernel, X)
    if kernel.null_space(X[:1]) is not None:
        raise InputError(
            f"{method} needs a positive definite kernel, and {kernel!r} leaves polynomials free. "
            "Use Matern, or rules.bayesian."
        )


def _require_in_range(kernel: Kernel, X: Array) -> None:
    with np.errstate(over="ignore"):
        if not np.isfinite(kernel.diagonal(X)).all():
            raise overflow(kernel)
