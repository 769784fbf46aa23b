"""The uncertainty of a fit, read through linear functionals of f and their ratios."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import stdtrit

from riesz.checks import Array

Limits = tuple[Array, Array]


@dataclass(frozen=True, eq=False)
class Symmetric:
    """Student intervals from the expected squared error of each functional.

    `squared_error` maps weights on the nodes, (k, nodes), to errors of shape (k, curves).
    """

    values: Array
    squared_error: Callable[[Any], Array]
    freedom: float

    def limits(self, weights: Any, confidence: float) -> Limits:
        centre = weights @ self.values
        half = self._quantile(confidence) * np.sqrt(self.squared_error(weights))
        return centre - half, centre + half

    def ratio_limits(self, above: Array, below: Array, confidence: float) -> Limits:
        """Fieller's interval: the ratios r for which above − r·below could be zero."""
        # Polarisation finds the covariance, and is accurate only for terms of like size.
        shift = above @ below / (below @ below)
        size = np.linalg.norm(above - shift * below) / np.linalg.norm(below) or 1.0
        above = (above - shift * below) / size
        top, bottom = above @ self.values, below @ self.values
        errors = self.squared_error(np.array([above, below, above + below]))
        of_top, of_bottom, of_sum = self._quantile(confidence) ** 2 * errors
        a, b = bottom**2 - of_bottom, top * bottom - (of_sum - of_top - of_bottom) / 2
        half = np.sqrt(np.maximum(b * b - a * (top**2 - of_top), 0))
        bounded = a > 0
        low, high = (shift + size * (b + side * half) / np.where(bounded, a, 1) for side in (-1, 1))
        return np.where(bounded, low, -np.inf), np.where(bounded, high, np.inf)

    def _quantile(self, confidence: float) -> float:
        return stdtrit(self.freedom, (1 + confidence) / 2)


@dataclass(frozen=True, eq=False)
class Sampled:
    """Intervals from draws of f, which always hold the estimate.

    `draw` maps a curve's number to draws of shape (nodes, count). It runs on first need.
    """

    values: Array
    draw: Callable[[int], Array]
    drawn: dict[int, Array] = field(default_factory=dict)

    def limits(self, weights: Any, confidence: float) -> Limits:
        return self._quantiles(lambda f: weights @ f, confidence)

    def ratio_limits(self, above: Array, below: Array, confidence: float) -> Limits:
        def ratio(f: Array) -> Array:
            # A draw with no mass says nothing about where the mass lies.
            mass, ends = below @ f, above[below > 0] / below[below > 0]
            anywhere = np.resize([ends.min(), ends.max()], len(mass))
            return np.divide(above @ f, mass, out=anywhere, where=mass > 0)

        return self._quantiles(ratio, confidence)

    def _quantiles(self, read: Callable[[Array], Array], confidence: float) -> Limits:
        tails, ends = [(1 - confidence) / 2, (1 + confidence) / 2], []
        for curve in range(self.values.shape[1]):
            if curve not in self.drawn:
                self.drawn[curve] = self.draw(curve)
            # With Weibull's positions, a further draw falls inside with just this probability.
            ends.append(np.quantile(read(self.drawn[curve]), tails, axis=-1, method="weibull"))
        (low, high), centre = np.stack(ends, axis=-1), read(self.values)
        return np.minimum(low, centre), np.maximum(high, centre)


def draws_needed(confidence: float, in_each_tail: int) -> int:
    """Return how many draws leave this many beyond each end of an interval."""
    return int(np.clip(2 * in_each_tail / (1 - confidence), 40 * in_each_tail, 800 * in_each_tail))
