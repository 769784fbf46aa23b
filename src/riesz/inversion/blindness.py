"""Parts of the domain that the data cannot see.

A smooth kernel that suits the visible part would carry its curve on into them with confidence.
So their band gains a rough function, as large as f is elsewhere.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np

from riesz import factors
from riesz.checks import Array
from riesz.operators import Axis, Grid

# The number of triangular test peaks along each axis, on a line and on a plane.
PEAKS = {1: 25, 2: 9}
# A peak that moves the data by this many noise levels counts as seen.
VISIBLE = 2.0


def blindness(measure: Callable[[Array], Array], grid: Grid, values: Array, sigma: Array) -> Array:
    """Return, from 0 to 1, how well a peak as tall as f could hide at each node, for each curve."""
    peaks = _peaks(grid)
    strength = np.linalg.norm(measure(peaks), axis=0)
    # Even the best-seen peak can be faint in very noisy data, which is not blindness.
    faint = np.minimum(VISIBLE * sigma / (abs(values).max(axis=0) + 1e-290), strength.max() / 10)
    return np.maximum(1 - (peaks @ strength)[:, None] / (faint + 1e-290), 0)


def unseen_root(grid: Grid, blind: Array, values: Array, curve: int) -> Array:
    """Return the root of the covariance that one curve's band gains."""
    return abs(values[:, curve]).max() * factors.BAND_UNSEEN * blind[:, [curve]] * _peaks(grid)


def _peaks(grid: Grid) -> Array:
    coarse = (Axis.even(a.knots[[0, -1]], min(PEAKS[len(grid.axes)], len(a)), 1) for a in grid.axes)
    sides = (few.basis(axis.knots).toarray() for few, axis in zip(coarse, grid.axes, strict=True))
    return reduce(np.kron, sides)
