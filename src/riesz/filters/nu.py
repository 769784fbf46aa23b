"""Brakhage's ν-method: Landweber's iteration with momentum."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from riesz.checks import Array, as_positive
from riesz.errors import InputError
from riesz.filters.base import Filter, Product

# The polynomial costs one operation a step. Past this degree its Bessel limit takes over,
# which is then within 1e-5 of it.
MOST_EXACT_STEPS = 500
# Beyond this order the limit is no longer that close, and no data are that smooth.
HIGHEST_ORDER = 10


@dataclass(frozen=True)
class Nu(Filter):
    """The residual 1 − tζ(t) is a Jacobi polynomial of degree k = √(T/λ) in t/T.

    T is the largest eigenvalue. It needs the square root of Landweber's number of steps, and
    its qualification is `nu`.

    Examples
    --------
    >>> Nu(1).gain(np.array([1.0, 0.5]), 1.0).round(6)
    array([1.2, 1.2])
    """

    name = "nu"
    discrete = True
    nu: float = 2.0

    def __post_init__(self) -> None:
        if as_positive(self.nu, "nu") > HIGHEST_ORDER:
            raise InputError(f"nu is {self.nu}, above the limit of {HIGHEST_ORDER}. Use less.")

    @property
    def qualification(self) -> float:
        return self.nu

    def gain(self, t: Array, regularization: Array) -> Array:
        norm = np.max(t)
        steps, u = np.broadcast_arrays(np.rint(np.sqrt(norm / regularization)), t / norm)
        a = 2 * self.nu - 0.5
        exact = steps <= MOST_EXACT_STEPS
        residual = np.empty(u.shape)
        degree = steps[exact].astype(np.long)
        residual[exact] = special.eval_jacobi(degree, a, -0.5, 1 - 2 * u[exact])
        residual[exact] /= special.binom(degree + a, degree)
        residual[~exact] = _bessel_limit(steps[~exact], a, u[~exact])
        # Near t = 0 the subtraction cancels, and the polynomial's slope there is the answer.
        slope = steps * (steps + a + 0.5) / (a + 1)
        return np.where(slope * u < 1e-7, slope, (1 - residual) / u) / norm

    def levels(self, t: Array, grid: Array) -> Array:
        return np.append(grid[0], t[0] / np.unique(np.ceil(np.sqrt(t[0] / grid))) ** 2)

    def regularization_after(self, steps: int, t: Array, projections: Array) -> Array:
        return t[0] / steps**2

    def iterates(self, product: Product, b: Array, norm: float) -> Iterator[Array]:
        nu = self.nu
        x = change = (4 * nu + 2) / (4 * nu + 1) * b / norm
        for k in itertools.count(2):
            yield x
            shared = (2 * k + 2 * nu - 1) / ((k + 2 * nu - 1) * (2 * k + 4 * nu - 1))
            momentum = shared * (k - 1) * (2 * k - 3) / (2 * k + 2 * nu - 3)
            change = momentum * change + 4 * shared * (k + nu - 1) * (b - product(x)) / norm
            x = x + change


def _bessel_limit(steps: Array, a: float, u: Array) -> Array:
    """Hilb's formula for the Jacobi polynomial P(a, −1/2) at 1 − 2u, divided by its value at 1."""
    angle = np.arcsin(np.sqrt(u))
    x = (2 * steps + a + 0.5) * angle
    return (
        special.gamma(a + 1) * special.jv(a, x) * (2 / x) ** a / np.sinc(angle / np.pi) ** (a + 0.5)
    )
