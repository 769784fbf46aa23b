"""Points as a surrogate sees them."""

import numpy as np

from riesz.checks import Array
from riesz.kernels.polynomials import Polynomials

EDGE = np.sqrt(3)  # where a uniform law of mean 0 and variance 1 ends
# The gap beyond the last of n random points exceeds 3/n in e⁻³ = 5% of samples.
RANDOM_GAPS = 3


class Design:
    """Points in the coordinates of a measure's polynomials, of shape (dim, n).

    They are `ordered` if they begin with the start of a net. The `weights` are the measure's
    density over the design's, and have a mean of about 1. A point that is no part of a sample of
    the measure has the weight 0. They are `focused` if they crowd where f is hard to predict.
    """

    def __init__(
        self,
        polynomials: Polynomials,
        coordinates: Array,
        ordered: bool = False,
        weights: Array | None = None,
        focused: bool = False,
    ) -> None:
        self.polynomials, self.coordinates, self.ordered = polynomials, coordinates, ordered
        self.dim, self.count, self.focused = *coordinates.shape, focused
        self._table = polynomials.values(coordinates, 0)
        self.weights = np.ones(self.count) if weights is None else weights / weights.mean()
        # Least squares gives no point less than one part in n of the usual weight.
        self.roots = np.sqrt(self.weights.clip(1 / self.count))

    def first(self, count: int) -> "Design":
        """At most this many of the points."""
        if count >= self.count:
            return self
        coordinates = np.ascontiguousarray(self.coordinates[:, :count])
        return Design(
            self.polynomials, coordinates, self.ordered, self.weights[:count], self.focused
        )

    def variance(self, y: Array) -> float:
        """The variance under the measure of a function with these values."""
        return float(self.weights @ (y - self.weights @ y / self.count) ** 2 / self.count)

    def basis(self, degree: int) -> Array:
        """The polynomials up to this degree at the points, with shape (dim, degree + 1, n)."""
        if degree >= self._table.shape[1]:
            self._table = self.polynomials.values(self.coordinates, degree)
        return self._table[:, : degree + 1]

    def at_edges(self, degree: int) -> Array:
        """The polynomials at both ends of each axis, or 0 if it has none: (dim, degree + 1, 2)."""
        outermost = np.column_stack([self.coordinates.min(1), self.coordinates.max(1)])
        ends = np.where(self.polynomials.own[:, None], outermost, [-EDGE, EDGE])
        return self.polynomials.values(ends, degree) * ~self.polynomials.normal[:, None, None]

    def gaps(self) -> Array:
        """The share of each axis that counts as unexplored at either end: (dim, 2).

        A net leaves 1/n. Random points leave that or more, and thin out by chance just inside.
        """
        if self.ordered:
            return np.full((self.dim, 2), 1 / self.count)
        reach = np.column_stack([-self.coordinates.min(1), self.coordinates.max(1)])
        bare = (1 - reach / EDGE) / 2 * ~self.polynomials.own[:, None]
        return RANDOM_GAPS * bare.clip(1 / self.count)
