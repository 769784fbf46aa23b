"""Kernels that are a product over the coordinates."""

from typing import Any

from riesz.engines.formula import Formula, P, X, Y
from riesz.kernels.base import Kernel
from riesz.kernels.coordinates import as_coordinate_values, for_each_coordinate, split_by_importance
from riesz.kernels.folded import Folded


class Separable(Folded):
    """k(x, y) = Π_j factor(x_j, y_j, importance_j)."""

    importance: Any = 1.0

    def __post_init__(self) -> None:
        importance = as_coordinate_values(self.importance, "importance", zero_ok=True)
        object.__setattr__(self, "importance", importance)

    def factor(self, x: Any, y: Any, importance: Any) -> Any:
        """The kernel of one coordinate, in plain arithmetic."""
        raise NotImplementedError(f"{type(self).__name__} must define factor(x, y, importance).")

    def trace(self, dim: int) -> Formula:
        importance = for_each_coordinate(self.importance, "importance", dim)
        return Formula(self.factor(X, Y, P), fold="multiply", coordinate_parameter=importance)

    def coordinate_factors(self, dim: int) -> list[Kernel]:
        return split_by_importance(self, dim)
