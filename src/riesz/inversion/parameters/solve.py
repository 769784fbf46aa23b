"""Where an operator's unknown parameters enter: they are fitted with f, and then profiled."""

from dataclasses import replace

import numpy as np

from riesz.gaussian.free_columns import FreeColumns
from riesz.inversion.parameters.beforehand import solve_beforehand
from riesz.inversion.parameters.jointly import solve_jointly
from riesz.inversion.parameters.profile import ParameterProfile
from riesz.inversion.problem import Options, Problem
from riesz.inversion.solution import Solution, Solver


def solve_with_parameters(problem: Problem, options: Options, solver: Solver) -> Solution:
    """Fit one curve or plane, given a solver for an operator that has no unknowns."""
    operator, offset = problem.operator, np.ones((len(problem.x), 1))
    assert operator.unknown
    if operator.dim == 1 and np.linalg.norm(FreeColumns.of(problem.free).remove(offset)) < 1e-6:
        # The user's own baseline holds an offset, which the data cannot tell from the parameter.
        return solver(replace(problem, operator=operator.given(operator.unknown.start)), options)
    fit = solve_beforehand(problem, options) or solve_jointly(problem, options, solver)
    return replace(fit, uncertainty=ParameterProfile(fit, problem, options, solver))
