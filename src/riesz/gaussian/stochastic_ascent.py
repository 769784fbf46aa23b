"""The search of `hyperparameters`, from noisy gradients such as those of blocks of rows.

A small noisy table supports a handful of parameters and a large clean one thousands. So the width
of a group's prior is learned too, and a group that explains nothing shrinks back to zero. Gradients
are taken at random draws from the posterior, as in variational Bayes: a fit to the noise that holds
only at exact values then earns nothing.
"""

from copy import copy

import numpy as np

from riesz.checks import Array
from riesz.gaussian.hyperparameters import Prior, Values

# The first guess at a width counts as this many well-measured parameters.
GUESS_WEIGHT = 0.15
# How much of a running mean each update keeps. The mean square, a scale, has a longer memory.
MEMORY, SQUARE_MEMORY = 0.8, 0.95
# An adaptive group mostly shares one step size, so members with a clear signal outrun the rest.
SHARED_STEP = 0.75
# With exact gradients, no step is longer than this many Newton steps, so that well-measured
# parameters settle. The noise of sampled gradients keeps their steps short by itself.
NEWTON_STEPS = 2.0


class StochasticAscent:
    """Values that start at zero, and move up the log posterior.

    The steps are those of Adam (Kingma and Ba, 2015), with the prior taken implicitly.
    """

    def __init__(self, prior: Prior) -> None:
        self.prior = copy(prior)  # Its variances are learned.
        self._group = np.repeat(np.arange(len(prior.sizes)), prior.sizes)
        self._sizes, self._guesses = np.take(prior.sizes, self._group), prior.variances
        self._adaptive = prior.of_each(lambda group: group.adaptive)
        self._flat, self._mean, self._square, self._curvature = np.zeros((4, len(self._group)))
        self.values, self.steps = prior.named(self._flat), 0

    def move_to(self, values: Values) -> None:
        """Go on from these values."""
        self._flat[:] = self.prior.flatten(values)

    def draw(self, rng: np.random.Generator, share: float) -> Values:
        """Values whose adaptive groups vary by this share of their posterior spread."""
        if not self.steps:
            return self.values
        spread = share * self._adaptive * self._spreads()
        drawn = self._flat + spread * rng.standard_normal(len(spread))
        return self.prior.named(drawn.clip(self.prior.low, self.prior.high))

    def step(self, gradient: Array, pace: float, *, exact: bool) -> None:
        """Move against the gradient of minus the log evidence, at a share of the full rate."""
        self.steps += 1
        self._mean += (1 - MEMORY) * (gradient - self._mean)
        self._square += (1 - SQUARE_MEMORY) * (gradient**2 - self._square)
        mean = self._mean / (1 - MEMORY**self.steps)
        square = self._square / (1 - SQUARE_MEMORY**self.steps)
        square += SHARED_STEP * self._adaptive * (self._totals(square) / self._sizes - square)
        # The prior enters implicitly, which is stable however narrow it has become.
        precision = self._precisions()
        stiffness = (
            np.sqrt(square) / self.prior.units + precision + exact * self._curvature / NEWTON_STEPS
        )
        self._flat -= pace * (mean + precision * self._flat) / stiffness
        self._flat.clip(self.prior.low, self.prior.high, out=self._flat)

    def observe_curvature(self, curvature: Array) -> None:
        """Take in a noisy estimate of the diagonal of the Fisher information."""
        share = 1 - MEMORY if self.steps else 1
        self._curvature += share * (curvature - self._curvature)

    def adapt_widths(self) -> None:
        """Move each width halfway to the spread of its well-measured members (MacKay's update)."""
        variances = self.prior.variances
        squares = self._precisions() * variances * self._flat**2
        spread = self._totals(squares) + GUESS_WEIGHT * self._guesses
        wanted = spread / (self._totals(self._measured()) + GUESS_WEIGHT)
        self.prior.variances = variances * (wanted / variances) ** (self._adaptive / 2)

    @property
    def effective_number(self) -> float:
        """How many of the parameters the data have determined."""
        return float(self._measured().sum())

    @property
    def spreads(self) -> Values:
        """The posterior standard deviation of each parameter, given the others."""
        return self.prior.named(self._spreads())

    def _spreads(self) -> Array:
        return 1 / np.sqrt(self._curvature + self._precisions())

    def _measured(self) -> Array:
        return self._curvature / (self._curvature + self._precisions())

    def _precisions(self) -> Array:
        return self.prior.precisions(self._flat)

    def _totals(self, terms: Array) -> Array:
        """For each parameter, the sum over its group."""
        return np.bincount(self._group, terms)[self._group]
