"""One test that every kernel passes, shipped so that users can check their own."""

from typing import Any

import numpy as np

from riesz.checks import Array, as_rng
from riesz.engines.selection import compiled
from riesz.errors import InputError
from riesz.kernels import differences
from riesz.kernels.base import Kernel, as_kernel

# Tolerances relative to the largest entry: for rounding, and for first and second differences.
_ROUNDING, _FIRST_DIFFERENCE, _SECOND_DIFFERENCE = 1e-9, 1e-5, 1e-3
# The eigenvalues of this many take some seconds, and more would show nothing new.
MOST_INPUTS = 2**12


def check_kernel(kernel: Kernel, X: Any = None, *, derivatives: bool = True, rng: Any = 0) -> None:
    """Raise `InputError`, naming the broken property, unless the kernel is sound.

    The matrix must be symmetric and positive semi-definite off the null space. Its blocks, its
    diagonal and its products must agree with it, compiled or not, and its derivatives must agree
    with finite differences.

    Parameters
    ----------
    X : 4 to 4,096 distinct inputs that the kernel accepts. By default, points in the unit square.
    derivatives : false for a kernel that jumps, or whose inputs are not vectors.

    Examples
    --------
    >>> from riesz.kernels import FromFunction
    >>> check_kernel(FromFunction(lambda x, y: abs(x - y).sum()))
    Traceback (most recent call last):
    riesz.errors.InputError: FromFunction is not positive semi-definite: ...
    """
    rng, name = as_rng(rng), type(as_kernel(kernel)).__name__
    X = kernel.checked(rng.random((24, 2)) if X is None else X, "X")
    if not 4 <= len(X) <= MOST_INPUTS:
        raise InputError(f"X has {len(X):,} inputs. Check a kernel on 4 to {MOST_INPUTS:,}.")
    half = len(X) // 2
    first, second = X[:half], X[half:]
    K, v = kernel(X, X.copy()), rng.standard_normal((len(X), 3))

    def agree(found: Array, expected: Array, what: str, tolerance: float = _ROUNDING) -> None:
        same_shape = np.shape(found) == expected.shape
        gap = np.abs(found - expected).max() if same_shape else np.inf
        if not gap <= tolerance * max(np.abs(expected).max(), np.abs(K).max()):
            raise InputError(f"{name} is inconsistent: its {what} is off by {gap:.2g}.")

    agree(K.T, K, "matrix's symmetry")
    lowest = _lowest_eigenvalue(K, kernel.null_space(X))
    if lowest < -_ROUNDING * np.abs(K).max():
        raise InputError(f"{name} is not positive semi-definite: it has eigenvalue {lowest:.2g}.")
    agree(kernel(X), K, "matrix of one set")
    agree(kernel(first, second), K[:half, half:], "matrix of two sets")
    agree(kernel.diagonal(X), K.diagonal(), "diagonal")
    agree(kernel.matvec(first, X, v), K[:half] @ v, "product with a matrix")
    with compiled():
        agree(kernel.matvec(X, X, v[:, 0]), K @ v[:, 0], "compiled product with a vector")
    if derivatives:
        expected = differences.gradient(kernel.matrix, first, second)
        agree(kernel.gradient(first, second), expected, "gradient", _FIRST_DIFFERENCE)
        expected = differences.mixed_laplacian(kernel.matrix, first, second)
        agree(
            kernel.mixed_laplacian(first, second), expected, "mixed Laplacian", _SECOND_DIFFERENCE
        )


def _lowest_eigenvalue(K: Array, null_space: Array | None) -> float:
    if null_space is not None:
        complement = np.eye(len(K)) - null_space @ np.linalg.pinv(null_space)
        K = complement @ K @ complement
    return float(np.linalg.eigvalsh(K)[0])
