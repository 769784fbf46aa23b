"""A blend of Matérn kernels, whose smoothness can be learned by gradient steps."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from riesz.checks import Array, as_finite
from riesz.engines.formula import SQUARED_DIFFERENCE, Formula
from riesz.engines.numpy_engine import fold
from riesz.engines.selection import load
from riesz.engines.trace import parameter, polynomial, special, where_positive
from riesz.errors import InputError
from riesz.kernels.matern import COINCIDENT, half_integer_coefficients
from riesz.kernels.radial import Radial
from riesz.runtime.devices import namespace, to_host

ORDERS = (0.5, 1.5, 2.5, 4.5)
# Each order is exp(−r) times a polynomial in r, so a blend costs no more than its highest order.
POLYNOMIALS = np.array(
    [half_integer_coefficients(int(nu)) + [0] * int(ORDERS[-1] - nu) for nu in ORDERS]
).astype(float)
_SQUARED_DISTANCE = Formula(SQUARED_DIFFERENCE)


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
        decay, (corner, *rest) = np.exp(-r), _slope_terms(terms)
        return special(
            decay * polynomial(terms, r),
            r2,
            lambda: decay * (where_positive(r2 - COINCIDENT, corner / r, 0) + polynomial(rest, r)),
        )

    def with_pullback(self, X: Array) -> tuple[Array, Callable[[Array], tuple[Array, Array]]]:
        """k(X, X), and the map from symmetric W to the gradients of sum(W · k(X, X)).

        The gradients are in X and in `weights`. All three are combinations of the matrices
        exp(−r)·r^k, so those are formed once.
        """
        points, terms, xp = self.prepare(X), self.weights @ POLYNOMIALS, namespace(X)
        squares = fold if xp is np else load("cuda").matrix
        r = np.sqrt(squares(_SQUARED_DISTANCE, points, points)).ravel()
        powers = xp.empty((len(terms) + 1, len(r)))  # From k = −1 upwards.
        np.exp(-r, out=powers[1])
        np.divide(powers[1], np.where(r > COINCIDENT**0.5, r, np.inf), out=powers[0])
        for lower, higher in pairwise(powers[1:]):
            np.multiply(lower, r, out=higher)
        slopes = (xp.asarray(_slope_terms(terms)) @ powers[:-1]).reshape(len(X), -1)

        def pull_back(W: Array) -> tuple[Array, Array]:
            pulls = W * slopes
            in_points = 4 * (pulls.sum(axis=1)[:, None] * points - pulls @ points)
            return in_points * self.stretch(X), POLYNOMIALS @ to_host(powers[1:] @ W.ravel())

        return (xp.asarray(terms) @ powers[1:]).reshape(len(X), -1), pull_back


def _slope_terms(terms: Any) -> list:
    """The slope in r² of exp(−r) times a polynomial is exp(−r)/r times the one with these terms."""
    return [((k + 1) * b - a) / 2 for k, (a, b) in enumerate(pairwise([*terms, 0]))]
