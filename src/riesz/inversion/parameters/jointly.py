"""Gauss–Newton steps in f and one parameter of the operator, such as an inversion factor.

The parameter's effect is one more unpenalised column, so the bands allow for its uncertainty.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.gaussian.gauss_newton import gauss_newton
from riesz.inversion.problem import Options, Problem
from riesz.inversion.solution import MOST_STEPS, UNSETTLED, Solution, Solver
from riesz.operators import Grid, Operator


class Parameter(NamedTuple):
    """An iterate of an operator's parameter."""

    value: float
    effect: Array  # the derivative of Af in it
    sigma: float = 0.0
    steps: int = 0
    change: float = np.inf  # that the last tangent asked for
    image: Array | None = None  # Af after that change


def sensitivity(operator: Operator, x: Array, grid: Grid, values: Array) -> Array:
    """Return the derivative of Af in the operator's parameter, in which Af is affine."""
    return operator.given(2).apply(x, grid, values) - operator.given(1).apply(x, grid, values)


def solve_jointly(problem: Problem, options: Options, solver: Solver) -> Solution:
    """Fit f together with the operator's first unknown."""
    operator, unknown = problem.operator, problem.operator.unknown
    assert unknown
    # An offset stands in for the effect until there is an f to compute it from.
    offset = np.ones((len(problem.x), 1))

    def solve(point: Parameter) -> Solution:
        free = np.hstack([problem.free, np.c_[problem.slope] * point.effect])
        tangent = replace(problem, operator=operator.given(point.value), free=free)
        if point.steps:
            tangent = _with_prior(
                tangent, unknown.mean - point.value, point.sigma / unknown.deviation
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

    first = Parameter(unknown.start, offset)
    last, found, converged = gauss_newton(first, solve, move, settled, MOST_STEPS, lengths=[1])
    assert last.image is not None
    return replace(
        found,
        operator=operator.given(last.value),
        baseline=found.baseline[:-1],
        image=last.image,
        faults=found.faults if converged else (UNSETTLED,),
    )


def _with_prior(problem: Problem, mean: float, weight: float) -> Problem:
    """Add a row that measures the coefficient of the last unpenalised column."""
    row = weight * np.eye(problem.free.shape[1])[-1:]
    return problem.with_rows(np.array([[weight * mean]]), row)
