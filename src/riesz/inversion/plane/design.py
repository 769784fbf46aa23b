"""An operator's matrix on the grid of a plane, in the cheapest form that the data allow."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from riesz.checks import Array
from riesz.engines import linalg
from riesz.gaussian.conjugate_gradients import Map
from riesz.gaussian.gram import Gram, Products
from riesz.gaussian.kronecker_gram import KroneckerGram, kronecker
from riesz.gaussian.model import Block, LinearModel, Reduction
from riesz.gaussian.noise import Independent
from riesz.gaussian.normal_equations import BATCH
from riesz.gaussian.spectrum import ROUNDING
from riesz.inversion.design import Design
from riesz.inversion.plane.measurements import FEW_ROWS, Measurements
from riesz.inversion.problem import Problem, unit_of
from riesz.inversion.thresholds import EXACT
from riesz.operators import Grid
from riesz.runtime.threads import parallel_map, slices

# The rank is probed with this many more random combinations of rows at a time.
SKETCH = 96
# A sparse matrix with more entries than this is shared between two threads.
SHARED_ENTRIES = 2**19


class Table(NamedTuple):
    """The distinct x along each axis, and the number of the row that measures each pair."""

    first: Array
    second: Array
    rows: Array


def as_table(problem: Problem) -> Table | None:
    """Return the table if each pair is measured once, in real rows of white noise and no more."""
    white = isinstance(problem.noise, Independent) and np.ptp(problem.noise.weights) == 0
    plain = np.all(problem.slope == 1) and not (problem.free.size or np.iscomplexobj(problem.y))
    if not (white and plain and problem.operator.factors()):
        return None
    (slow, rows), (fast, columns) = (np.unique(u, return_inverse=True) for u in problem.x.T)
    cells = rows * len(fast) + columns
    if len(slow) * len(fast) != len(cells) or np.bincount(cells).max() > 1:
        return None
    return Table(slow, fast, np.argsort(cells).reshape(len(slow), len(fast)))


@dataclass(frozen=True, eq=False)
class PlaneDesign(Design):
    """The matrix is known by its products.

    Attributes
    ----------
    times : callable
        Maps f to Af at the measured x.
    whole : Measurements
        The real rows as they were measured.
    reduced : Measurements
        Orthonormal combinations of those, whitened and with the baseline projected out.
    """

    divisor: float
    times: Map
    whole: Measurements
    reduced: Measurements

    @classmethod
    def of(cls, problem: Problem, grid: Grid, unit: float | None = None) -> Self:
        if table := as_table(problem):
            unit, whole = _tabulated(problem, grid, unit, table)
            return cls(problem, grid, unit, whole.forward, whole, _reduced_by_axis(whole))
        unit, image, whole = _scattered(problem, grid, unit)
        rows = _whitened(whole)
        if problem.operator.factors() and len(whole.model) > SKETCH:
            rows = _reduced_by_sketch(whole, rows)
        return cls(problem, grid, unit, image, whole, rows)

    @property
    def unit(self) -> float:
        return self.divisor

    @property
    def model(self) -> LinearModel[Gram]:
        return self.reduced.model

    def image(self, values: Array) -> Array:
        return self.times(values)

    def adjoint(self, rows: Array) -> Array:
        return self.whole.adjoint(rows)

    def measure(self, values: Array) -> Array:
        return self.reduced.forward(values)


def _tabulated(
    problem: Problem, grid: Grid, unit: float | None, table: Table
) -> tuple[float, Measurements]:
    sides = zip(problem.operator.factors() or (), table[:2], grid.axes, strict=True)
    A, B = (factor.matrix(x, Grid((axis,))) for factor, x, axis in sides)
    problem.require_response(np.array([A.any() and B.any()]))
    unit = unit or unit_of(A) * unit_of(B)
    gram = KroneckerGram(A / (unit / unit_of(B)), B / unit_of(B), np.argsort(table.rows.ravel()))
    return unit, Measurements(
        grid, gram.times_root, gram.times_root_transposed, problem.model(gram)
    )


def _scattered(problem: Problem, grid: Grid, unit: float | None) -> tuple[float, Map, Measurements]:
    times, transposed = _products(problem.operator.matrix(problem.x, grid))
    response = transposed(np.random.default_rng(0).standard_normal((len(problem.x), 1)))
    problem.require_response(response)
    unit = unit or unit_of(response)
    slope = np.c_[problem.slope] / unit

    def forward(images: Array) -> Array:
        return problem.split(slope * times(images))

    def adjoint(data: Array) -> Array:
        return transposed(slope * problem.joined(data)).real

    model = problem.model(_gram(forward, adjoint, problem.parts * len(problem.x)))
    return unit, lambda images: times(images) / unit, Measurements(grid, forward, adjoint, model)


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


def _whitened(whole: Measurements) -> Measurements:
    noise, remove = whole.model.noise, whole.model.free_columns.remove

    def forward(images: Array) -> Array:
        return remove(noise.whiten(whole.forward(images)))

    def adjoint(data: Array) -> Array:
        return whole.adjoint(noise.whiten_transposed(remove(data)))

    gram, targets = _gram(forward, adjoint, len(whole.model)), remove(whole.model.targets)
    return Measurements(whole.grid, forward, adjoint, _model(whole, gram, targets, np.asarray))


def _reduced_by_axis(whole: Measurements) -> Measurements:
    """Keep the range of each axis's matrix (Venkataramanan, Song and Hürlimann, 2002)."""
    table, root = whole.table, np.sqrt(whole.model.noise.weights[0])
    assert table
    U, V = _range(table.first), _range(table.second)
    cells, ranges = np.arange(U.shape[1] * V.shape[1]), KroneckerGram(U, V, table.cells)
    first, second = root * U.T @ table.first, V.T @ table.second
    targets = ranges.times_root_transposed(whole.model.targets)
    model = _model(whole, KroneckerGram(first, second, cells), targets, ranges.times_root)
    products = partial(kronecker, first, second), partial(kronecker, first.T, second.T)
    return Measurements(whole.grid, *products, model)


def _range(matrix: Array) -> Array:
    left, singular, _ = np.linalg.svd(matrix, full_matrices=False)
    return left[:, singular >= EXACT * singular[0]]


def _reduced_by_sketch(whole: Measurements, white: Measurements) -> Measurements:
    """Return a few dense rows if the matrix has low rank, as that of relaxation data does.

    This is the randomised SVD of Halko, Martinsson and Tropp (2011).
    """
    rng, sketch = np.random.default_rng(0), np.zeros((white.grid.size, 0))
    while True:
        probes = rng.standard_normal((len(white.model), SKETCH))
        sketch = np.hstack([sketch, white.batched(white.adjoint, probes)])
        strengths, mixes = linalg.eigh(linalg.gram(sketch))
        if strengths[BATCH // 2] < EXACT**2 * strengths[-1]:
            break
        # A spectrum that is not well on its way down by now will not get there in time.
        progress = len(strengths) / FEW_ROWS
        if progress >= 1 or strengths[0] >= EXACT**progress * strengths[-1]:
            return white
    basis = np.linalg.qr(sketch @ mixes[:, strengths > EXACT**2 * strengths[-1]])[0]
    normal = white.batched(lambda f: white.adjoint(white.forward(f)), basis)
    strengths, mixes = linalg.eigh(basis.T @ normal)
    kept = strengths > EXACT**2 * strengths[-1]
    singular, right = np.sqrt(strengths[kept, None]), (basis @ mixes[:, kept]).T
    rows, targets = singular * right, right @ white.adjoint(white.model.y) / singular

    def expand(data: Array) -> Array:
        return white.batched(white.forward, right.T @ (data / singular))

    model = _model(whole, _gram(rows.dot, rows.T.dot, len(rows)), targets, expand)
    return Measurements(whole.grid, rows.dot, rows.T.dot, model)


def _gram(forward: Map, adjoint: Map, size: int) -> Products:
    return Products(lambda v: forward(adjoint(v)), size)


def _model(whole: Measurements, gram: Gram, targets: Array, expand: Map) -> LinearModel[Gram]:
    """Return the model of reduced rows, which `expand` turns into the whitened measurements."""
    model, baseline = whole.model, whole.model.free_columns
    data = baseline.remove(model.targets)

    def blocks() -> Iterator[Block]:
        yield expand(np.eye(len(targets))), baseline.span, data

    # The data have a peak near 1, so even if all are zero they have this much rounding.
    leftover = ((data - expand(targets)) ** 2).sum(axis=0) + ROUNDING**2
    reduction = Reduction(leftover, model.freedom, model.count, model.log_determinant, blocks)
    white = Independent(np.ones(len(targets)))
    return LinearModel(gram, targets, targets[:, :0], white, model.sigma, reduction)
