"""Models that are not linear in their unknowns: squared data, and an operator's parameter.

Each Gauss–Newton step inverts the tangent problem, and so chooses its own kernel and λ.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from riesz.checks import Array
from riesz.gaussian.free_columns import FreeColumns
from riesz.gaussian.gauss_newton import gauss_newton
from riesz.inversion.diagnostics import EXACT, LEAST_RATIO
from riesz.inversion.parameter_profile import with_profile
from riesz.inversion.problem import Options, Problem
from riesz.inversion.solution import Solution, Solver
from riesz.operators import Grid, Operator

MOST_STEPS = 15
# A step that moves the fit by less than this share of its uncertainty is the last.
SETTLED = 0.3
# After four whole steps, half steps break the cycles that the choice of kernel can cause.
LENGTHS = (1, 1, 1, 1, 0.5)
# Before the data, an operator's parameter has this mean and deviation, as shares of its start.
# Where the data hardly fix it, it would otherwise grow without end so that f can be small.
USUAL, DEVIATION = 0.9, 0.3
UNSETTLED = f"The fit did not settle in {MOST_STEPS} rounds. Check that the model suits the data."


class Squared(NamedTuple):
    """An iterate of y = (Af)² + baseline."""

    image: Array  # Af
    baseline: Array
    sigma: Array
    step: float = np.inf  # the size of the last whole step, over the uncertainty of the fit


class Parameter(NamedTuple):
    """An iterate of an operator's parameter."""

    value: float
    effect: Array  # the derivative of Af in it
    sigma: float = 0.0
    steps: int = 0
    change: float = np.inf  # that the last tangent asked for
    image: Array | None = None  # Af after that change


def solve_squared(problem: Problem, options: Options, solver: Solver) -> Solution:
    """Fit y = (Af)² + baseline to one curve, with the noise on the data as they were measured."""
    y, whiten = problem.y, problem.noise.whiten
    free = FreeColumns.of(whiten(problem.free))

    def solve(point: Squared) -> Solution:
        found = solver(_tangent(problem, point), options)
        image = found.image[: len(y)]
        return replace(found, image=image, baseline=free.fit(whiten(y - image**2)))

    def move(point: Squared, found: Solution, length: float) -> Squared:
        change, sigma, dimension = found.image - point.image, point.sigma, found.effective_dimension
        step = np.linalg.norm(whiten(_slope(problem, point) * change)) / sigma[0]
        if problem.sigma is None:
            freedom = np.maximum(len(y) - len(found.baseline) - dimension, 1)
            misfit = np.linalg.norm(free.remove(whiten(y - found.image**2)), axis=0)
            sigma = misfit / np.sqrt(freedom) + 1e-12
        image = point.image + length * change
        baseline = problem.free @ free.fit(whiten(y - image**2))
        return Squared(image, baseline, sigma, step / np.sqrt(dimension[0] + 1))

    def settled(before: Squared, after: Squared) -> bool:
        # In a short curve the first guess at the noise is mostly signal, and smooths too much.
        return after.step < SETTLED and before.sigma[0] <= LEAST_RATIO * max(after.sigma[0], EXACT)

    end = gauss_newton(_first_guess(problem), solve, move, settled, MOST_STEPS, lengths=LENGTHS)
    found = replace(end.tangent, sigma=end.point.sigma)
    return found if end.converged else replace(found, faults=(UNSETTLED,))


def _first_guess(problem: Problem) -> Squared:
    y, sigma = problem.y, problem.sigma
    offset = np.quantile(y, 0.15) if problem.free.size else 0
    if sigma is None:
        # A second difference of white noise has the variance 6σ².
        order = np.argsort(problem.x.reshape(len(y), -1)[:, 0])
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
    scaled = replace(problem, y=y, free=free, sigma=point.sigma, slope=slope[:, 0])
    basis, rows = np.linalg.qr(whiten(taken * problem.free))
    return scaled.with_rows(basis.T @ whiten(taken * residuals), rows)


def sensitivity(operator: Operator, x: Array, grid: Grid, values: Array) -> Array:
    """Return the derivative of Af in the operator's parameter, in which Af is affine."""
    return operator.given(2).apply(x, grid, values) - operator.given(1).apply(x, grid, values)


def solve_with_parameter(problem: Problem, options: Options, solver: Solver) -> Solution:
    """Fit f together with a parameter of the operator, such as an imperfect inversion factor.

    The parameter's effect is one more unpenalised column, so the bands allow for its uncertainty.
    """
    operator, start = problem.operator, problem.operator.unknown
    assert start is not None
    # An offset stands in for the effect until there is an f to compute it from.
    offset = np.ones((len(problem.x), 1))
    if operator.dim == 1 and np.linalg.norm(FreeColumns.of(problem.free).remove(offset)) < 1e-6:
        # The user's own baseline holds an offset, which the data cannot tell from the parameter.
        return solver(replace(problem, operator=operator.given(start)), options)

    def solve(point: Parameter) -> Solution:
        free = np.hstack([problem.free, np.c_[problem.slope] * point.effect])
        tangent = replace(problem, operator=operator.given(point.value), free=free)
        if point.steps:
            tangent = _with_prior(
                tangent, USUAL * start - point.value, point.sigma / DEVIATION / start
            )
        return solver(tangent, options)

    def move(point: Parameter, found: Solution, length: float) -> Parameter:
        change, value = length * found.baseline[-1, 0], point.value
        if point.steps:
            value = np.clip(value + change, value / 2, value * 2)
        effect = sensitivity(operator, problem.x, found.grid, found.values)
        image = found.image[: len(offset)] + change * point.effect
        return Parameter(value, effect, found.sigma[0], point.steps + 1, change, image)

    def settled(before: Parameter, after: Parameter) -> bool:
        # A parameter that is slow to settle is one that the data hardly fix.
        return abs(after.change) < 1e-3 * before.steps**2 * after.value

    first = Parameter(start, offset)
    last, found, converged = gauss_newton(first, solve, move, settled, MOST_STEPS, lengths=[1])
    assert last.image is not None
    found = replace(
        found,
        operator=operator.given(last.value),
        baseline=found.baseline[:-1],
        image=last.image,
        faults=found.faults if converged else (UNSETTLED,),
    )
    return with_profile(found, problem, options, solver)


def _with_prior(problem: Problem, mean: float, weight: float) -> Problem:
    """Add a row that measures the coefficient of the last unpenalised column."""
    row = weight * np.eye(problem.free.shape[1])[-1:]
    return problem.with_rows(np.array([[weight * mean]]), row)
