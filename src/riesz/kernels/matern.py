"""The Matérn kernels, of any order."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any, final

import numpy as np

from riesz.checks import Array, as_positive
from riesz.engines.tables import Table
from riesz.engines.trace import polynomial, special, where_positive
from riesz.errors import InputError
from riesz.kernels.gaussian import Gaussian
from riesz.kernels.mixtures import gamma_nodes
from riesz.kernels.radial import Radial

# Beyond this order the kernel is within 0.1% of the Gaussian.
_HIGHEST_ORDER = 500
# Half-integer orders up to this are a short polynomial times an exponential.
_HIGHEST_CLOSED_FORM = 10.5
# Points closer than rounding count as one, where a rough kernel has no slope.
COINCIDENT = 1e-24
# exp(−z) is 0 from here on, and must not be multiplied by a polynomial that has overflowed.
_FAR = 800
# The range of log z² that is tabulated. Outside it, the function is 1 or 0.
_TABULATED = (-400, 16)


@final
@dataclass(frozen=True, eq=False)
class Matern(Radial):
    """k = 2^(1−ν)/Γ(ν) · z^ν K_ν(z), where z = √(2ν)·r and r is in length scales.

    Its space is the Sobolev space of order ν + d/2. Half-integer ν is fastest, and `inf` is the
    Gaussian.

    Examples
    --------
    >>> Matern(0.5, 1.0)([[0.0]], [[1.0]]).round(4)
    array([[0.3679]])
    """

    nu: float = 1.5
    lengthscale: Any = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        infinite = np.array_equal(self.nu, math.inf)
        if not infinite and as_positive(self.nu, "nu") > _HIGHEST_ORDER:
            raise InputError(f"nu is {self.nu}, above {_HIGHEST_ORDER}. Use Gaussian, its limit.")
        object.__setattr__(self, "nu", float(self.nu))

    def profile(self, r2: Any) -> Any:
        if self.nu == math.inf:
            return Gaussian().profile(r2)
        return bessel_profile(self.nu, 2 * self.nu * r2)

    def gaussian_mixture(self) -> tuple[Array, Array]:
        """The length scales, relative to this one's, and weights of Gaussians that add up to it."""
        if self.nu == math.inf:
            return Gaussian().gaussian_mixture()
        nodes, weights = gamma_nodes(self.nu)
        return np.sqrt(nodes / self.nu), weights


def bessel_profile(nu: float, z2: Any) -> Any:
    """z^ν K_ν(z) as a function of z², scaled to be 1 at 0 where ν > 0.

    Its derivative in z² is a multiple of the same function of order ν − 1.
    """
    if nu < 0:
        return where_positive(z2 - COINCIDENT, bessel_profile(-nu, z2) * z2**nu, 0)
    if nu % 1 == 0.5 and nu <= _HIGHEST_CLOSED_FORM:
        z = np.sqrt(z2)
        value = np.exp(-z) * polynomial(half_integer_coefficients(int(nu)), np.minimum(z, _FAR))
    else:
        value = _table(nu)(np.log(np.maximum(z2, 1e-300)))
    if nu == 0:
        value = where_positive(z2 - COINCIDENT, value, 0)
    ratio = math.exp(_log_scale(nu - 1) - _log_scale(nu))
    return special(value, z2, lambda: -ratio / 2 * bessel_profile(nu - 1, z2))


def _log_scale(nu: float) -> float:
    """The logarithm of what z^ν K_ν(z) is divided by."""
    return (abs(nu) - 1) * math.log(2) + math.lgamma(abs(nu)) if nu else 0.0


def half_integer_coefficients(p: int) -> list[Fraction]:
    """The polynomial in z that multiplies exp(−z) at order p + 1/2, lowest power first."""
    return [Fraction(2**k * math.comb(p, k), math.perm(2 * p, k)) for k in range(p + 1)]


@lru_cache(maxsize=32)
def _table(nu: float) -> Table:
    lower, upper = _TABULATED
    return Table(
        lambda u: _by_recurrence(nu, np.exp(u / 2)), lower, upper, pieces=8 * (upper - lower)
    )


def _by_recurrence(nu: float, z: np.ndarray) -> np.ndarray:
    """Climb from orders below 2, since K_ν itself overflows at high orders."""
    from scipy.special import kv

    def direct(order: float) -> np.ndarray:
        return z**order * kv(order, z) / math.exp(_log_scale(order))

    if nu <= 2:
        return direct(nu)
    steps = math.ceil(nu - 2)
    below, value = direct(nu - steps - 1), direct(nu - steps)
    for order in nu - np.arange(steps, 0, -1):
        below, value = value, value + z**2 / (4 * order * (order - 1)) * below
    return value
