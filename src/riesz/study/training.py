"""The runs that surrogates are fitted to, and what they leave of them."""

from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.kernels.polynomials import Polynomials
from riesz.surrogates.design import Design


class Misfit(NamedTuple):
    """What a surrogate leaves.

    Attributes
    ----------
    sizes : array
        Those of its residuals, at each point.
    factor : array or None
        That of its metric, if it has one.
    gain : float
        The plain mean's error over its own, by their bars or their residuals, whichever is less.
    """

    sizes: Array
    factor: Array | None
    gain: float


class Training:
    """Coordinates, values and weights, in the order in which they came.

    Attributes
    ----------
    own : bool array
        The runs that are a sample of the measure. The others came from another design.
    """

    def __init__(self, polynomials: Polynomials, ordered: bool) -> None:
        self.polynomials, self._ordered, self._focused = polynomials, ordered, False
        self.own, self._weights = np.empty(0, bool), np.empty(0)
        self._coordinates: list[Array] = []
        self._values: list[Array] = []

    def __len__(self) -> int:
        return len(self.own)

    def add(self, coordinates: Array, values: Array, weights: Array | float, own: bool) -> None:
        self._coordinates.append(coordinates)
        self._values.append(values)
        self._weights = np.r_[self._weights, np.broadcast_to(weights, len(values))]
        self.own = np.r_[self.own, np.full(len(values), own)]

    def reweigh(self, weights: Array) -> None:
        """Replace the weights of its own runs, which are no longer the start of a net."""
        self._weights[self.own], self._ordered, self._focused = weights, False, True

    def design(self) -> Design:
        """Its own runs come first, so that a net keeps its blocks."""
        order = np.argsort(~self.own, kind="stable")
        coordinates = np.ascontiguousarray(np.hstack(self._coordinates)[:, order])
        return Design(
            self.polynomials, coordinates, self._ordered, self._weights[order], self._focused
        )

    def values(self) -> Array:
        """In the order of `design`."""
        return np.concatenate(self._values)[np.argsort(~self.own, kind="stable")]
