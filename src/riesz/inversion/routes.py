"""Which way of solving a problem takes."""

from functools import partial

from riesz.inversion.data import Data
from riesz.inversion.line.solve import solve_line
from riesz.inversion.parameters.solve import solve_with_parameters
from riesz.inversion.plane.solve import solve_plane
from riesz.inversion.problem import Options
from riesz.inversion.solution import Solution, Solver
from riesz.inversion.squared import solve_squared
from riesz.runtime.threads import serial_blas


@serial_blas()
def solve(data: Data, options: Options) -> list[Solution]:
    """Fit the curves together where they share one matrix, and otherwise one by one."""
    operator, curves = data.problem.operator, range(data.problem.curves)
    plane = operator.dim == 2
    if not (plane or options.squared or operator.unknown or data.noises):
        return [solve_line(data.problem, options)]
    solver: Solver = solve_plane if plane else solve_line
    if operator.unknown:
        solver = partial(solve_with_parameters, solver=solver)
    if options.squared:
        solver = partial(solve_squared, solver=solver)
    return [solver(data.curve(curve), options) for curve in curves]
