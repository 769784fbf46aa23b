"""The Korobov kernels of periodic functions, of any real order."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, final

import numpy as np

from riesz.checks import as_positive
from riesz.engines.trace import polynomial, where_positive
from riesz.errors import InputError
from riesz.kernels.coordinates import for_each_coordinate
from riesz.kernels.separable import Separable
from riesz.measures import Measure
from riesz.measures.box import Box
from riesz.measures.uniform import Uniform

# Beyond this order, all frequencies but the first are lost in rounding.
HIGHEST_ORDER = 50
# The expansion's terms fall by at least 4 each, so this many give 32 digits.
_TERMS = 54
# An exponent this close to an even number would cancel against that term of the expansion.
_NEARLY_EVEN = 0.02


@final
@dataclass(frozen=True, eq=False)
class Korobov(Separable):
    """k(x, y) = Π_j (1 + γ_j Σ_{i≥1} 2cos(2πi(x_j − y_j)) / i^(2α)), with period 1.

    Parameters
    ----------
    smoothness : float
        The order α, above 1/2. Whole orders are polynomials, and the fastest.
    importance : float or array_like of shape (dim,)
        The γ_j.

    Examples
    --------
    >>> Korobov(1, importance=0.5)([[0.0]], [[0.5]]).round(4)
    array([[0.1775]])
    >>> Korobov(3, importance=0.25).power(0.5)
    Korobov(smoothness=1.5, importance=0.5)
    """

    smoothness: float = 1
    importance: Any = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_order(self.smoothness)

    def factor(self, x: Any, y: Any, importance: Any) -> Any:
        return 1 + importance * cosine_series(self.smoothness, x - y)

    def constant_mean(self, over: Measure) -> float | None:
        return periodic_mean(self.importance, over)

    def power(self, theta: float) -> "Korobov":
        theta = as_positive(theta, "theta")
        return Korobov(self.smoothness * theta, np.power(self.importance, theta))


def require_order(smoothness: Any) -> None:
    """Refuse an order at which a series in 1 / i^(2α) diverges, or is pointless."""
    if not 0.5 < as_positive(smoothness, "smoothness") <= HIGHEST_ORDER:
        raise InputError(
            f"smoothness must be above 0.5, where the kernel becomes finite, and at most "
            f"{HIGHEST_ORDER}, not {smoothness!r}."
        )


def periodic_mean(importance: Any, over: Measure) -> float | None:
    """The mean of Π_j (1 + γ_j · a series of mean zero), if the measure spans whole periods."""
    if not isinstance(over, Uniform | Box) or not np.isfinite([over.lower, over.upper]).all():
        return None
    # No point is ever evaluated on this route, so nothing else would notice a wrong length.
    for_each_coordinate(importance, "importance", over.dim)
    sides = over.upper - over.lower
    return over.mass if sides.all() and not (sides % 1).any() else None


def cosine_series(order: float, x: Any) -> Any:
    """Σ_{i≥1} 2cos(2πix) / i^(2·order), with exact coefficients so that its mean is exactly 0."""
    if order % 1 == 0:
        degree = 2 * int(order)
        scale = -((-4 * math.pi**2) ** (degree // 2)) / math.factorial(degree)
        return scale * bernoulli_polynomial(degree, x - np.floor(x))
    squared = (x - np.floor(x + 0.5)) ** 2
    coefficients, power, excess, amplitude = _expansion(float(order))
    # The expansion's one rough term is amplitude · |x|^(2·power) · (|x|^excess − 1) / excess.
    logarithm = np.log(squared) / 2
    if abs(excess) > _NEARLY_EVEN:
        growth = (np.exp(logarithm * excess) - 1) * (1 / excess)
    else:
        taylor = [excess**k / math.factorial(k + 1) for k in range(24)]
        growth = logarithm * polynomial(taylor, logarithm)
    at_zero = 0 if power else -amplitude / excess
    rough = where_positive(squared, squared**power * growth * amplitude, at_zero)
    return polynomial(coefficients, squared) + rough


@lru_cache(maxsize=32)
def _expansion(order: float) -> tuple[list[Fraction], int, Fraction, Fraction]:
    """Expand the polylogarithm about 1, in powers of x² (DLMF 25.12.12)."""
    from mpmath import MPContext

    mp = MPContext()
    mp.dps = 90
    # Two terms are infinite at half-integer orders, and their sum is not. Step just aside.
    s = 2 * mp.mpf(order) + mp.mpf(10) ** -40
    turn, power = 2 * mp.pi, round(order - 0.5)
    terms = [2 * mp.zeta(s - 2 * k) * (-(turn**2)) ** k / mp.fac(2 * k) for k in range(_TERMS)]
    rough = mp.pi * turn ** (s - 1) / (mp.gamma(s) * mp.cospi(s / 2))
    terms[power] += rough
    excess = s - 1 - 2 * power
    *coefficients, excess, amplitude = (
        Fraction(mp.nstr(t, 40)) for t in (*terms, excess, rough * excess)
    )
    return coefficients, power, excess, amplitude


def bernoulli_polynomial(degree: int, x: Any) -> Any:
    """B_degree(x), expanded about 1/2, where it has only every second power."""
    at_half = [(Fraction(2, 2**k) - 1) * _bernoulli_number(k) for k in range(degree + 1)]
    coefficients = [math.comb(degree, k) * at_half[degree - k] for k in range(degree + 1)]
    centred = x - 0.5
    even_part = polynomial(coefficients[degree % 2 :: 2], centred * centred)
    return centred * even_part if degree % 2 else even_part


@cache
def _bernoulli_number(n: int) -> Fraction:
    earlier = sum(math.comb(n + 1, k) * _bernoulli_number(k) for k in range(n))
    return Fraction(-earlier, n + 1) if n else Fraction(1)
