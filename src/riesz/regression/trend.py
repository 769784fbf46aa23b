"""The line that takes over far outside the training rows in a model of release 0.2.0.

Such models still predict as they did. New ones have a `Continuation` in its place.
"""

from dataclasses import dataclass

import numpy as np

from riesz.checks import Array

# It makes half the prediction where leaving the data has moved it by this share of their range.
HALFWAY = 0.2


@dataclass(frozen=True, eq=False)
class Trend:
    """`level + height · ((X − lows) / spans) @ slopes`, where the targets' range is `height`."""

    lows: Array
    spans: Array
    slopes: Array
    level: float
    height: float

    def blend(self, X: Array, predictions: Array) -> Array:
        """Move predictions (n, 1) towards the line. Inside the data's box they stay as they are."""
        points = (X - self.lows) / self.spans
        beyond = np.einsum("ij,j->i", points - np.clip(points, 0, 1), self.slopes)
        shares = (beyond / np.hypot(beyond, HALFWAY))[:, None] ** 2
        line = self.level + self.height * np.einsum("ij,j->i", points, self.slopes)
        return predictions + shares * (line[:, None] - predictions)

    def __repr__(self) -> str:
        return f"Trend({len(self.slopes)} columns)"
