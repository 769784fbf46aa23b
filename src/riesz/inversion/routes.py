"""Which way of solving a problem takes."""

from dataclasses import replace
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
    plane, curves = data.problem.operator.dim == 2, range(data.problem.curves)
    if not (data.forward.unknowns or plane or options.squared or data.noises):
        return [solve_line(data.problem, options)]
    return [_solver(data, options, curve)(data.curve(curve), options) for curve in curves]


def _solver(data: Data, options: Options, curve: int) -> Solver:
    solver: Solver = solve_plane if data.problem.operator.dim == 2 else solve_line
    if options.squared:
        solver = partial(solve_squared, solver=solver)
    if data.forward.unknowns:
        forward = replace(data.forward, curve=curve)
        solver = partial(solve_with_parameters, forward=forward, solver=solver)
    return solver
