"""The inverse quadratic kernel."""

from dataclasses import dataclass
from typing import Any

from riesz.kernels.radial import Radial


@dataclass(frozen=True, eq=False)
class InverseQuadratic(Radial):
    """k(r) = 1 / (1 + r²), for r in length scales.

    Examples
    --------
    >>> InverseQuadratic(1.0)([[0.0]], [[2.0]])
    array([[0.2]])
    """

    lengthscale: Any = 1.0

    def profile(self, r2: Any) -> Any:
        return 1 / (1 + r2)
