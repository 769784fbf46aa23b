"""Solvers that decompose a whole spectrum: of the Gram matrix, or of few enough features."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from riesz.checks import Array
from riesz.engines.threads import slices
from riesz.engines.tiling import in_parts
from riesz.filters import Tikhonov
from riesz.gram.nystrom import Nystrom
from riesz.gram.rows import BLOCK_ROWS, Block, Rows
from riesz.gram.sites import Sites, dense
from riesz.gram.spectrum import from_gram, from_rows
from riesz.solvers.fitting.means import KernelSum
from riesz.solvers.fitting.problem import HELD_ROWS, Fit, Problem, left_out, solve_spectrum
from riesz.solvers.path import Sweep
from riesz.solvers.spectral import Solution
from riesz.solvers.validation import left_out_residuals

# A QR factorisation keeps every digit. It is used while it needs at most this many operations,
# or on so few columns that reading them is the main cost.
QR_OPERATIONS, QR_COLUMNS = 2e9, 32
# Rows of a sparse matrix, or rows on a GPU, that are worth one call.
LARGE_BLOCK = 2**16


def solve_spectral(problem: Problem) -> Fit:
    """Decompose the whole Gram matrix, which gives every filter at every λ."""
    sites = problem.sites
    spectrum = from_gram(sites.matrix(sites), problem.y, free=sites.free, weights=problem.weights)
    solution = solve_spectrum(problem, spectrum)
    mean = KernelSum.dual(sites, solution.coefficients, solution.free_coefficients)
    return _summarise(problem, solution, mean)


def solve_primal(problem: Problem) -> Fit:
    """Solve for the coefficients of a linear kernel's features."""
    solution = _solve_features(problem, lambda sites: sites.features, problem.sample.width)
    nowhere, of_features = problem.sample[:0].without_features(), solution.coefficients
    mean = KernelSum(nowhere, of_features[:0], of_features, solution.free_coefficients)
    return _summarise(problem, solution, mean)


def solve_low_rank(problem: Problem, nystrom: Nystrom) -> Fit:
    """Fit every row with kernels at a few landmarks, beside the explicit features."""

    def features(sites: Sites) -> Array:
        return np.hstack([nystrom.features(sites.without_features()), sites.features])

    solution = _solve_features(problem, features, nystrom.rank + problem.sample.width)
    of_terms, of_features = np.split(solution.coefficients, [nystrom.rank])
    coefficients = nystrom.whitener @ of_terms
    mean = KernelSum(nystrom.landmarks, coefficients, of_features, solution.free_coefficients)
    return _summarise(problem, solution, mean)


def _solve_features(problem: Problem, features: Callable[[Sites], Array], width: int) -> Solution:
    size, is_sparse = len(problem), sparse.issparse(problem.sample.features)

    def weighted(rows: slice) -> Block:
        sites, root = problem.embed(rows), problem.root[rows]
        return features(sites) * root, sites.free * root, problem.y[rows] * root

    def block(rows: slice) -> Block:
        columns, free, targets = weighted(rows)
        return dense(columns), free, targets

    def blocks() -> Iterator[Block]:
        return map(block, slices(size, BLOCK_ROWS))

    def moments(rows: slice) -> Array:
        columns, free, targets = weighted(rows)
        joined = (sparse.hstack if is_sparse else np.hstack)([free, columns, targets])
        return dense(joined.T @ joined)

    if width <= QR_COLUMNS or size * width**2 <= QR_OPERATIONS:
        reduced = Rows.reduce(block, size)
    else:
        total, on_host = 0, problem.xp is np
        parts = slices(size, BLOCK_ROWS if on_host and not is_sparse else LARGE_BLOCK)
        for done, part in enumerate(in_parts(moments, parts, problem.y)):
            total += part
            problem.report(done / len(parts))
        reduced = Rows.from_moments(total, (problem.sample.free.shape[1], width), size, blocks)
    return solve_spectrum(problem, from_rows(reduced))


def _summarise(problem: Problem, solution: Solution, mean: KernelSum) -> Fit:
    spectrum, level = solution.spectrum, solution.regularization[:1]
    residuals, slack = next(left_out_residuals(Sweep(spectrum, Tikhonov(), level)))
    rows = np.flatnonzero(slack[:HELD_ROWS, 0, 0] > 0)
    held = (residuals[rows] / slack[rows])[:, 0]
    if not problem.is_ridge:
        vectors, _, targets = next(iter(spectrum.blocks()))
        fitted = spectrum.eigenvalues[:, None] * solution.gains * spectrum.projections
        own = targets[rows] - vectors[rows] @ problem.xp.asarray(fitted)
        own_slack = 1 - solution.effective_dimension.mean() / max(spectrum.freedom, 1)
        held = left_out(own, own_slack, held, slack[rows, 0])
    return Fit(
        mean,
        float(level[0]),
        float(solution.evidence.regularization[0]),
        float(solution.effective_dimension.mean()),
        solution.path,
        rows,
        held / problem.root[rows],
    )
