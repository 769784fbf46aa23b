"""A blend of Matérn kernels, whose smoothness can be learned by gradient steps."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from riesz.checks import Array, as_finite
from riesz.engines.devices import to_host
from riesz.engines.trace import parameter, polynomial, special, where_positive
from riesz.errors import InputError
from riesz.kernels.matern import COINCIDENT, half_integer_coefficients
from riesz.kernels.radial import Radial

ORDERS = (0.5, 1.5, 2.5, 4.5)
# Each order is exp(−r) times a polynomial in r, so a blend costs no more than its highest order.
POLYNOMIALS = np.array(
    [np.pad(half_integer_coefficients(int(nu)), (0, int(ORDERS[-1] - nu))) for nu in ORDERS], float
)


@dataclass(frozen=True, eq=False)
class MaternMixture(Radial):
    """The sum over ν = 1/2, 3/2, 5/2, 9/2 of `weights` times `Matern(ν, √(2ν) · lengthscale)`.

    The smoother terms reach further, so the rough ones add detail to them.

    Examples
    --------
    >>> MaternMixture((0.5, 0.5, 0, 0))([[0.0]], [[1.0]]).round(4)
    array([[0.5518]])
    """

    weights: Any = (0.25, 0.25, 0.25, 0.25)
    lengthscale: Any = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        weights = as_finite(self.weights, "weights")
        if weights.shape != (len(ORDERS),) or weights.min() < 0 or not weights.any():
            raise InputError(
                f"weights must be one non-negative number for each of the orders {ORDERS}, "
                f"not all zero, and not {self.weights!r}."
            )
        object.__setattr__(self, "weights", tuple(weights.tolist()))

    def profile(self, r2: Any) -> Any:
        terms = [parameter(term) for term in self.weights @ POLYNOMIALS]
        r = np.sqrt(r2)
        decay = np.exp(-r)

        def slope() -> Any:
            # Only the roughest order has a corner at zero. Keeping it apart avoids cancellation.
            corner, *rest = [(k + 1) * b - a for k, (a, b) in enumerate(pairwise([*terms, 0]))]
            return (
                decay * (where_positive(r2 - COINCIDENT, corner / r, 0) + polynomial(rest, r)) / 2
            )

        return special(decay * polynomial(terms, r), r2, slope)

    def pullback(self, X: Array, weights: Array) -> tuple[Array, Array]:
        """The gradients of sum(weights · k(X, X)): in X, and in the weight of each order."""
        in_points, in_terms = super().pullback(X, weights)
        return in_points, POLYNOMIALS @ to_host(in_terms)
