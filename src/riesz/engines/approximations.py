"""The polynomial from which the compiled engines make their exponentials."""

import math
from functools import cache

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial


@cache
def exp_coefficients(degree: int, reach: float = math.log(2) / 2) -> tuple[float, ...]:
    """Rising coefficients of a near-best polynomial for exp on [−reach, reach], exact at 0."""
    taylor = Polynomial([1 / math.factorial(k + 1) for k in range(2 * degree)])
    economised = taylor.convert(kind=Chebyshev, domain=[-reach, reach]).truncate(degree)
    return (1.0, *np.asarray(economised.convert(kind=Polynomial).coef).tolist())
