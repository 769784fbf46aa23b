"""Points of the inputs, in each of the coordinates that a surrogate may be fitted in.

A model that is simple in one of them is seldom so in another:

    law     the coordinates of each input's own polynomials
    scores  the same numbers, for surrogates that take no polynomials
    plain   the inputs themselves, standardised
    log     their logarithms where they are positive, in which a power law is linear
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from riesz.checks import Array
from riesz.study.emulator.space import Space
from riesz.surrogates.design import Design


class Sites:
    """Points whose coordinates are computed when first asked for.

    They are `ordered` and have `weights` as a `Design` does.
    """

    def __init__(
        self,
        space: Space,
        points: Callable[[], Array],
        coordinates: Array,
        ordered: bool = False,
        weights: Array | None = None,
    ) -> None:
        self.space, self._points, self._coordinates = space, points, coordinates
        self.ordered, self.weights, self.count = ordered, weights, coordinates.shape[1]
        self._designs: dict[str, Design] = {}

    @classmethod
    def of_points(
        cls, space: Space, X: Array, ordered: bool = False, weights: Array | None = None
    ) -> "Sites":
        return cls(space, lambda: X, space.at_points(X).coordinates, ordered, weights)

    @classmethod
    def of_quantiles(cls, space: Space, U: Array) -> "Sites":
        """The points that the measure maps from U."""
        if not space.is_direct:
            return cls.of_points(space, space.measure.from_unit(U))
        if not space.latent.own.any():
            return cls(space, lambda: space.measure.from_unit(U), space.latent.coordinates(U, U))
        X = space.measure.from_unit(U)
        return cls(space, lambda: X, space.latent.coordinates(X, U))

    def __getitem__(self, some: Array) -> "Sites":
        weights = None if self.weights is None else self.weights[some]
        weights = weights if weights is not None and weights.any() else None
        T = np.ascontiguousarray(self._coordinates[:, some])
        return Sites(self.space, lambda: self.points[some], T, self.ordered, weights)

    @cached_property
    def points(self) -> Array:
        return self._points()

    def design(self, view: str) -> Design:
        """The points in the coordinates of this name."""
        if view not in self._designs:
            space, T = self.space, self._coordinates
            if view in ("plain", "log"):
                T = space.standardised(self.points, log=view == "log")
            polynomials = space.polynomials if view == "law" else space.hermite
            self._designs[view] = Design(polynomials, T, self.ordered, self.weights)
        return self._designs[view]
