"""Rows that are copies of one another, and so share their noise."""

import numpy as np

from riesz.checks import Array

# Two x are the same if their gap is below this share of the usual gap between distinct ones.
SAME_PLACE = 1e-3
# Repeats are copies if y varies among them by less than this share of its roughness along x.
# On a plane, rows in order are not neighbours, so the signal itself counts as roughness.
SAME_VALUE = {1: 0.02, 2: 1e-5}


def originals(x: Array, y: Array) -> tuple[Array, Array]:
    """Return the rows to fit, and for every row the position of its original among them.

    True repeats differ by their noise, and all are kept. Copies would pass for proof that there
    is no noise.

    Examples
    --------
    >>> originals(np.array([1, 2, 3, 1]), np.array([[5.0], [9.0], [2.0], [5.0]]))
    (array([0, 1, 2]), array([0, 1, 2, 0]))
    """
    everything = np.arange(len(x))
    if len(x) < 4:
        return everything, everything
    cells = [_places(coordinate) for coordinate in np.atleast_2d(x.T)]
    order = np.lexsort(cells[::-1])
    repeated = ~np.diff(np.array(cells)[:, order]).any(axis=0)
    first = order[np.append(True, ~repeated)]
    if len(first) < 3 or not repeated.any():
        return everything, everything
    # A copy is judged against its neighbour, so that chance ties in true repeats do not count.
    scatter = abs(y[order[1:][repeated]] - y[order[:-1][repeated]]).mean(axis=0)
    if np.any(scatter > SAME_VALUE[x.ndim] * np.median(abs(np.diff(y[first], 2, axis=0)), axis=0)):
        return everything, everything
    source = np.empty(len(x), dtype=int)
    source[order] = first[np.append(0, np.cumsum(~repeated))]
    rows, positions = np.unique(source, return_inverse=True)
    return rows, positions


def _places(x: Array) -> Array:
    """Number the distinct values of one coordinate in increasing order."""
    order = np.argsort(x, kind="stable")
    gaps, places = np.diff(x[order]), np.zeros(len(x), dtype=int)
    places[order[1:]] = np.cumsum(gaps > SAME_PLACE * np.quantile(gaps, 0.75))
    return places
