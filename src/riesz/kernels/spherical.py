"""The Sobolev kernels of the sphere."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, final

import numpy as np

from riesz.checks import Array, as_positive
from riesz.engines.formula import FOLDED, SQUARED_DIFFERENCE, Formula
from riesz.engines.tables import Table
from riesz.engines.trace import where_positive
from riesz.errors import InputError
from riesz.kernels.radial import Radial
from riesz.measures import Measure, Sphere

# The range of log r² that is tabulated: from below the rounding of unit vectors to beyond 4.
_TABULATED = (-80, 2)
# Nearer than this to the order at which the kernel is infinite, its integral is slow to sum.
_MARGIN = 0.01
# Beyond this order, all degrees but the first are lost in rounding.
_HIGHEST_ORDER = 50


@final
@dataclass(frozen=True, eq=False)
class Spherical(Radial):
    """The Sobolev space of order s on the unit vectors of R^dim.

    Its eigenvalue on the spherical harmonics of degree ℓ is (1 + ℓ)^(−2s), so its mean over the
    sphere is 1.

    Parameters
    ----------
    smoothness : float
        The order s, above (dim − 1) / 2.

    Examples
    --------
    >>> north = [[0.0, 0.0, 1.0]]
    >>> Spherical(1.5)(north).round(4)  # 2ζ(2) − ζ(3)
    array([[2.0878]])
    """

    smoothness: float = 1.5

    def __post_init__(self) -> None:
        if as_positive(self.smoothness, "smoothness") > _HIGHEST_ORDER:
            raise InputError(f"smoothness is {self.smoothness}, above {_HIGHEST_ORDER}. Use less.")

    def trace(self, dim: int) -> Formula:
        table, peak = _tabulate(float(self.smoothness), dim)
        r2: Any = FOLDED
        away = table(np.log(np.maximum(r2, 1e-300)))
        return Formula(SQUARED_DIFFERENCE, where_positive(r2, away, peak))

    def constant_mean(self, over: Measure) -> float | None:
        return 1.0 if isinstance(over, Sphere) else None

    def power(self, theta: float) -> "Spherical":
        return Spherical(self.smoothness * as_positive(theta, "theta"))

    def checked(self, X: Any, name: str) -> Array:
        X = super().checked(X, name)
        lengths, least = np.linalg.norm(X, axis=1), (X.shape[1] - 1) / 2 + _MARGIN
        if X.shape[1] < 2 or not (inside := Sphere(X.shape[1]).contains(X)).all():
            found = "one coordinate" if X.shape[1] < 2 else f"length {float(lengths[~inside][0]):g}"
            raise InputError(
                f"{name} has a row of {found}, but the Spherical kernel takes unit vectors. "
                "Divide each row by its length."
            )
        if self.smoothness < least:
            raise InputError(
                f"smoothness is {self.smoothness}, too low for a finite kernel on unit vectors "
                f"with {X.shape[1]} coordinates. Use at least {least:g}."
            )
        return X / lengths[:, None]


@lru_cache(maxsize=32)
def _tabulate(order: float, dim: int) -> tuple[Table, float]:
    """Return the kernel as a function of log r², and its value at r = 0.

    The Poisson kernel of radius e^−u has the eigenvalues e^−uℓ. Their mean when u has the Gamma
    law of shape 2s is (1 + ℓ)^(−2s). The trapezoid rule in log u converges geometrically.
    """
    step = 0.6 / math.sqrt(2 * order + dim + 4)

    def mean_of_poisson(log_r2: Array, lowest: float) -> Array:
        log_u = np.arange(round(lowest / step), round(math.log(60 + 5 * order) / step)) * step
        u = np.exp(log_u)
        log_gap = log_u + np.log(-np.expm1(-u - 1e-300) / (u + 1e-300))  # log(1 − e^−u)
        distance = np.logaddexp(2 * log_gap, log_r2[..., None] - u)
        log_poisson = log_gap + np.log1p(np.exp(-u)) - dim / 2 * distance
        return step * np.exp(log_poisson + 2 * order * log_u - u - math.lgamma(2 * order)).sum(-1)

    lower, upper = _TABULATED
    table = Table(
        lambda v: mean_of_poisson(v, lower / 2 - 20), lower, upper, pieces=8 * (upper - lower)
    )
    return table, float(mean_of_poisson(np.array(-np.inf), -10 - 40 / (2 * order - dim + 1)))
