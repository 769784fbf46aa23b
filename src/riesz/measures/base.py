"""What every measure provides."""

import hashlib
import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.measures.scores import normal_cdf, normal_quantile

# Longer arrays are described by a digest, which keeps a checkpoint's header short.
_LONGEST_LISTED = 32
# Beyond ten standard deviations lies a mass of 1e-23, which no sum of float64 notices.
WIDEST_SCORE = 10.0


class Measure(ABC):
    """A measure, given as a map from the unit cube.

    The integral of f is ``mass * E[f(X) * weight(X)]``, where ``X = from_unit(U)`` and U is
    uniform on the cube of dimension `unit_dim`. A new measure needs only `dim`, `from_unit` and
    `parameters`. Points are rows throughout.
    """

    dim: int
    mass: float = 1.0
    # One for each column, where the laws came in a dict. They are no part of `describe`.
    names: tuple[str, ...] | None = None

    @abstractmethod
    def from_unit(self, U: Array) -> Array:
        """Map points of the open cube, of shape (n, unit_dim), to a new array of shape (n, dim)."""

    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """Return the numbers and names that tell this measure from others of its class."""

    @property
    def unit_dim(self) -> int:
        """The number of uniform coordinates that make one point."""
        return self.dim

    @property
    def log_mass(self) -> float:
        """The logarithm of abs(mass), which holds where the mass itself overflows."""
        return math.log(abs(self.mass)) if self.mass else -math.inf

    @property
    def gaussian_axes(self) -> Array:
        """For each unit axis, whether points depend more smoothly on its normal score."""
        return np.zeros(self.unit_dim, bool)

    @property
    def discrete_axes(self) -> Array:
        """For each unit axis, whether points are a step function of it."""
        return np.zeros(self.unit_dim, bool)

    @property
    def marginals(self) -> "tuple[Measure, ...] | None":
        """The one-dimensional factors of a product measure, or None for any other."""
        return (self,) if self.dim == 1 else None

    def log_weight(self, X: Array) -> Array | None:
        """Return the logarithm of `weight`, or None where the weight is 1 everywhere."""
        return None

    def weight(self, X: Array) -> Array | None:
        """Return the Jacobian that multiplies f at each point, or None where it is 1 everywhere."""
        logarithm = self.log_weight(X)
        return None if logarithm is None else np.exp(logarithm)

    def weigh(self, X: Array, values: Array, *, log: bool = False) -> Array:
        """Return the values of f at X, or their logarithms, scaled to average to the integral."""
        logarithm = self.log_weight(X)
        if logarithm is None and self.mass == 1:
            return values
        column = np.reshape(0 if logarithm is None else logarithm, (-1,) + (1,) * (values.ndim - 1))
        if log:
            return values + (column + self.log_mass)
        with np.errstate(over="ignore", invalid="ignore"):
            weighted = values * (np.exp(column) * self.mass)
        # A zero stays zero, however far out on an infinite axis it was found.
        weighted[values == 0] = 0
        if not np.isfinite(weighted).all() or (self.mass == 0 and self.log_mass > -math.inf):
            raise InputError(
                f"f times the volume of {self!r:.200} leaves the range of float64. Pass log=True "
                "and return logarithms, or take the mean with Uniform."
            )
        return weighted

    def contains(self, X: Array) -> Array:
        """Return for each point whether the measure could have produced it."""
        return np.ones(len(X), bool)

    def to_unit(self, X: Array) -> Array:
        """Invert `from_unit`. An atom goes to the middle of its step."""
        raise InputError(
            f"Points of {type(self).__name__} cannot be mapped back to the unit cube. Use a Box, "
            "Uniform, Normal or SciPy distributions here."
        )

    def carry(self, U: Array) -> Array:
        """Like `from_unit`, but free to overwrite U, which spares a pass over the points."""
        return self.from_unit(U)

    def from_normal(self, Z: Array) -> Array:
        """Map standard normal scores to points, far into the tails where the measure allows."""
        return self.from_unit(normal_cdf(Z))

    def to_normal(self, X: Array) -> Array:
        """Invert `from_normal`."""
        return normal_quantile(inside_cube(self.to_unit(X)))

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        """Return n independent points."""
        U = rng.random((n, self.unit_dim))
        return self.carry(inside_cube(U, out=U))

    def quadrature(self, n: int) -> tuple[Array, Array]:
        """Return about n nodes of a one-dimensional measure, and weights that add up to 1.

        They give means over `from_unit(U)`, leaving out `mass` and `weight`. This default is the
        trapezoid rule in the normal score, which is not slowed by singular ends or long tails.
        """
        reach = min(math.sqrt(math.pi * (n - 1) / 2), WIDEST_SCORE)
        scores = np.linspace(-reach, reach, n)
        weights = np.exp(-(scores**2) / 2)
        return self.from_normal(scores[:, None])[:, 0], weights / weights.sum()

    def describe(self) -> dict[str, Any]:
        """Return a description, fit for JSON, that is equal for equal measures."""
        parameters = {name: _plain(value) for name, value in self.parameters().items()}
        return {"kind": type(self).__name__, **parameters}

    def __repr__(self) -> str:
        listed = (f"{name}={_plain(value)}" for name, value in self.parameters().items())
        return f"{type(self).__name__}({', '.join(listed)})"


def inside_cube(U: Array, out: Array | None = None) -> Array:
    """Move coordinates of 0 or 1, whose quantiles may be infinite, just inside."""
    return np.clip(U, 2.0**-53, 1 - 2.0**-53, out=out)


def stretch(X: Array, scale: Array, offset: Array) -> Array:
    """Set X to X * scale + offset, with no pass over it that would change nothing."""
    if (scale != 1).any():
        X *= scale
    if offset.any():
        X += offset
    return X


def per_coordinate(**named: Array) -> list[Array]:
    """Return copies of numbers or flat arrays, all of the same length."""
    shapes = {array.shape for array in named.values()} - {(), (1,)}
    if len(shapes) > 1 or any(len(shape) > 1 or shape == (0,) for shape in shapes):
        found = " and ".join(f"{name} has shape {array.shape}" for name, array in named.items())
        raise InputError(f"{found}. Give each as one number, or one number for each coordinate.")
    return [np.array(array, ndmin=1) for array in np.broadcast_arrays(*named.values())]


def _plain(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    if value.size <= _LONGEST_LISTED:
        return value.tolist()
    digest = hashlib.sha256(value.astype("<f8").tobytes()).hexdigest()[:16]
    return f"<{' x '.join(map(str, value.shape))} numbers, {digest}>"
