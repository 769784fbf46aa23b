"""The inverse quadratic kernel."""

from dataclasses import dataclass
from typing import Any, final

from riesz.checks import Array
from riesz.kernels.mixtures import gamma_nodes
from riesz.kernels.radial import Radial


@final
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

    def gaussian_mixture(self) -> tuple[Array, Array]:
        """The length scales, relative to this one's, and weights of Gaussians that add up to it."""
        rates, weights = gamma_nodes(1)
        return (2 * rates) ** -0.5, weights
