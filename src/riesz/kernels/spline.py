"""Polyharmonic splines."""

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from riesz.checks import Array, as_count
from riesz.engines.formula import FOLDED, SQUARED_DIFFERENCE, Formula
from riesz.engines.trace import where_positive
from riesz.kernels.radial import Radial
from riesz.runtime import memory


@dataclass(frozen=True, eq=False)
class Spline(Radial):
    """The kernel that penalises derivatives of this order, and no polynomial of lower degree.

    It is ±r^β, times log r where β is even, with β = 2·order − d, or 1 where that is less. Order 2
    gives the cubic spline on a line and the thin-plate spline in a plane. It is positive definite
    only on weights that are orthogonal to its `null_space`.

    Examples
    --------
    >>> Spline(2)([[0.0]], [[2.0]])
    array([[8.]])
    """

    order: int = 2
    lengthscale: Any = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "order", as_count(self.order, "order", most=10))

    def profile(self, r2: Any, dim: int = 1) -> Any:
        exponent = max(2 * self.order - dim, 1)
        value = (-1) ** (exponent // 2 + 1) * r2 ** (exponent / 2)
        return value if exponent % 2 else where_positive(r2, value * np.log(r2) / 2, 0)

    def trace(self, dim: int) -> Formula:
        return Formula(SQUARED_DIFFERENCE, self.profile(FOLDED, dim))

    def null_space(self, X: Any) -> Array:
        Z = self.prepare(self.checked(X, "X"))
        count = math.comb(Z.shape[1] + self.order - 1, self.order - 1)
        memory.require(16 * len(Z) * count, f"The null space of {self}", "Use a lower order.")
        monomials = (
            Z[:, list(axes)].prod(axis=1)
            for degree in range(1, self.order)
            for axes in combinations_with_replacement(range(Z.shape[1]), degree)
        )
        return np.stack([np.ones_like(Z[:, 0]), *monomials], axis=1)
