"""Rows that are copies of one another, and so share their noise."""

import numpy as np

from riesz.checks import Array

# Two x are the same if their gap is below this share of the usual gap between distinct ones.
SAME_PLACE = 1e-3
# Repeats are copies if y varies among them by less than this share of its roughness along x.
SAME_VALUE = 0.02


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
    order = np.argsort(x, kind="stable") if x.ndim == 1 else everything[:0]
    gaps = np.diff(x[order])
    if len(gaps) < 3:
        return everything, everything
    repeated = gaps <= SAME_PLACE * np.quantile(gaps, 0.75)
    first = order[np.append(True, ~repeated)]
    if len(first) < 3 or not repeated.any():
        return everything, everything
    # A copy is judged against its neighbour, so that chance ties in true repeats do not count.
    scatter = abs(y[order[1:][repeated]] - y[order[:-1][repeated]]).mean(axis=0)
    if np.any(scatter > SAME_VALUE * np.median(abs(np.diff(y[first], 2, axis=0)), axis=0)):
        return everything, everything
    source = np.empty(len(x), dtype=int)
    source[order] = first[np.append(0, np.cumsum(~repeated))]
    rows, positions = np.unique(source, return_inverse=True)
    return rows, positions
