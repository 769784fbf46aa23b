"""Piecewise polynomials that let every engine evaluate a function that it does not know."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from riesz.engines.trace import Expr, polynomial


class Table:
    """A smooth function on an interval, interpolated on equal pieces. It is flat beyond the ends.

    Examples
    --------
    >>> round(float(Table(np.arctan, 0, 2, pieces=32)(1.0)), 12)
    0.785398163397
    """

    def __init__(
        self,
        function: Callable[[np.ndarray], np.ndarray],
        lower: float,
        upper: float,
        *,
        pieces: int,
        degree: int = 7,
    ) -> None:
        self.lower, self.pieces, self.density = lower, pieces, pieces / (upper - lower)
        nodes = chebyshev.chebpts1(degree + 1) / 2
        values = function(lower + (np.arange(pieces) + 0.5 + nodes[:, None]) / self.density)
        self.rows = list(np.linalg.solve(np.vander(nodes, increasing=True), values))

    def __call__(self, x: Any) -> Any:
        """The function at x, which is an array or part of a formula."""
        position = np.minimum(np.maximum((x - self.lower) * self.density, 0), self.pieces)
        piece = np.minimum(np.floor(position), self.pieces - 1)
        if isinstance(piece, Expr):
            coefficients = [Expr("lookup", (piece,), row) for row in self.rows]
        else:
            coefficients = [row[np.asarray(piece, int)] for row in self.rows]
        return polynomial(coefficients, position - piece - 0.5)
