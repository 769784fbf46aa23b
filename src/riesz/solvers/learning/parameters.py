"""Groups of parameters with priors, and the steps that move them towards the posterior's mode.

A small noisy table supports a handful of parameters and a large clean one thousands. So the width
of a group's prior is learned too, and a group that explains nothing shrinks back to zero.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from riesz.checks import Array

# Degrees of freedom of the Student priors: a few members of a group may stand far out.
TAILS = 4.0
# The first guess at a width counts as this many well-measured parameters.
GUESS_WEIGHT = 1.0
# How much of the running mean, mean square and curvature each step keeps.
MOMENTUM, SQUARE_MEMORY, CURVATURE_MEMORY = 0.8, 0.95, 0.8
# Members of a group mostly share one step size, so that those with a clear signal outrun the rest.
SHARED_STEP = 0.75


@dataclass(frozen=True)
class Group:
    """Parameters that start at zero, where their common prior is centred.

    `rate` is the usual size of a step. `width` is the prior's scale, or, if the group is
    `adaptive`, the first guess at it.
    """

    shape: tuple[int, ...]
    rate: float
    width: float
    adaptive: bool = False


class Parameters:
    """The values of named groups, moved by Adam's method on minus the log posterior."""

    def __init__(self, groups: Mapping[str, Group]) -> None:
        sizes = np.array([math.prod(group.shape) for group in groups.values()])
        self._group = np.repeat(np.arange(len(groups)), sizes)
        self._sizes = np.maximum(sizes, 1)
        self._rates = np.array([group.rate for group in groups.values()])[self._group]
        self._guesses = np.array([group.width**2 for group in groups.values()])
        self._adaptive = np.array([group.adaptive for group in groups.values()])
        self._variances = self._guesses.copy()
        self._flat, self._mean, self._square, self._curvature = np.zeros((4, sizes.sum()))
        self._steps = 0
        pieces = np.split(self._flat, np.cumsum(sizes)[:-1])
        self.values = {
            name: piece.reshape(groups[name].shape)
            for name, piece in zip(groups, pieces, strict=True)
        }

    def flatten(self, gradients: Mapping[str, Array]) -> Array:
        """Join one gradient for each group into a vector."""
        return np.concatenate([np.ravel(gradients[name]) for name in self.values])

    def step(self, gradient: Array, pace: float) -> None:
        """Move against the gradient of minus the log evidence, at a share of the full rate."""
        self._steps += 1
        self._mean += (1 - MOMENTUM) * (gradient - self._mean)
        self._square += (1 - SQUARE_MEMORY) * (gradient**2 - self._square)
        mean = self._mean / (1 - MOMENTUM**self._steps)
        square = self._square / (1 - SQUARE_MEMORY**self._steps)
        shared = (self._totals(square) / self._sizes)[self._group]
        spread = np.sqrt(square + SHARED_STEP * (shared - square))
        # The prior enters implicitly, which is stable however narrow it has become.
        precision = self._precisions()
        stiffness = spread / (pace * self._rates) + precision / pace
        self._flat -= (mean + precision * self._flat) / stiffness

    def observe_curvature(self, curvature: Array) -> None:
        """Take in a noisy estimate of the diagonal of the Fisher information."""
        share = 1 - CURVATURE_MEMORY if self._curvature.any() else 1
        self._curvature += share * (curvature - self._curvature)

    def adapt_widths(self) -> None:
        """Move each width towards the spread of its well-measured members (MacKay's update)."""
        weights = self._precisions() * self._variances[self._group]
        spread = self._totals(weights * self._flat**2) + GUESS_WEIGHT * self._guesses
        wanted = spread / (self._totals(self._measured()) + GUESS_WEIGHT)
        self._variances = np.where(
            self._adaptive, np.sqrt(self._variances * wanted), self._variances
        )

    @property
    def effective_number(self) -> float:
        """How many of the parameters the data have determined."""
        return float(self._measured().sum())

    def _measured(self) -> Array:
        return self._curvature / (self._curvature + self._precisions())

    def _precisions(self) -> Array:
        return (TAILS + 1) / (TAILS * self._variances[self._group] + self._flat**2)

    def _totals(self, values: Array) -> Array:
        return np.bincount(self._group, values, minlength=len(self._sizes))
