"""Parts of the domain that the data cannot see.

A smooth kernel that suits the visible part would carry its curve on into them with confidence.
So their band gains a rough function, as large as f is elsewhere.
"""

from functools import reduce

import numpy as np

from riesz.checks import Array
from riesz.inversion.design import Design
from riesz.inversion.thresholds import significant
from riesz.operators import Axis, Grid

# The number of triangular test peaks along each axis, on a line and on a plane.
PEAKS = {1: 25, 2: 9}


def blindness(design: Design, values: Array, sigma: Array) -> Array:
    """Return, from 0 to 1, how well a peak as tall as f could hide at each node, for each curve."""
    peaks = probe_peaks(design.grid)
    strength = np.linalg.norm(design.measure(peaks), axis=0)
    visible = significant() * sigma / (abs(values).max(axis=0) + 1e-290)
    # Even the best-seen peak can be faint in very noisy data, which is not blindness.
    faint = np.minimum(visible, strength.max() / 10)
    return np.maximum(1 - (peaks @ strength)[:, None] / (faint + 1e-290), 0)


def probe_peaks(grid: Grid) -> Array:
    """Return triangular peaks that add up to 1, as columns."""
    coarse = (Axis.even(a.knots[[0, -1]], min(PEAKS[len(grid.axes)], len(a)), 1) for a in grid.axes)
    sides = (few.basis(axis.knots).toarray() for few, axis in zip(coarse, grid.axes, strict=True))
    return reduce(np.kron, sides)
