"""A plane whose operator holds unknown numbers, such as the inversion factor of a T1–T2 map.

The numbers are fitted first. That keeps a table a table, which is many times quicker to invert than
one with further unpenalised columns. Only the draws behind the band leave those columns free.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar

from riesz.checks import Array
from riesz.inversion.fit import Fit
from riesz.inversion.line import fit_line
from riesz.inversion.nonlinear import DEVIATION, USUAL, fit_unknown, sensitivity
from riesz.inversion.plane.fit import fit_plane
from riesz.inversion.plane.gram import Gram
from riesz.inversion.plane.measurement import as_table, measure
from riesz.inversion.plane.prior import Prior
from riesz.inversion.plane.search import evidence
from riesz.inversion.problem import Options, Problem
from riesz.kernels import Matern
from riesz.operators import Grid, Operator, Product

# A line needs this many points to tell such a number from f and the noise.
FEWEST_POINTS = 5
# The number is sought at these logarithms, beside its start, and then to this accuracy.
SCAN, ACCURACY = (-3.0, -1.0, -0.5, -0.2, 0.0, 0.3, 2.0), 1e-4
# The evidence of a signed f hardly depends on the grid, so this many nodes do.
NODES = 24


def fit_calibrated(problem: Problem, options: Options) -> Fit:
    """Fit f and the unknown numbers of an operator on a plane."""
    table, operator = as_table(problem), problem.operator
    if not isinstance(operator, Product):
        return fit_unknown(problem, options, fit_plane)
    if not options.nonnegative:
        fitted = _most_probable(problem, operator)
    elif table and min(table[2].shape) >= FEWEST_POINTS:
        fitted = _on_lines(operator, table[:2], problem.y[table[2], 0], options)
    else:
        return fit_unknown(problem, options, fit_plane)

    def nuisance(grid: Grid, values: Array) -> Array:
        one_each = Product(operator.first, fitted.second), Product(fitted.first, operator.second)
        return np.hstack([sensitivity(A, problem.x, grid, values) for A in one_each if A.unknown])

    return fit_plane(replace(problem, operator=fitted), options, nuisance)


def _most_probable(problem: Problem, operator: Product) -> Product:
    """Maximise the evidence, which sums over f.

    The best pair of a number and an f would not do. Where the data barely tell them apart, it
    makes the number huge, so that f can be small.
    """
    grid = operator.grid(NODES, degree=1)
    prior = Prior.of(Matern(0.5, [axis.span / 4 for axis in grid.axes]), grid)
    sides = operator.factors()
    unknown = [along for along, side in enumerate(sides) if side.unknown]
    found = [side.given(side.unknown) if side.unknown else side for side in sides]

    def score(along: int, trial: Operator) -> float:
        both = Product(*(trial if i == along else side for i, side in enumerate(found)))
        system = measure(replace(problem, operator=both), grid)
        return evidence(Gram(system, prior), problem.noise)[1].max()

    for along in unknown * len(unknown):
        found[along] = _best(sides[along], partial(score, along))
    return Product(*found)


def _best(side: Operator, score: Callable[[Operator], float]) -> Operator:
    def trial(log: float) -> Operator:
        return side.given(side.unknown * np.exp(log))

    def cost(log: float) -> float:
        return ((log - np.log(USUAL)) / DEVIATION) ** 2 / 2 - score(trial(log))

    best = 1 + int(np.argmin([cost(log) for log in SCAN[1:-1]]))
    bounds = SCAN[best - 1], SCAN[best + 1]
    return trial(minimize_scalar(cost, bounds=bounds, options={"xatol": ACCURACY}).x)


def _on_lines(operator: Product, places: tuple[Array, ...], y: Array, options: Options) -> Product:
    """Fit each number to a weighted sum of the table. On a line, f ≥ 0 is cheap to impose."""
    left, _, right = np.linalg.svd(y, full_matrices=False)
    sums, found = [y @ abs(right[0]), abs(left[:, 0]) @ y], list(operator.factors())
    automatic = replace(options, kernel=None, regularization="auto", nodes=None)
    for along, (x, curve) in enumerate(zip(places, sums, strict=True)):
        if found[along].unknown:
            free, weights = np.zeros((len(x), 0)), np.ones(len(x))
            line = Problem(found[along], x, curve[:, None], free, weights, None)
            found[along] = fit_unknown(line, automatic, fit_line).operator
    return Product(*found)
