"""Groups of parameters with priors, and the steps that move them towards their posterior mean.

A small noisy table supports a handful of parameters and a large clean one thousands. So the width
of a group's prior is learned too, and a group that explains nothing shrinks back to zero. Gradients
are taken at random draws from the posterior, as in variational Bayes: a fit to the noise that holds
only at exact values then earns nothing.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from riesz.checks import Array

Values: TypeAlias = Mapping[str, Array]

# Degrees of freedom of the Student priors: a few members of a group may stand far out.
TAILS = 4.0
# The first guess at a width counts as this many well-measured parameters.
GUESS_WEIGHT = 0.15
# How much of the running mean, mean square and curvature each update keeps.
MOMENTUM, SQUARE_MEMORY, CURVATURE_MEMORY = 0.8, 0.95, 0.8
# An adaptive group mostly shares one step size, so members with a clear signal outrun the rest.
SHARED_STEP = 0.75
# With exact gradients, no step is longer than this many Newton steps, so that well-measured
# parameters settle. The noise of sampled gradients keeps their steps short by itself.
NEWTON_STEPS = 2.0


@dataclass(frozen=True)
class Group:
    """Parameters that start at zero, where their common prior is centred.

    `rate` is the usual size of a step. `width` is the prior's scale or, if the group is `adaptive`,
    the first guess at it.
    """

    shape: tuple[int, ...]
    rate: float
    width: float
    adaptive: bool = False


class Parameters:
    """The values of named groups, moved down minus the log posterior.

    The steps are those of Adam (Kingma and Ba, 2015), with the prior taken implicitly.
    """

    def __init__(self, groups: Mapping[str, Group]) -> None:
        sizes = np.array([math.prod(group.shape) for group in groups.values()])
        self._layout = {
            name: (slice(end - size, end), group.shape)
            for (name, group), size, end in zip(groups.items(), sizes, sizes.cumsum(), strict=True)
        }
        self._group = np.repeat(np.arange(len(groups)), sizes)
        traits = [(g.rate, g.width**2, g.adaptive) for g in groups.values()]
        self._rates, self._guesses, self._adaptive = np.array(traits)[self._group].T
        self._variances, self._sizes = self._guesses, sizes[self._group]
        self._flat, self._mean, self._square, self._curvature = np.zeros((4, sizes.sum()))
        self.values, self.steps = self._named(self._flat), 0

    def flatten(self, values: Values) -> Array:
        """Join the values, or the gradients, of all groups into a vector."""
        return np.concatenate([np.ravel(values[name]) for name in self._layout])

    def move_to(self, values: Values) -> None:
        """Go on from these values."""
        self._flat[:] = self.flatten(values)

    def draw(self, rng: np.random.Generator, share: float) -> Values:
        """Values whose adaptive groups vary by this share of their posterior spread."""
        if not self.steps:
            return self.values
        spread = share * self._adaptive * self._spreads()
        return self._named(self._flat + spread * rng.standard_normal(len(spread)))

    def step(self, gradient: Array, pace: float, *, exact: bool) -> None:
        """Move against the gradient of minus the log evidence, at a share of the full rate."""
        self.steps += 1
        self._mean += (1 - MOMENTUM) * (gradient - self._mean)
        self._square += (1 - SQUARE_MEMORY) * (gradient**2 - self._square)
        mean = self._mean / (1 - MOMENTUM**self.steps)
        square = self._square / (1 - SQUARE_MEMORY**self.steps)
        square += SHARED_STEP * self._adaptive * (self._totals(square) / self._sizes - square)
        # The prior enters implicitly, which is stable however narrow it has become.
        precision = self._precisions()
        stiffness = (
            np.sqrt(square) / self._rates + precision + exact * self._curvature / NEWTON_STEPS
        )
        self._flat -= pace * (mean + precision * self._flat) / stiffness

    def observe_curvature(self, curvature: Array) -> None:
        """Take in a noisy estimate of the diagonal of the Fisher information."""
        share = 1 - CURVATURE_MEMORY if self.steps else 1
        self._curvature += share * (curvature - self._curvature)

    def adapt_widths(self) -> None:
        """Move each width halfway to the spread of its well-measured members (MacKay's update)."""
        squares = self._precisions() * self._variances * self._flat**2
        spread = self._totals(squares) + GUESS_WEIGHT * self._guesses
        wanted = spread / (self._totals(self._measured()) + GUESS_WEIGHT)
        self._variances = self._variances * (wanted / self._variances) ** (self._adaptive / 2)

    @property
    def effective_number(self) -> float:
        """How many of the parameters the data have determined."""
        return float(self._measured().sum())

    @property
    def spreads(self) -> Values:
        """The posterior standard deviation of each parameter, given the others."""
        return self._named(self._spreads())

    def _spreads(self) -> Array:
        return 1 / np.sqrt(self._curvature + self._precisions())

    def _measured(self) -> Array:
        return self._curvature / (self._curvature + self._precisions())

    def _precisions(self) -> Array:
        return (TAILS + 1) / (TAILS * self._variances + self._flat**2)

    def _totals(self, terms: Array) -> Array:
        """For each parameter, the sum over its group."""
        return np.bincount(self._group, terms)[self._group]

    def _named(self, flat: Array) -> Values:
        return {name: flat[part].reshape(shape) for name, (part, shape) in self._layout.items()}
