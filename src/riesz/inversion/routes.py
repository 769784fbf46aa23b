"""Which way of solving a problem takes."""

from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from riesz.inversion.data import Data
from riesz.inversion.line.solve import solve_line
from riesz.inversion.noise.learned import Solved, solve_with_noise
from riesz.inversion.parameters.solve import solve_with_parameters
from riesz.inversion.plane.solve import solve_plane
from riesz.inversion.problem import Options
from riesz.inversion.solution import Solver
from riesz.inversion.squared import solve_squared
from riesz.runtime.threads import serial_blas


@serial_blas()
def solve(data: Data, options: Options) -> Solved:
    """Fit the curves together where they share one matrix, and otherwise one by one."""
    curves, plane = np.arange(data.problem.curves), data.problem.operator.dim == 2
    apart = data.forward.unknowns or plane or options.squared or data.noises
    batches = curves[:, None] if apart else [curves]
    solved = [solve_with_noise(data, c, options, _solver(data, options, c[0])) for c in batches]
    fits, accounts, whitened = (list(chain(*parts)) for parts in zip(*solved, strict=True))
    return Solved(sorted(fits, key=lambda fit: 0 not in fit.curves), accounts, whitened)


def _solver(data: Data, options: Options, curve: int) -> Solver:
    solver: Solver = solve_plane if data.problem.operator.dim == 2 else solve_line
    if options.squared:
        solver = partial(solve_squared, solver=solver)
    if data.forward.unknowns:
        forward = replace(data.forward, curve=curve)
        solver = partial(solve_with_parameters, forward=forward, solver=solver)
    return solver
