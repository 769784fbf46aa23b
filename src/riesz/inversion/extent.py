"""The part of a logarithmic domain in which the data show mass.

The mean of t weighs the top of such a domain by decades more than the rest. There a mass far too
small to be seen can multiply it, so over a generous domain it is bounded by little but the domain.
Its interval is useful only on the premise that what the data do not show is not there.
"""

import math
from collections.abc import Sequence

import numpy as np

from riesz.checks import Array

# A peak ends where it is this share of its height, which for a Gaussian is at three deviations.
FOOT = np.exp(-(3**2) / 2)
# Its tail may go on unseen by this factor in t, which exponentials hardly resolve.
MARGIN = 10
# An interval that is wider than this share of its estimate calls for the premise.
VAGUE = 1 / 2
# The premise is dropped if the data show mass beyond at this confidence, or by one deviation.
HINT = math.erf(2**-0.5)


def shown_up_to(nodes: Array, f: Array, positions: Sequence[float]) -> float:
    """Return the t above which nothing is shown, given the positions of the peaks of f ≥ 0.

    Examples
    --------
    >>> shown_up_to(np.array([1.0, 2, 4, 8, 16]), np.array([0, 5, 2, 0, 0.1]), [2.0])
    80.0
    """
    if not len(positions):
        return np.inf
    last = max(positions)
    beyond = nodes[(nodes > last) & (f < FOOT * np.interp(last, nodes, f))]
    return float(MARGIN * beyond.min(initial=np.inf))
