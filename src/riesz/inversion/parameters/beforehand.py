"""A product whose factors hold unknown parameters, such as the inversion factor of a T1–T2 map.

The parameters are fitted first. That keeps a table a table, which is many times quicker to invert
than one with further unpenalised columns. Only the draws behind the band leave those columns free.
"""

from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np
from scipy.optimize import minimize_scalar

from riesz.checks import Array
from riesz.inversion.arguments import Values
from riesz.inversion.data import prepare
from riesz.inversion.functionals import integrating
from riesz.inversion.line.solve import solve_line
from riesz.inversion.parameters.jointly import Joined, Jointly, Tangent
from riesz.inversion.plane.design import PlaneDesign, Table, as_table
from riesz.inversion.plane.selection import candidate
from riesz.inversion.plane.solve import solve_plane
from riesz.inversion.problem import Start
from riesz.kernels import Matern
from riesz.operators import Grid, Product

# A line needs this many points to tell such a parameter from f and the noise.
FEWEST_POINTS = 5
# The parameter is sought at these shares of its range, and between the neighbours of the best.
SCAN = np.array([-3.0, -0.25, 0.4, 0.75, 1.0, 1.4, 3.5])
# The evidence of a signed f hardly depends on the grid, so this many nodes do.
NODES = 24
# A sum of the table is enough if the waits show this share of the recovery, from start to plateau.
SHOWN = 0.9


def solve_beforehand(jointly: Jointly) -> Joined | None:
    """Fit the parameters of a product and then f, or return None if that would gain nothing."""
    problem, options, forward = jointly.problem, jointly.options, jointly.forward
    names, table = list(forward.unknowns), as_table(problem)
    # Only a prior keeps the evidence's search in bounds.
    plain = all(unknown.prior for unknown in forward.unknowns.values()) and not options.squared
    if not (plain and isinstance(problem.operator, Product)):
        return None
    if not options.nonnegative:
        values = _most_probable(jointly)
    elif table and min(table.rows.shape) >= FEWEST_POINTS:
        values = _on_table(jointly, problem.operator, table)
    else:
        return None

    def effects(grid: Grid, f: Array) -> dict[str, Array]:
        baseline = np.zeros((problem.free.shape[1], 1))
        return jointly.effects(values, names, Start(grid, f, f, baseline, f, values))

    def nuisance(grid: Grid, f: Array) -> Array:
        return np.hstack(list(effects(grid, f).values()))

    fit = replace(solve_plane(forward.at(problem, values), options, nuisance), parameters=values)
    linearised = jointly.linearised(values, effects(fit.grid, fit.values), fit.start)
    return Joined(fit, Tangent(fit, linearised, values))


def _most_probable(jointly: Jointly) -> Values:
    """Maximise the evidence, which sums over f.

    The best pair of a parameter and an f would not do. Where the data barely tell them apart, it
    makes the parameter huge, so that f can be small.
    """
    unknowns, grid = jointly.forward.unknowns, jointly.problem.operator.grid(NODES, degree=1)
    kernel = Matern(0.5, [axis.span / 4 for axis in grid.axes])
    values = {name: unknown.start or unknown.high for name, unknown in unknowns.items()}

    def cost(name: str, value: float) -> float:
        design = PlaneDesign.of(jointly.forward.at(jointly.problem, values | {name: value}), grid)
        mean, deviation = unknowns[name].prior or (value, 1)
        return ((value - mean) / deviation) ** 2 / 2 - candidate(design.reduced, kernel).score[0]

    for name in list(unknowns) * len(unknowns):
        unknown = unknowns[name]
        trials = np.clip([unknown.moved(unknown.low, share) for share in SCAN], *unknown.reach)
        best = 1 + int(np.argmin([cost(name, value) for value in trials[1:-1]]))
        bounds = trials[[best - 1, best + 1]]
        values[name] = float(minimize_scalar(partial(cost, name), bounds=bounds).x)
    return values


def _on_table(jointly: Jointly, operator: Product, table: Table) -> Values:
    """Fit each parameter to a weighted sum of the table. On a line, f ≥ 0 is cheap to impose.

    Where part of the recovery is missing, a sum confuses the parameter with mass outside the waits.
    The whole table is fitted then, since its other axis tells the peaks apart.
    """
    *places, rows = table
    y, automatic = jointly.problem.y[rows, 0], jointly.options.automatic
    left, _, right = np.linalg.svd(y, full_matrices=False)
    sums, unsure = (y @ abs(right[0]), abs(left[:, 0]) @ y), []
    found: list[float] = []
    for side, x, curve in zip(operator.factors(), places, sums, strict=True):
        data = prepare(side, x, curve, noise="white")
        line, unknowns = (
            Jointly(data.problem, automatic, data.forward, solve_line),
            data.forward.unknowns,
        )
        if unknowns:
            starts = {name: unknown.start or unknown.high for name, unknown in unknowns.items()}
            fit = line.fit(starts, list(starts)).fit
            effects, area = (
                line.effects(fit.parameters, list(starts), fit.start),
                integrating(fit, None),
            )
            found += fit.parameters.values()
            unsure += [np.ptp(each) < SHOWN * (area @ fit.values)[0] for each in effects.values()]
    values = dict(zip(jointly.forward.unknowns, found, strict=True))
    if any(unsure):
        whole = replace(jointly, options=replace(automatic, nodes=operator.plane_nodes))
        values = whole.fit(values, list(compress(values, unsure))).fit.parameters
    return values
