"""Kernels that depend on the dot product alone."""

from dataclasses import dataclass
from typing import final

from riesz.checks import Array, as_count, as_positive
from riesz.engines.formula import FOLDED, PRODUCT, Formula
from riesz.engines.linalg import matmul
from riesz.engines.trace import parameter
from riesz.kernels.folded import Folded


@final
@dataclass(frozen=True, eq=False)
class Linear(Folded):
    """k(x, y) = x · y.

    Examples
    --------
    >>> Linear()([[1.0, 2.0]], [[3.0, 4.0]])
    array([[11.]])
    """

    def trace(self, dim: int) -> Formula:
        return Formula(PRODUCT)

    def dot_product_power(self) -> tuple[int, float]:
        """The degree and offset with which the kernel is (offset + x · y)^degree."""
        return 1, 0.0

    def matrix(self, X: Array, Y: Array) -> Array:
        return matmul(X, Y.T)

    def product(self, X: Array, Y: Array, v: Array) -> Array:
        return matmul(X, matmul(Y.T, v))


@final
@dataclass(frozen=True, eq=False)
class Polynomial(Folded):
    """k(x, y) = (offset + x · y)^degree.

    Examples
    --------
    >>> Polynomial(2)([[1.0, 2.0]], [[3.0, 4.0]])
    array([[144.]])
    """

    degree: int = 2
    offset: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "degree", as_count(self.degree, "degree", most=1000))
        object.__setattr__(self, "offset", as_positive(self.offset, "offset", zero_ok=True))

    def trace(self, dim: int) -> Formula:
        return Formula(PRODUCT, (parameter(self.offset) + FOLDED) ** self.degree)

    def dot_product_power(self) -> tuple[int, float]:
        """The degree and offset with which the kernel is (offset + x · y)^degree."""
        return self.degree, self.offset
