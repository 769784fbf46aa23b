"""A table of data through a product whose factors hold unknown numbers, as in a T1–T2 map.

Each number is fitted on a line, to one weighted sum of the table. That leaves a plain table, which
is many times quicker to invert than one with a further unpenalised column.
"""

from dataclasses import replace

import numpy as np

from riesz.checks import Array
from riesz.inversion.fit import Fit
from riesz.inversion.line import fit_line
from riesz.inversion.nonlinear import fit_unknown, sensitivity
from riesz.inversion.plane.fit import fit_plane
from riesz.inversion.plane.system import as_table
from riesz.inversion.problem import Options, Problem
from riesz.operators import Grid, Product

# A line needs this many points to tell such a number from f and the noise.
FEWEST_POINTS = 5


def fit_calibrated(problem: Problem, options: Options) -> Fit:
    """Fit f and the unknown numbers of an operator on a plane."""
    table = as_table(problem)
    if not (table and isinstance(problem.operator, Product)) or min(table[2].shape) < FEWEST_POINTS:
        return fit_unknown(problem, options, fit_plane)
    places, y, before = table[:2], problem.y[table[2], 0], problem.operator.factors()
    left, _, right = np.linalg.svd(y, full_matrices=False)
    sums, after = [y @ abs(right[0]), abs(left[:, 0]) @ y], list(before)
    automatic = replace(options, kernel=None, regularization="auto", nodes=None)
    for along, (factor, x, curve) in enumerate(zip(before, places, sums, strict=True)):
        if factor.unknown is not None:
            line = Problem(factor, x, curve[:, None], np.zeros((len(x), 0)), np.ones(len(x)), None)
            after[along] = fit_unknown(line, automatic, fit_line).operator
    operator = Product(*after)

    def nuisance(grid: Grid, values: Array) -> Array:
        one_each = Product(before[0], after[1]), Product(after[0], before[1])
        return np.hstack([sensitivity(A, problem.x, grid, values) for A in one_each if A.unknown])

    return fit_plane(replace(problem, operator=operator), options, nuisance)
