"""Kernels that depend on the distance alone."""

from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.engines.formula import FOLDED, SQUARED_DIFFERENCE, Formula
from riesz.kernels.coordinates import as_coordinate_values, for_each_coordinate
from riesz.kernels.folded import Folded
from riesz.runtime.devices import namespace


class Radial(Folded):
    """k(x, y) = profile(r²), where r is the distance in length scales.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> @dataclass(frozen=True)
    ... class InverseMultiquadric(Radial):
    ...     lengthscale: float = 1.0
    ...
    ...     def profile(self, r2):
    ...         return (1 + r2) ** -0.5
    >>> InverseMultiquadric(4.0)([[0.0]], [[3.0]])
    array([[0.8]])
    """

    lengthscale: Any = 1.0

    def __post_init__(self) -> None:
        lengthscale = as_coordinate_values(self.lengthscale, "lengthscale")
        object.__setattr__(self, "lengthscale", lengthscale)

    def profile(self, r2: Any) -> Any:
        """The kernel as a function of the squared distance, in plain arithmetic."""
        raise NotImplementedError(f"{type(self).__name__} must define profile(r2).")

    def trace(self, dim: int) -> Formula:
        return Formula(SQUARED_DIFFERENCE, self.profile(FOLDED))

    def stretch(self, X: Array) -> Array:
        lengths = for_each_coordinate(self.lengthscale, "lengthscale", X.shape[1])
        return namespace(X).asarray(1 / lengths, X.dtype)

    def prepare(self, X: Array) -> Array:
        return X * self.stretch(X)

    def prepare_pair(self, X: Array, Y: Array) -> tuple[Array, Array]:
        # Centring comes first, or scaling would round away the differences between timestamps.
        # It is about a median, since one far row would pull a mean away and round the rest.
        sample = np.sort(Y[:: 1 + len(Y) // 16], axis=0)
        centre = sample[len(sample) // 2] if len(Y) else 0
        centred = X - centre
        return super().prepare_pair(centred, centred if Y is X else Y - centre)
