"""Weighted, real measurements of a plane, as products and as a spectrum.

Data on a full table of a product operator have an exact spectrum, from one small decomposition
for each axis. Any others go through their Gram matrix if they are few, and Lanczos if not.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse.linalg import aslinearoperator

from riesz.checks import Array
from riesz.engines import linalg
from riesz.engines.threads import parallel_map, slices
from riesz.gram.free import FreeColumns
from riesz.inversion.plane_prior import PlanePrior, kronecker
from riesz.inversion.problem import Problem
from riesz.operators import Grid

# Up to this many rows, the Gram matrix is formed and factorised.
MOST_DENSE_ROWS = 1200
# Combinations of rows weaker than this share of the strongest are dropped. A plane's grid is
# far less accurate than that.
WEAKEST = 1e-7
# Scattered data of a product operator are reduced if their rank is below this.
LOW_RANK = 400
# Columns are multiplied this many at a time. Fewer, in a large system, go in two halves.
BATCH = 32


@dataclass(frozen=True, eq=False)
class System:
    """targets ≈ forward(f), with the baseline projected out. Products act on columns."""

    forward: Callable[[Array], Array]
    adjoint: Callable[[Array], Array]
    targets: Array  # (rows, 1)
    leftover: float  # the squared norm of the data that these rows leave out
    count: int  # the number of real measurements
    freedom: int
    image: Callable[[Array], Array]  # Af at the measured x
    factors: tuple[Array, Array] | None = None  # forward is their Kronecker product

    @property
    def dense(self) -> bool:
        return len(self.targets) <= MOST_DENSE_ROWS

    def misfit(self, values: Array) -> float:
        return np.sum((self.forward(values) - self.targets) ** 2) + self.leftover + 1e-290

    def rows(self, numbers: Array) -> Array:
        units = np.arange(len(self.targets))[:, None] == numbers
        return self.adjoint(units.astype(float)).T

    def row_norms(self) -> Array | None:
        """Return the length of each row, where that is cheap."""
        if self.factors:
            return np.outer(*(np.linalg.norm(R, axis=1) for R in self.factors)).ravel()
        return (
            np.linalg.norm(self.rows(np.arange(len(self.targets))), axis=1) if self.dense else None
        )

    def gram_times(self, prior: PlanePrior, columns: Array) -> Array:
        def times(part: slice) -> Array:
            return self.forward(prior.times(self.adjoint(columns[:, part])))

        count = columns.shape[1]
        batch = BATCH if self.dense else min(BATCH, -(-count // 2))
        return np.hstack(parallel_map(times, slices(count, batch)))

    def gram(self, prior: PlanePrior) -> Array:
        return self.gram_times(prior, np.eye(len(self.targets)))


def as_table(problem: Problem) -> tuple[Array, Array, Array] | None:
    """Return the distinct x along each axis and y as a table, if the data are no more than that.

    Each pair must be measured once, and every row be real and of one weight, with no baseline.
    """
    uneven = np.ptp(problem.weights) > 0 or np.any(problem.slope != 1)
    if uneven or problem.free.size or np.iscomplexobj(problem.y):
        return None
    (slow, rows), (fast, columns) = (np.unique(u, return_inverse=True) for u in problem.x.T)
    places = rows * len(fast) + columns
    if not len(slow) * len(fast) == len(places) == len(np.unique(places)):
        return None
    return slow, fast, problem.y[np.argsort(places), 0].reshape(len(slow), len(fast))


def measure(problem: Problem, grid: Grid) -> System:
    """Return the problem's rows in the cheapest form that they allow."""
    factors = problem.operator.factors()
    if factors and (table := as_table(problem)):
        *places, y = table
        sides = zip(factors, places, grid.axes, strict=True)
        first, second = [A.matrix(x, Grid((axis,))) for A, x, axis in sides]
        order = np.argsort(np.lexsort(problem.x.T[::-1]))
        return _tabular([first, second], y, lambda f: kronecker(first, second, f)[order])
    system = _scattered(problem, grid)
    return _reduced(system) if factors else system


def _tabular(matrices: list[Array], y: Array, image: Callable[[Array], Array]) -> System:
    lefts, reduced = [], []
    for matrix in matrices:
        left, singular, _ = np.linalg.svd(matrix, full_matrices=False)
        lefts.append(left[:, singular >= WEAKEST * singular[0]])
        reduced.append(lefts[-1].T @ matrix)
    (first, second), targets = reduced, lefts[0].T @ y @ lefts[1]
    return System(
        lambda images: kronecker(first, second, images),
        lambda data: kronecker(first.T, second.T, data),
        targets.reshape(-1, 1),
        np.sum((y - lefts[0] @ targets @ lefts[1].T) ** 2),
        y.size,
        y.size,
        image,
        (first, second),
    )


def _scattered(problem: Problem, grid: Grid) -> System:
    matrix = aslinearoperator(problem.operator.matrix(problem.x, grid))
    transpose, slope = matrix.H, np.reshape(problem.slope, (-1, 1))
    free = FreeColumns.of(problem.real(problem.free))
    targets = free.remove(problem.real(problem.y))

    def adjoint(data: Array) -> Array:
        data = free.remove(data)
        if np.iscomplexobj(problem.y):
            data = data[::2] + 1j * data[1::2]
        return _apply(transpose, slope * problem.weights[:, None] * data).real

    def forward(images: Array) -> Array:
        return free.remove(problem.real(slope * _apply(matrix, images)))

    size = len(targets)
    return System(forward, adjoint, targets, 0.0, size, size - free.rank, matrix.matmat)


def _apply(matrix: Any, columns: Array) -> Array:
    # SciPy multiplies a sparse matrix by a few vectors much faster one at a time.
    if columns.shape[1] > 3:
        return matrix.matmat(columns)
    return np.array([matrix.matvec(column) for column in columns.T]).T


def _reduced(system: System) -> System:
    """Return the same system in a few dense rows if it has low rank, as relaxation data do."""
    rng, size = np.random.default_rng(0), len(system.targets)
    batches = [min(BATCH, LOW_RANK - start) for start in range(0, LOW_RANK, BATCH)]
    sketch = np.hstack([system.adjoint(rng.standard_normal((size, k))) for k in batches])
    strengths, mixes = linalg.eigh(linalg.gram(sketch))
    kept = strengths > WEAKEST**2 * strengths[-1]
    if not 0 < kept.sum() <= LOW_RANK - BATCH:
        return system
    basis = np.linalg.qr(sketch @ mixes[:, kept])[0]
    normal = [system.adjoint(system.forward(basis[:, i])) for i in slices(kept.sum(), BATCH)]
    strengths, mixes = linalg.eigh(basis.T @ np.hstack(normal))
    kept = strengths > WEAKEST**2 * strengths[-1]
    singular, right = np.sqrt(strengths[kept, None]), (basis @ mixes[:, kept]).T
    rows, targets = singular * right, right @ system.adjoint(system.targets) / singular
    rest = system.targets - system.forward(right.T @ (targets / singular))
    return replace(
        system, forward=rows.dot, adjoint=rows.T.dot, targets=targets, leftover=np.sum(rest**2)
    )
