"""Dense linear algebra on the host or a GPU, with the same result on any number of threads."""

from functools import reduce
from typing import Any

import numpy as np
import scipy.linalg
from scipy.linalg import blas, lapack

from riesz.checks import Array, on_device
from riesz.runtime.devices import namespace
from riesz.runtime.threads import interruptibly, parallel_map, parallel_stream, serial_blas, slices

# BLAS is near its peak on panels this wide, and they are quick enough for Ctrl-C.
_PANEL = 256
# Multiplications below which handing work to a thread costs more than it saves.
_WORTH_A_THREAD = 2**24


def matmul(A: Array, B: Array) -> Array:
    """A @ B. Only NumPy's arrays are shared between threads."""
    if not (isinstance(A, np.ndarray) and isinstance(B, np.ndarray)):
        return A @ B
    columns = B.shape[1] if B.ndim == 2 else 1
    if A.ndim != 2 or B.ndim > 2 or A.size * max(columns, 8) < 2 * _WORTH_A_THREAD:
        with serial_blas():
            return A @ B
    if columns > len(A):
        out = np.empty((len(A), columns), np.result_type(A, B))
        parts = _pieces(columns, A.size)
        parallel_map(lambda part: np.matmul(A, B[:, part], out=out[:, part]), parts)
        return out
    out = np.empty((len(A), *B.shape[1:]), np.result_type(A, B))
    parts = _pieces(len(A), A.shape[1] * max(columns, 8))
    parallel_map(lambda part: np.matmul(A[part], B, out=out[part]), parts)
    return out


def gram(A: Array) -> Array:
    """A.T @ A, at half the cost of a general product."""
    if on_device(A):
        return A.T @ A
    rows, size = A.shape
    if size <= 4 * _PANEL and rows:
        parts = slices(rows, max(8 * _PANEL, _WORTH_A_THREAD // (size**2 + 1)))
        return reduce(np.add, parallel_stream(lambda part: A[part].T @ A[part], parts))
    out = np.empty((size, size), A.dtype)

    def fill(part: slice) -> None:
        out[part, : part.stop] = A[:, part].T @ A[:, : part.stop]
        out[: part.start, part] = out[part, : part.start].T

    parallel_map(fill, slices(size, _PANEL)[::-1])
    return out


@serial_blas()
def cholesky(A: Array, *, overwrite: bool = False) -> Array:
    """The lower triangular L with L @ L.T = A, from the lower triangle of A.

    Raises `numpy.linalg.LinAlgError` unless A is positive definite.
    """
    if on_device(A):
        L = namespace(A).linalg.cholesky(A)
        if not np.isfinite(L.diagonal(axis1=-2, axis2=-1)).all():
            raise np.linalg.LinAlgError("The matrix is not positive definite.")
        return L
    if len(A) <= 4 * _PANEL:
        return _factor(A, overwrite)
    L = A if overwrite else A.copy()
    for panel in slices(len(L), _PANEL):
        _factor_panel(L, panel)
    return L


@serial_blas()
def solve_triangular(L: Array, B: Array, *, transpose: bool = False) -> Array:
    """Solve L @ X = B, or L.T @ X = B, for lower triangular L."""
    if on_device(L):
        from cupyx.scipy.linalg import solve_triangular as solve_on_device

        return solve_on_device(L, B, trans=int(transpose), lower=True)

    def solve(block: Array, right: Array) -> Array:
        return scipy.linalg.solve_triangular(
            block, right, trans=int(transpose), lower=True, check_finite=False
        )

    if B.ndim == 1 or len(L) * B.size < 8 * _WORTH_A_THREAD:
        return solve(L, B)
    X = np.array(B, np.result_type(L, B), order="C")

    # LAPACK's wrapper holds the GIL, so most of the work goes through matrix products.
    def substitute(columns: slice) -> None:
        for rows in slices(len(L), _PANEL // 2)[:: -1 if transpose else 1]:
            known = slice(rows.stop, None) if transpose else slice(rows.start)
            coupling = L[known, rows].T if transpose else L[rows, known]
            X[rows, columns] = solve(L[rows, rows], X[rows, columns] - coupling @ X[known, columns])

    parallel_map(substitute, _pieces(X.shape[1], L.size // 2))
    return X


@serial_blas()
def cho_solve(L: Array, B: Array) -> Array:
    """Solve L @ L.T @ X = B."""
    if not on_device(L) and 0 < len(L) * B.size < _WORTH_A_THREAD:
        # A search solves thousands of small systems, on which SciPy's wrapper would dominate.
        return lapack.get_lapack_funcs("potrs", (L, B))(L.T, B)[0]
    return solve_triangular(L, solve_triangular(L, B), transpose=True)


@serial_blas()
def cho_inverse(L: Array) -> Array:
    """The inverse of L @ L.T."""
    inverse = triangular_inverse(L)
    return inverse.T @ inverse if len(L) <= _PANEL else gram(inverse)


@serial_blas()
def triangular_inverse(L: Array) -> Array:
    """The inverse of a lower triangular matrix."""
    if on_device(L):
        return solve_triangular(L, namespace(L).eye(len(L), dtype=L.dtype))
    return _triangular_inverse(L)


@serial_blas()
def eigh(A: Array) -> tuple[Array, Array]:
    """The rising eigenvalues of a symmetric matrix, and its eigenvectors as columns."""
    if on_device(A) or len(A) <= 4 * _PANEL:
        return namespace(A).linalg.eigh(A)
    return interruptibly(lambda: np.linalg.eigh(A))


def _pieces(count: int, cost_of_one: int) -> list[slice]:
    """Even pieces, few enough to be efficient and many enough to share."""
    size = max(_WORTH_A_THREAD // cost_of_one, min(_PANEL, -(-count // 2)))
    return slices(count, -(-count // -(-count // size)))


def _factor(A: Array, overwrite: bool) -> Array:
    (factor,) = lapack.get_lapack_funcs(("potrf",), (A,))
    upper, failed_at = factor(A.T, lower=False, overwrite_a=overwrite)
    if failed_at:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return upper.T


def _factor_panel(L: Array, panel: slice) -> None:
    """Turn one panel of columns into those of the factor, given all before it."""
    before = L[panel, : panel.start]
    L[panel, panel] = corner = _factor(L[panel, panel] - before @ before.T, overwrite=True)
    L[panel, panel.stop :] = 0
    solve: Any = blas.get_blas_funcs("trsm", (L,))

    def update(rows: slice) -> None:
        rest = L[rows, panel] - L[rows, : panel.start] @ before.T
        L[rows, panel] = solve(1.0, corner.T, rest.T, trans_a=1, overwrite_b=True).T

    parallel_map(update, slices(len(L), 2 * _PANEL, start=panel.stop))


def _triangular_inverse(L: Array) -> Array:
    """By halves, so that the work is in matrix products, which release the GIL."""
    if len(L) <= _PANEL // 4:
        return lapack.get_lapack_funcs("trtri", (L,))(L, lower=True)[0]
    top, bottom, inverse = slice(len(L) // 2), slice(len(L) // 2, None), np.zeros_like(L)
    for half in (top, bottom):
        inverse[half, half] = _triangular_inverse(L[half, half])
    times = np.matmul if len(L) <= _PANEL else matmul
    coupling = times(L[bottom, top], inverse[top, top])
    inverse[bottom, top] = -times(inverse[bottom, bottom], coupling)
    return inverse
