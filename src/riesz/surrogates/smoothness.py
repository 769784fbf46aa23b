"""The order of smoothness that a sequence of polynomial coefficients shows.

The scale is Sobolev's: at order s, squared coefficients fall as k^−(2s + 1). A jump has order 1/2,
a kink 3/2, and each further continuous derivative adds 1.
"""

from collections.abc import Callable

import numpy as np

from riesz.checks import Array

HIGHEST = 5.0  # a few dozen coefficients cannot tell a higher order from an analytic function
CLEAR = 10  # a squared coefficient this many times its noise is taken as seen


def of_energies(energies: Array, noise: float) -> float:
    """The lowest order over the rows of squared coefficients, which start at degree 0."""
    orders = [_order(row[1:], CLEAR * noise + 1e-24 * energies.max()) for row in energies]
    return float(np.fmin.reduce(orders))


def of_curve(curve: Callable[[Array], Array], low: float, high: float, noise: float) -> float:
    """The order of a curve on an interval, from its Chebyshev coefficients."""
    series = np.polynomial.Chebyshev.interpolate(curve, 255, domain=[low, high])
    return of_energies(series.coef[None, :65] ** 2, noise)


def _order(energies: Array, floor: float) -> float:
    seen = np.flatnonzero(energies > floor)
    if not len(seen):
        return np.nan
    # Coefficients oscillate, and symmetry cancels every second one, so their envelope is used.
    last = seen[-1] + 1
    envelope = np.log(np.maximum.accumulate(energies[last - 1 :: -1])[::-1])
    envelope, degrees = np.r_[envelope, np.log(floor)], np.log(np.r_[1 : last + 1, last + 2])
    upper = slice(last // 3, None)
    order = (-np.polyfit(degrees[upper], envelope[upper], 1)[0] - 1) / 2
    return np.inf if order > HIGHEST else max(order, 0.0) if last >= 4 else np.nan
