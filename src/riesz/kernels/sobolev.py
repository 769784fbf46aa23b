"""The unanchored Sobolev kernels of the unit cube."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, final

import numpy as np

from riesz.checks import Array, as_count
from riesz.errors import InputError
from riesz.kernels.korobov import HIGHEST_ORDER, bernoulli_polynomial, periodic_mean
from riesz.kernels.separable import Separable
from riesz.measures import Measure


@final
@dataclass(frozen=True, eq=False)
class Sobolev(Separable):
    """The functions on the unit cube with α square-integrable derivatives in each coordinate.

    With b_i = B_i / i! for the Bernoulli polynomials B_i, each factor of the kernel is
    1 + γ_j (Σ_{i=1..α} b_i(x) b_i(y) − (−1)^α b_2α(|x − y|)).

    Parameters
    ----------
    smoothness : int
        The order α.
    importance : float or array_like of shape (dim,)
        The γ_j.

    Examples
    --------
    >>> Sobolev(1)([[0.0]], [[1.0]]).round(4)
    array([[0.8333]])
    """

    smoothness: int = 1
    importance: Any = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        order = as_count(self.smoothness, "smoothness", most=HIGHEST_ORDER)
        object.__setattr__(self, "smoothness", order)

    def factor(self, x: Any, y: Any, importance: Any) -> Any:
        order = self.smoothness
        smooth = sum(_scaled(i, x) * _scaled(i, y) for i in range(1, order + 1))
        return 1 + importance * (smooth - (-1) ** order * _scaled(2 * order, np.abs(x - y)))

    def constant_mean(self, over: Measure) -> float | None:
        if periodic_mean(self.importance, over) is None:
            return None
        self.checked(over.from_unit(np.outer([0, 1], np.ones(over.dim))), "over")
        return over.mass

    def checked(self, X: Any, name: str) -> Array:
        X = super().checked(X, name)
        if len(X) and not 0 <= X.min() <= X.max() <= 1:
            raise InputError(
                f"{name} runs from {float(X.min()):g} to {float(X.max()):g}, but the Sobolev "
                "kernel lives on the unit cube. Rescale the points, or use Matern."
            )
        return X


def _scaled(degree: int, x: Any) -> Any:
    return bernoulli_polynomial(degree, x) * Fraction(1, math.factorial(degree))
