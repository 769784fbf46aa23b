"""Tikhonov's filter by Cholesky factorisations, each 25 times cheaper than a spectrum."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.engines.devices import to_host
from riesz.gram.spectrum import ROUNDING
from riesz.solvers.evidence import log_density
from riesz.solvers.fitting.means import KernelSum
from riesz.solvers.fitting.problem import HELD_ROWS, Fit, Problem
from riesz.solvers.fitting.survey import survey
from riesz.solvers.path import Path
from riesz.solvers.search import refine
from riesz.solvers.selection import rule_of

RULES = ("evidence", "loo", "gcv")
# The descent multiplies λ by this, at most so many times in each direction.
STRIDE, MOST_STRIDES = 2.5, 30
# A gain in the log error below this is not worth another factorisation.
NEGLIGIBLE = 1e-6
# Rows whose leverage is computed where no rule needs them all. Its cost is cubic in this.
LEVERAGES = HELD_ROWS // 2


@dataclass(frozen=True, eq=False)
class Trial:
    """The fit at one λ: a = (G + nλ)⁻¹ y, and that inverse's diagonal on the last rows."""

    level: float
    dual: Array
    energy: Array
    log_determinant: float
    precision: Array


def solve_cholesky(problem: Problem) -> Fit:
    """Factorise at a given or hinted λ, or descend to the best one from a survey's estimate."""
    sites, root, free, size = problem.sites, problem.root, problem.free, len(problem)
    matrix = sites.matrix(sites)
    seen = (root * free.span).T @ matrix
    if float(np.ptp(root)):
        matrix *= root
        matrix *= root.T
    free.deflate(matrix, 0.0)
    # Below this λ, rounding could make the matrix indefinite.
    least = ROUNDING * max(float(matrix.trace()), 1e-290) / size

    if isinstance(problem.request, float):
        best = _factorise(problem, matrix, max(problem.request, least), LEVERAGES)
        probable, path = best.level, _path(problem, [best])
    else:
        start, probable, path = survey(problem)
        assert isinstance(start, float)
        if problem.trusts_hint:
            best = _factorise(problem, matrix, max(start, least), LEVERAGES)
        else:
            best, path = _descend(problem, matrix, max(start, least), least)
            probable = best.level

    coefficients = root * best.dual
    of_free = free.fit(root * problem.y) - free.whitener @ (seen @ coefficients)
    rows = problem.xp.arange(size - len(best.precision), size)
    residuals = best.dual[rows] / best.precision[:, None] / root[rows]
    mean = KernelSum.dual(sites, coefficients, of_free)
    dimension = _dimension(problem, best)
    return Fit(mean, best.level, probable, dimension, path, rows, residuals)


def _factorise(problem: Problem, matrix: Array, level: float, leverages: int) -> Trial:
    """Solve at one λ, overwriting the matrix."""
    xp, size, free = problem.xp, len(problem), problem.free
    diagonal = xp.arange(size)
    matrix[diagonal, diagonal] += size * level
    factor = linalg.cholesky(matrix, overwrite=True)
    targets = free.remove(problem.root * problem.y)
    solved = linalg.cho_solve(factor, np.hstack([free.span, targets]))
    of_free, dual = solved[:, : free.rank], free.remove(solved[:, free.rank :])
    # The inverse's last block is the inverse of the factor's last block, times its transpose.
    last = slice(max(size - leverages, 0), None)
    corner = factor[last, last]
    precision = (linalg.solve_triangular(corner, xp.eye(len(corner))) ** 2).sum(axis=0)
    precision -= (of_free[last] * free.span[last]).sum(axis=1)
    pivots = factor.diagonal() ** 2 / (size * level)
    energy = size * level * to_host((targets * dual).sum(axis=0)) + 1e-290
    return Trial(level, dual, energy, float(np.log(pivots).sum()), precision)


def _descend(problem: Problem, matrix: Array, start: float, least: float) -> tuple[Trial, Path]:
    rule, request = rule_of(problem.request), problem.request
    leverages = LEVERAGES if rule == "evidence" else len(problem)
    strides = start * STRIDE ** np.arange(MOST_STRIDES, -MOST_STRIDES, -1.0)
    levels = np.maximum(request, least) if isinstance(request, tuple) else strides[strides >= least]
    trials: dict[int, Trial] = {}

    def score(place: int) -> float:
        if place not in trials:
            trials[place] = _factorise(problem, matrix.copy(), float(levels[place]), leverages)
        return float(_pooled(problem, _scores(problem, trials[place])))

    place = _walk_downhill(score, int(np.abs(np.log(levels / start)).argmin()), len(levels))
    tried = sorted(trials)
    path = _path(problem, [trials[each] for each in tried])
    if isinstance(request, tuple):
        return trials[place], path
    scores = np.array([[score(each)] for each in tried])
    vertex = float(refine(levels[tried], scores, np.array([tried.index(place)]))[0])
    return _factorise(problem, matrix, vertex, LEVERAGES), path


def _walk_downhill(score: Callable[[int], float], place: int, count: int) -> int:
    for step in (-1, 1):
        while 0 <= place + step < count and score(place + step) < score(place) - NEGLIGIBLE:
            place += step
    score(place)
    return place


def _scores(problem: Problem, trial: Trial) -> Array:
    rule, freedom = rule_of(problem.request), len(problem) - problem.free.rank
    if rule == "evidence":
        return -log_density(freedom, trial.energy, trial.log_determinant, None)[0]
    precision = trial.precision[:, None] if rule == "loo" else trial.precision.sum() / freedom
    return np.log(to_host(((trial.dual / precision) ** 2).mean(axis=0)) + 1e-290)


def _pooled(problem: Problem, scores: Array) -> Array:
    varies = to_host(problem.y.any(axis=0))
    return scores[varies].sum() / max(varies.sum(), 1)


def _dimension(problem: Problem, trial: Trial) -> float:
    size = len(problem)
    slack = size * trial.level * float(trial.precision.mean())
    return max(size * (1 - slack) - problem.free.rank, 0.0)


def _path(problem: Problem, trials: list[Trial]) -> Path:
    size = len(problem)
    ridges = np.array([[size * trial.level] for trial in trials])
    squares = np.array([to_host((trial.dual**2).sum(axis=0)) for trial in trials])
    energies = np.array([trial.energy for trial in trials])
    return Path(
        rule_of(problem.request),
        ridges[:, 0] / size,
        np.array([_scores(problem, trial) for trial in trials]),
        ridges * np.sqrt(squares / size),
        np.sqrt(np.maximum(energies / ridges - ridges * squares, 0)),
        np.array([[_dimension(problem, trial)] * squares.shape[1] for trial in trials]),
    )
