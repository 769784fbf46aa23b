"""Data that measure the square of Af.

Each Gauss–Newton step inverts the tangent problem, and so chooses its own kernel and λ.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from riesz.checks import Array
from riesz.gaussian.free_columns import FreeColumns
from riesz.gaussian.gauss_newton import gauss_newton
from riesz.inversion.problem import Options, Problem
from riesz.inversion.solution import MOST_STEPS, SHARES, UNSETTLED, Solution, Solver
from riesz.inversion.thresholds import EXACT, LEAST_RATIO, NEGLIGIBLE_ERROR


class Squared(NamedTuple):
    """An iterate of y = (Af)² + baseline."""

    image: Array  # Af
    baseline: Array
    sigma: Array
    step: float = np.inf  # the size of the last whole step, over the uncertainty of the fit


def solve_squared(problem: Problem, options: Options, solver: Solver) -> Solution:
    """Fit y = (Af)² + baseline to one curve, with the noise on the data as they were measured."""
    y, whiten = problem.y, problem.noise.whiten
    free = FreeColumns.of(whiten(problem.free))

    def solve(point: Squared) -> Solution:
        found = solver(_tangent(problem, point), options)
        image = np.c_[problem.slope] * found.image[: len(y)]
        baseline = problem.baseline(image**2)
        fitted = image**2 + problem.free @ baseline
        return replace(found, image=image, baseline=baseline, fitted=fitted)

    def move(point: Squared, found: Solution, length: float) -> Squared:
        change, sigma, dimension = found.image - point.image, point.sigma, found.effective_dimension
        step = np.linalg.norm(whiten(_slope(problem, point) * change)) / sigma[0]
        if problem.sigma is None:
            freedom = np.maximum(len(y) - len(found.baseline) - dimension, 1)
            misfit = np.linalg.norm(free.remove(whiten(y - found.image**2)), axis=0)
            sigma = misfit / np.sqrt(freedom) + 1e-12
        image = point.image + length * change
        baseline = problem.free @ problem.baseline(image**2)
        return Squared(image, baseline, sigma, step / np.sqrt(dimension[0] + 1))

    def settled(before: Squared, after: Squared) -> bool:
        # In a short curve the first guess at the noise is mostly signal, and smooths too much.
        steady = before.sigma[0] <= LEAST_RATIO * max(after.sigma[0], EXACT)
        return steady and after.step < NEGLIGIBLE_ERROR

    end = gauss_newton(_first_guess(problem), solve, move, settled, MOST_STEPS, lengths=SHARES)
    found = replace(end.tangent, sigma=end.point.sigma)
    return found if end.converged else replace(found, faults=(UNSETTLED,))


def _first_guess(problem: Problem) -> Squared:
    y, sigma = problem.y, problem.sigma
    if start := problem.start:
        image = np.pad(start.image, [(0, len(y) - len(start.image)), (0, 0)])
        baseline = problem.free @ problem.baseline(image**2)
        return Squared(image, baseline, start.sigma if sigma is None else sigma)
    offset = np.quantile(y, 0.15) if problem.free.size else 0
    if sigma is None:
        # A second difference of white noise has the variance 6σ².
        order = np.lexsort(problem.x.reshape(len(y), -1).T[::-1])
        rough = np.diff(problem.noise.whiten(y)[order], 2, axis=0)
        sigma = np.median(abs(rough), axis=0) / (6**0.5 * ndtri(0.75)) + 1e-12
    return Squared(np.sqrt(np.maximum(y - offset, 0)), np.full(y.shape, offset), sigma)


def _slope(problem: Problem, point: Squared) -> Array:
    """Return 2Af with a floor. The true tangent is flat at Af = 0, where the data do bound Af."""
    return np.sqrt(4 * point.image**2 + _floor(problem, point))


def _floor(problem: Problem, point: Squared) -> Array:
    return point.sigma / np.sqrt(problem.noise.weights)[:, None] / 4


def _tangent(problem: Problem, point: Squared) -> Problem:
    """Return the linear problem for f and a change in the baseline.

    Each row is scaled so that the floor under its slope leaves the gradient in f as it was. What
    the scaling takes from the baseline is given back in a few more rows, which do not see f.
    """
    image, slope, whiten = point.image, _slope(problem, point), problem.noise.whiten
    residuals = problem.y - point.baseline - image**2
    kept, taken = 2 * image / slope, np.sqrt(_floor(problem, point)) / slope
    y, free = slope * image + kept * residuals, kept * problem.free
    slope = problem.slope * slope[:, 0]
    scaled = replace(problem, y=y, free=free, sigma=point.sigma, slope=slope)
    basis, rows = np.linalg.qr(whiten(taken * problem.free))
    return scaled.with_rows(basis.T @ whiten(taken * residuals), rows)
