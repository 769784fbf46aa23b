"""Solvers that decompose a whole spectrum: of the Gram matrix, or of few enough features."""

from collections.abc import Callable, Iterator
from functools import partial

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


def solve_low_rank(problem: Problem, nystrom: Nystrom | None = None) -> Fit:
    """Solve for the coefficients of the explicit features, and of kernels at any landmarks."""
    width = problem.sample.width + (nystrom.rank if nystrom else 0)
    solution = _solve_features(problem, partial(low_rank_features, nystrom), width)
    return _summarise(problem, solution, low_rank_mean(nystrom, problem.sample, solution))


def low_rank_features(nystrom: Nystrom | None, sites: Sites) -> Array:
    if nystrom is None:
        return sites.features
    return np.hstack([nystrom.features(sites.without_features()), sites.features])


def low_rank_mean(nystrom: Nystrom | None, sample: Sites, solution: Solution) -> KernelSum:
    """Return the function whose coefficients for `low_rank_features` are the solution's."""
    of_terms, of_features = np.split(solution.coefficients, [nystrom.rank if nystrom else 0])
    centres = sample[:0].without_features()
    if nystrom is not None:
        centres, of_terms = nystrom.landmarks, nystrom.whitener @ of_terms
    return KernelSum(centres, of_terms, of_features, solution.free_coefficients)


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
