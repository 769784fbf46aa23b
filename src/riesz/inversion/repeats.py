"""Rows that are copies of one another, and so share their noise."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter1d

from riesz.checks import Array

# Two x are the same if their gap is below this share of the widest among so many around it.
SAME_PLACE, GAPS_AROUND = 0.02, 33
# Repeats are copies if y varies among them by less than this share of its roughness along x,
# where true repeats give 2.4. On a plane the signal itself counts as roughness, since rows in
# order are not neighbours.
SAME_VALUE = {1: 0.4, 2: 1e-4}
# Among copies, a step in y of more than this many times the usual one starts another original.
APART = 4.0
# Roughness is what a polynomial leaves of this many neighbours, in at most this many places.
WINDOW, MOST_WINDOWS = 5, 1000


def originals(x: Array, y: Array, noise: Array | float = np.inf) -> tuple[Array, Array]:
    """Return the rows to fit, and for every row the position of its original among them.

    True repeats differ by their noise, and all are kept. Copies would pass for proof that there
    is no noise. `noise` is each curve's stated level.

    Examples
    --------
    >>> originals(np.array([1, 2, 3, 1]), np.array([[5.0], [9.0], [2.0], [5.0]]))
    (array([0, 1, 2]), array([0, 1, 2, 0]))
    """
    everything = np.arange(len(x))
    if len(x) < 4:
        return everything, everything
    coordinates = np.atleast_2d(x.T)
    cells = np.array([_places(coordinate) for coordinate in coordinates])
    order = np.lexsort([coordinates[0], *cells[::-1]])
    repeated: Array = ~np.diff(cells[:, order]).any(axis=0)
    first = order[np.append(True, ~repeated)]
    if len(first) < 3 or not repeated.any():
        return everything, everything
    steps = abs(y[order[1:][repeated]] - y[order[:-1][repeated]])
    # The upper quartile minds neither chance ties in true repeats nor a few close originals.
    scatter = np.quantile(steps, 0.75, axis=0)
    roughness = _roughness(x[first] if x.ndim == 1 else np.arange(len(first)), y[first])
    limit = SAME_VALUE[x.ndim] * np.minimum(roughness, noise)
    if np.any(scatter > limit) or not limit.any():
        return everything, everything
    repeated[repeated] = (steps <= APART * scatter + 1e-6 * limit).all(axis=1)
    starts = np.append(True, ~repeated)
    source = np.empty(len(x), dtype=int)
    source[order] = np.minimum.reduceat(order, np.flatnonzero(starts))[np.cumsum(starts) - 1]
    rows, positions = np.unique(source, return_inverse=True)
    return rows, positions


def merged(y: Array, rows: Array, positions: Array) -> Array:
    """Return the mean of each original and its copies, which loses nothing if they are true."""
    if len(rows) == len(y):
        return y
    excess = np.zeros_like(y[rows])
    np.add.at(excess, positions, y - y[rows][positions])
    return y[rows] + excess / np.bincount(positions)[:, None]


def _places(x: Array) -> Array:
    """Number the distinct values of one coordinate in increasing order."""
    order = np.argsort(x, kind="stable")
    gaps, places = np.diff(x[order]), np.zeros(len(x), dtype=int)
    places[order[1:]] = np.cumsum(gaps > SAME_PLACE * maximum_filter1d(gaps, GAPS_AROUND))
    return places


def _roughness(x: Array, y: Array) -> Array:
    """Return the median of each curve's divided differences, scaled to the size of its noise."""
    size, stride = min(WINDOW, len(x)), 1 + len(x) // MOST_WINDOWS
    near, values = (sliding_window_view(each, size, axis=0)[::stride] for each in (x, y))
    gaps = (near[:, :, None] - near[:, None]) / np.ptp(near, axis=1)[:, None, None]
    weights = 1 / (gaps + np.eye(size)).prod(axis=2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    return np.median(abs(np.einsum("wk,wck->wc", weights, values)), axis=0)
