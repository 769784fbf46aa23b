"""A plane whose operator holds unknown parameters, such as the inversion factor of a T1–T2 map.

The parameters are fitted first. That keeps a table a table, which is many times quicker to invert
than one with further unpenalised columns. Only the draws behind the band leave those columns free.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar

from riesz.checks import Array
from riesz.gaussian.noise import Independent
from riesz.inversion.functionals import integrating
from riesz.inversion.line.solve import solve_line
from riesz.inversion.parameters.jointly import sensitivity, solve_jointly
from riesz.inversion.plane.design import PlaneDesign, Table, as_table
from riesz.inversion.plane.selection import candidate
from riesz.inversion.plane.solve import solve_plane
from riesz.inversion.problem import Options, Problem
from riesz.inversion.solution import Solution
from riesz.kernels import Matern
from riesz.operators import Grid, Operator, Product

# A line needs this many points to tell such a parameter from f and the noise.
FEWEST_POINTS = 5
# The parameter is sought between these multiples of its start.
SCAN = np.exp([-3.0, -1.0, -0.5, -0.2, 0.0, 0.3, 2.0])
# The evidence of a signed f hardly depends on the grid, so this many nodes do.
NODES = 24
# A sum of the table is enough if the waits show this share of the recovery, from start to plateau.
SHOWN = 0.9


def solve_beforehand(problem: Problem, options: Options) -> Solution | None:
    """Fit the parameters of a product and then f, or return None if that would gain nothing."""
    if not isinstance(operator := problem.operator, Product):
        return None
    table = as_table(problem)
    if not options.nonnegative:
        fitted = _most_probable(problem, operator)
    elif table and min(table.rows.shape) >= FEWEST_POINTS:
        fitted = _on_table(problem, operator, table, options)
    elif operator.first.unknown and operator.second.unknown:
        fitted = _on_plane(problem, _most_probable(problem, operator), [0, 1], options)
    else:
        return None

    def nuisance(grid: Grid, values: Array) -> Array:
        one_each = Product(operator.first, fitted.second), Product(fitted.first, operator.second)
        return np.hstack([sensitivity(A, problem.x, grid, values) for A in one_each if A.unknown])

    return solve_plane(replace(problem, operator=fitted), options, nuisance)


def _most_probable(problem: Problem, operator: Product) -> Product:
    """Maximise the evidence, which sums over f.

    The best pair of a parameter and an f would not do. Where the data barely tell them apart, it
    makes the parameter huge, so that f can be small.
    """
    grid = operator.grid(NODES, degree=1)
    kernel = Matern(0.5, [axis.span / 4 for axis in grid.axes])
    sides = operator.factors()
    unknown = [along for along, side in enumerate(sides) if side.unknown]
    found = [side.given(side.unknown.start) if side.unknown else side for side in sides]

    def score(along: int, trial: Operator) -> float:
        both = Product(*(trial if i == along else side for i, side in enumerate(found)))
        design = PlaneDesign.of(replace(problem, operator=both), grid)
        return candidate(design.reduced, kernel).score[0]

    for along in unknown * len(unknown):
        found[along] = _best(sides[along], partial(score, along))
    return Product(*found)


def _best(side: Operator, score: Callable[[Operator], float]) -> Operator:
    unknown = side.unknown
    assert unknown

    def cost(value: float) -> float:
        return ((value - unknown.mean) / unknown.deviation) ** 2 / 2 - score(side.given(value))

    values = unknown.start * SCAN
    best = 1 + int(np.argmin([cost(value) for value in values[1:-1]]))
    return side.given(minimize_scalar(cost, bounds=values[[best - 1, best + 1]]).x)


def _on_table(problem: Problem, operator: Product, table: Table, options: Options) -> Product:
    """Fit each parameter to a weighted sum of the table. On a line, f ≥ 0 is cheap to impose.

    Where part of the recovery is missing, a sum confuses the parameter with mass outside the waits.
    The whole table is fitted then, since its other axis tells the peaks apart.
    """
    *places, rows = table
    y, found, unsure = problem.y[rows, 0], list(operator.factors()), []
    left, _, right = np.linalg.svd(y, full_matrices=False)
    sums = y @ abs(right[0]), abs(left[:, 0]) @ y
    automatic = replace(options, kernel=None, regularization="auto", nodes=None)
    for along, (x, curve) in enumerate(zip(places, sums, strict=True)):
        if found[along].unknown:
            free, white = np.zeros((len(x), 0)), Independent(np.ones(len(x)))
            line = Problem(found[along], x, curve[:, None], free, white, None)
            fit = solve_jointly(line, automatic, solve_line)
            found[along] = fit.operator
            shown = np.ptp(sensitivity(line.operator, x, fit.grid, fit.values))
            if shown < SHOWN * (integrating(fit, None) @ fit.values)[0]:
                unsure.append(along)
    return _on_plane(problem, Product(*found), unsure, automatic)


def _on_plane(problem: Problem, fitted: Product, axes: list[int], options: Options) -> Product:
    """Fit the parameter along each of these axes again, together with the whole of f."""
    asked, options = problem.operator.factors() or (), replace(options, nodes=fitted.plane_nodes)
    found = list(fitted.factors())
    for along in axes:
        found[along] = asked[along]
        fit = solve_jointly(replace(problem, operator=Product(*found)), options, solve_plane)
        found = list(fit.operator.factors() or ())
    return Product(*found)
