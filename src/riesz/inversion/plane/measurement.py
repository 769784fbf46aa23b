"""From a problem on a plane to its system, in the cheapest form that the data allow."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from riesz.checks import Array
from riesz.engines import linalg
from riesz.gaussian.free_columns import FreeColumns
from riesz.inversion.plane.prior import kronecker
from riesz.inversion.plane.system import BATCH, FEW_ROWS, Map, System
from riesz.inversion.problem import Problem
from riesz.inversion.spread import unit_of
from riesz.operators import Grid
from riesz.runtime.threads import parallel_map, slices

# The rank is probed with this many more random combinations of rows at a time.
SKETCH = 96
# Combinations of rows weaker than this share of the strongest are dropped. A plane's grid is
# far less accurate than that.
WEAKEST = 1e-7
# A sparse matrix with more entries than this is shared between two threads.
SHARED_ENTRIES = 2**19


def as_table(problem: Problem) -> tuple[Array, Array, Array] | None:
    """Return the distinct x along each axis and the row at each pair, if that is all there is.

    Each pair must be measured once, and every row be real and of one weight, with no baseline.
    """
    uneven = np.ptp(problem.weights) > 0 or np.any(problem.slope != 1)
    if uneven or problem.free.size or np.iscomplexobj(problem.y) or not problem.operator.factors():
        return None
    (slow, rows), (fast, columns) = (np.unique(u, return_inverse=True) for u in problem.x.T)
    places = rows * len(fast) + columns
    if len(slow) * len(fast) != len(places) or np.bincount(places).max() > 1:
        return None
    return slow, fast, np.argsort(places).reshape(len(slow), len(fast))


def measure(problem: Problem, grid: Grid, unit: float | None = None) -> System:
    """Return the problem's rows on this grid, in a unit that suits them unless one is given."""
    if table := as_table(problem):
        return _tabular(problem, grid, unit, table)
    system = _scattered(problem, grid, unit)
    return (
        _reduced(system) if problem.operator.factors() and len(system.targets) > SKETCH else system
    )


def _tabular(problem: Problem, grid: Grid, unit: float | None, table: tuple[Array, ...]) -> System:
    *places, rows = table
    sides = zip(problem.operator.factors() or (), places, grid.axes, strict=True)
    A, B = (factor.matrix(x, Grid((axis,))) for factor, x, axis in sides)
    problem.require_response(np.array([A.any() and B.any()]))
    unit = unit or unit_of(A) * unit_of(B)
    A, B = A / (unit / unit_of(B)), B / unit_of(B)
    (U, V), weight, order = map(_range, (A, B)), problem.weights[0], np.argsort(rows.ravel())
    first, second, y = weight * U.T @ A, V.T @ B, weight * problem.y[rows, 0]
    targets = U.T @ y @ V
    return System(
        grid,
        unit,
        lambda images: kronecker(first, second, images),
        lambda data: kronecker(first.T, second.T, data),
        targets.reshape(-1, 1),
        np.sum((y - U @ targets @ V.T) ** 2),
        y.size,
        y.size,
        lambda images: kronecker(A, B, images)[order],
        weight * problem.y,
        FreeColumns.of(problem.free),
        lambda data: kronecker(U, V, data)[order],
        lambda data: kronecker(U.T, V.T, data[rows.ravel()]),
        (first, second),
        (U, V),
        order,
    )


def _range(matrix: Array) -> Array:
    left, singular, _ = np.linalg.svd(matrix, full_matrices=False)
    return left[:, singular >= WEAKEST * singular[0]]


def _scattered(problem: Problem, grid: Grid, unit: float | None) -> System:
    """Return the system whose rows are the measurements themselves."""
    times, transposed = _products(problem.operator.matrix(problem.x, grid))
    slope, free = np.reshape(problem.slope, (-1, 1)), FreeColumns.of(problem.real(problem.free))
    targets = free.remove(problem.real(problem.y))
    response = transposed(np.random.default_rng(0).standard_normal((len(problem.x), 1)))
    problem.require_response(response)
    unit = unit or unit_of(response)
    slope = slope / unit

    def adjoint(data: Array) -> Array:
        data = problem.errors.whiten_transposed(free.remove(data))
        if np.iscomplexobj(problem.y):
            data = data[::2] + 1j * data[1::2]
        return transposed(slope * data).real

    def forward(images: Array) -> Array:
        return free.remove(problem.real(slope * times(images)))

    def image(images: Array) -> Array:
        return times(images) / unit

    size, freedom = len(targets), len(targets) - free.rank
    return System(grid, unit, forward, adjoint, targets, 0.0, size, freedom, image, targets, free)


def _products(matrix: Any) -> tuple[Map, Map]:
    """Return the products of a matrix and of its adjoint with columns."""
    if sparse.issparse(matrix):
        return _in_halves(matrix.tocsr()), _in_halves(matrix.T.conj(copy=False).tocsr())
    operator = aslinearoperator(matrix)
    return operator.matmat, operator.H.matmat


def _in_halves(matrix: Any) -> Map:
    """Return a sparse matrix's product. SciPy's is quickest on a matrix stored by columns."""
    height = -(-matrix.shape[0] // (1 + (matrix.nnz > SHARED_ENTRIES)))
    halves = [matrix[rows].tocsc() for rows in slices(matrix.shape[0], height)]
    return lambda columns: np.vstack(parallel_map(lambda half: half @ columns, halves))


def _reduced(system: System) -> System:
    """Return the same system in a few dense rows if it has low rank, as relaxation data do."""
    rng, size = np.random.default_rng(0), len(system.targets)
    sketch = np.zeros((system.grid.size, 0))
    while True:
        probes = rng.standard_normal((size, SKETCH))
        sketch = np.hstack([sketch, system.batched(system.adjoint, probes)])
        strengths, mixes = linalg.eigh(linalg.gram(sketch))
        if strengths[BATCH // 2] < WEAKEST**2 * strengths[-1]:
            break
        # A spectrum that is not well on its way down by now will not get there in time.
        progress = len(strengths) / FEW_ROWS
        if progress >= 1 or strengths[0] >= WEAKEST**progress * strengths[-1]:
            return system
    basis = np.linalg.qr(sketch @ mixes[:, strengths > WEAKEST**2 * strengths[-1]])[0]
    normal = system.batched(lambda f: system.adjoint(system.forward(f)), basis)
    strengths, mixes = linalg.eigh(basis.T @ normal)
    kept = strengths > WEAKEST**2 * strengths[-1]
    singular, right = np.sqrt(strengths[kept, None]), (basis @ mixes[:, kept]).T
    rows, targets = singular * right, right @ system.adjoint(system.targets) / singular

    def expand(data: Array) -> Array:
        return system.batched(system.forward, right.T @ (data / singular))

    leftover = np.sum((system.targets - expand(targets)) ** 2)
    reduced = replace(system, forward=rows.dot, adjoint=rows.T.dot, targets=targets)
    return replace(reduced, leftover=leftover, expand=expand)
