"""Preconditioned conjugate gradients (Hestenes and Stiefel, 1952), one step at a time."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from riesz.checks import Array
from riesz.runtime.devices import namespace

Map = Callable[[Array], Array]


class ConjugateGradients:
    """Solves S x = b for each column of b. The caller decides when to stop.

    With M the preconditioner and ρ = rᵀM r, a step takes the direction p ← M r + (ρ / ρ_last) p
    and the length α = ρ / pᵀS p, and then moves x ← x + α p and r ← r − α S p.

    Attributes
    ----------
    solution, residual : array
        x and r = b − S x. They start as the arguments.
    direction, image, length, gain : array
        p, S p, α and αρ of the last step. The gain is what that step added to bᵀx.

    Examples
    --------
    >>> S, b = np.array([[2.0, 1.0], [1.0, 3.0]]), np.array([[3.0], [4.0]])
    >>> run = ConjugateGradients(np.asarray, 0 * b, b)
    >>> for _ in range(2):
    ...     run.step(S.dot)
    >>> run.solution.ravel().round(12)
    array([1., 1.])
    """

    def __init__(self, precondition: Map, solution: Array, residual: Array) -> None:
        self.precondition, self.solution, self.residual = precondition, solution, residual
        self.direction = self.image = np.zeros_like(residual)
        self.length = self.gain = self._last_energy = namespace(residual).ones(residual.shape[1])

    @property
    def energy(self) -> Array:
        """ρ. Where M is near S⁻¹, that is the squared error of x in the norm of S."""
        return dots(self.residual, self._preconditioned)

    def step(self, product: Map) -> None:
        """Improve the solution by one product with S."""
        energy = self.energy
        self.direction = self._preconditioned + ratio(energy, self._last_energy) * self.direction
        self.image = product(self.direction)
        self.length = ratio(energy, dots(self.direction, self.image))
        self.solution = self.solution + self.length * self.direction
        self.residual = self.residual - self.length * self.image
        self.gain, self._last_energy = self.length * energy, energy
        del self._preconditioned

    @cached_property
    def _preconditioned(self) -> Array:
        return self.precondition(self.residual)


def dots(u: Array, v: Array) -> Array:
    """Return the inner product of each pair of columns."""
    return np.einsum("ij,ij->j", u, v)


def ratio(top: Array, bottom: Array) -> Array:
    """Divide, giving 0 for a column that has nothing left to solve."""
    return top / np.where(bottom == 0, np.inf, bottom)
