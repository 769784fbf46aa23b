"""From the noise that a user states to the `Noise` of each curve.

Whatever becomes `Problem.noise` here acts on lines, stacks and planes alike, since they whiten
only through it. Curves that have the same `Noise` are fitted together.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from riesz.checks import Array, as_finite
from riesz.errors import InputError
from riesz.gaussian.noise import Independent, Noise


@dataclass(frozen=True, eq=False)
class StatedNoise:
    """Standard deviations in the units of y: one column, one for each curve, or None if unknown."""

    deviations: Array | None
    size: int

    @classmethod
    def of(cls, noise: Any, points: tuple[int, ...], shape: tuple[int, ...]) -> Self:
        """Check the user's `noise` against the shapes of x and y."""
        size = int(np.prod(points))
        if noise is None:
            return cls(None, size)
        deviations = as_finite(noise, "noise")
        if deviations.shape not in [(), points, shape, shape[len(points) :]]:
            raise InputError(
                f"noise has shape {deviations.shape}, but y has shape {shape}. Give one standard "
                "deviation, or one for each point or curve."
            )
        if (deviations <= 0).any():
            raise InputError(
                f"noise holds {deviations.min():g}, but a standard deviation is positive. Leave "
                "noise out to have it estimated."
            )
        if deviations.shape in [points, shape]:
            return cls(deviations.reshape(size, -1), size)
        return cls(np.tile(deviations, (size, 1)), size)

    def __getitem__(self, rows: Array) -> "StatedNoise":
        return StatedNoise(None if self.deviations is None else self.deviations[rows], len(rows))

    @property
    def least(self) -> Array | float:
        return np.inf if self.deviations is None else self.deviations.min(axis=0)

    @property
    def level(self) -> Array | None:
        """σ: the deviation at which the weights have a mean of 1."""
        if self.deviations is None:
            return None
        return self.least / np.sqrt(np.mean((self.least / self.deviations) ** 2, axis=0))

    def models(self, parts: int) -> tuple[Noise, ...]:
        """Return the noise on so many real rows for each point: each curve's, or one for all."""
        roots = np.ones((self.size, 1))
        if self.deviations is not None:
            roots = self.level / self.deviations
            # Curves whose noise differs only by a factor can still share their factorisations.
            roots = roots[:, :1] if np.allclose(roots, roots[:, :1], 1e-12, 0) else roots
        return tuple(Independent(np.repeat(root**2, parts)) for root in roots.T)
