"""The Korobov kernels of periodic functions."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from riesz.checks import as_count
from riesz.engines.trace import polynomial
from riesz.kernels.separable import Separable


@dataclass(frozen=True, eq=False)
class Korobov(Separable):
    """k(x, y) = Π_j (1 + γ_j Σ_{i≥1} 2cos(2πi(x_j − y_j)) / i^(2α)), of smoothness α.

    Examples
    --------
    >>> Korobov(1, importance=0.5)([[0.0]], [[0.5]]).round(4)
    array([[0.1775]])
    """

    smoothness: float = 1
    importance: Any = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        as_count(self.smoothness, "smoothness")

    def factor(self, x: Any, y: Any, importance: Any) -> Any:
        degree = 2 * int(self.smoothness)
        scale = -((-4 * math.pi**2) ** (degree // 2)) / math.factorial(degree)
        return 1 + importance * scale * bernoulli_polynomial(degree, x - y - np.floor(x - y))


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
