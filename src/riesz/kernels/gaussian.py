"""The Gaussian kernel."""

from dataclasses import dataclass
from typing import Any, final

import numpy as np

from riesz.checks import Array
from riesz.kernels.base import Kernel
from riesz.kernels.coordinates import for_each_coordinate
from riesz.kernels.radial import Radial


@final
@dataclass(frozen=True, eq=False)
class Gaussian(Radial):
    """k(r) = exp(−r²/2), for r in length scales.

    Examples
    --------
    >>> Gaussian(2.0)([[0.0]], [[2.0]]).round(4)
    array([[0.6065]])
    """

    lengthscale: Any = 1.0

    def profile(self, r2: Any) -> Any:
        return np.exp(-0.5 * r2)

    def coordinate_factors(self, dim: int) -> list[Kernel]:
        return list(map(Gaussian, for_each_coordinate(self.lengthscale, "lengthscale", dim)))

    def gaussian_mixture(self) -> tuple[Array, Array]:
        """The length scales, relative to this one's, and weights of Gaussians that add up to it."""
        return np.ones(1), np.ones(1)
