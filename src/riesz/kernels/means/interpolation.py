"""A costly function of one variable at many points, from its values at a few."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from riesz.checks import Array
from riesz.runtime.threads import serial_blas

_DEGREE = 19
# Some of the points themselves check each fit, since they lie where the detail is wanted.
_CHECKS = 6
# Fewer points than this are not worth a fit that may fail.
_FEWEST = 100
# A fit is taken if it misses by less than this share of the smallest value.
_TOLERANCE = 5e-14


def interpolated(function: Callable[[Array], Array], x: Array) -> Array:
    """Return function(x), of shape (len(x), outputs), by polynomials wherever they fit to rounding.

    Examples
    --------
    >>> x = np.linspace(-1, 2, 5000)
    >>> np.allclose(interpolated(lambda t: np.abs(t)[:, None], x)[:, 0], np.abs(x), 1e-12, 0)
    True
    """
    distinct, which = np.unique(x, return_inverse=True)
    return _by_halves(function, distinct)[which]


def _by_halves(function: Callable[[Array], Array], x: Array) -> Array:
    if len(x) < _FEWEST:
        return function(x)
    middle, radius = x[0] / 2 + x[-1] / 2, x[-1] / 2 - x[0] / 2
    nodes = middle + radius * chebyshev.chebpts1(_DEGREE + 1)
    tried = np.r_[nodes, x[np.linspace(0, len(x) - 1, _CHECKS).astype(int)]]
    values = function(tried)
    basis = chebyshev.chebvander((tried - middle) / radius, _DEGREE)
    with serial_blas():
        series = np.linalg.lstsq(basis, values)[0]
        miss = np.abs(basis @ series - values).sum(axis=1).max() + np.abs(series[-1]).sum()
        if miss < _TOLERANCE * np.abs(values).sum(axis=1).min():
            return chebyshev.chebvander((x - middle) / radius, _DEGREE) @ series
    return np.concatenate([_by_halves(function, half) for half in np.array_split(x, 2)])
