"""What a grid misses of a non-negative peak that is narrower than its cells.

A signed function can imitate such a peak with negative side lobes. One that is ≥ 0 cannot, so
however fine the grid, clean enough data leave a misfit that is no fault of theirs.
"""

import numpy as np
from scipy.ndimage import correlate1d, maximum_filter1d

from riesz.checks import Array
from riesz.inversion.design import Design

# In squared cells, a hat function has the variance 1/6. Sharing a point mass between two
# neighbouring hats adds at most 1/4.
ADDED_VARIANCE = 1 / 6 + 1 / 4
# A top is as narrow as the grid if its second difference exceeds this share of its height. That
# holds for a Gaussian of deviation under 1.3 cells, which ends within this many nodes of its top.
SHARP, REACH = 0.5, 4


def grid_misfit(design: Design, values: Array) -> Array:
    """Return, for each curve, the norm of the misfit that narrow peaks in f ≥ 0 can leave.

    By Taylor's theorem, blurring f with the variance v changes its data by (v/2)·Af″.
    """
    operator, grid = design.problem.operator, design.grid
    table, total = values.reshape(*grid.shape, -1), np.zeros(values.shape[1])
    finer = operator.grid(2 * max(grid.shape), degree=1)
    for along, (nodes, more) in enumerate(zip(grid.shape, finer.shape, strict=True)):
        tops = -_second_difference(table, along) > SHARP * table
        # A `Matrix` is exact on nodes of its own.
        if more > nodes and tops.any():
            narrow = table * maximum_filter1d(tops, 2 * REACH + 1, axis=along)
            blur = ADDED_VARIANCE / 2 * _second_difference(narrow, along)
            total += np.linalg.norm(design.measure(blur.reshape(values.shape)), axis=0)
    return total


def _second_difference(table: Array, along: int) -> Array:
    return correlate1d(table, [1.0, -2.0, 1.0], axis=along, mode="mirror")
