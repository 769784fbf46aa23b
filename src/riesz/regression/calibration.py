"""From errors on held-out rows to prediction intervals and class probabilities that hold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, special

from riesz import factors
from riesz.checks import Array

# Least squares estimates a probability to about this, so smaller outputs are all much alike.
SOFTNESS = 0.05


def optimism(determined: float) -> float:
    """New errors over leave-one-out errors, if each row determined so many kernel parameters."""
    return 1 + min(factors.OPTIMISM * determined, factors.MOST_OPTIMISM)


def half_widths(scores: Array, confidence: float) -> Array:
    """The half-width in standard deviations, for each column of held-out standardised errors.

    It is the order statistic that a new error exceeds with the right chance, whatever the law.
    Where the rows are too few to have that one, Student's law extends the largest.
    """
    count = len(scores)
    if not count:
        return np.full(scores.shape[1], np.inf)
    reachable = min(confidence, count / (count + 1))
    student = special.stdtrit(max(count - 1, 1), (1 + np.array([confidence, reachable])) / 2)
    observed = np.quantile(np.abs(scores), reachable, axis=0, method="weibull")
    if reachable == confidence:
        return observed
    # Errors that were all zero say nothing of the size of one that is not.
    return np.where(observed > 0, np.maximum(observed / student[1], 1) * student[0], np.inf)


@dataclass(frozen=True, eq=False)
class Probabilities:
    """A softmax of `slopes` times each output and its soft logarithm, plus each class's offset.

    The logarithm suits classes that overlap, where the outputs are already close to
    probabilities. The output itself suits classes that are well apart.
    """

    slopes: Array
    offsets: Array

    @classmethod
    def fit(cls, outputs: Array, labels: Array, weights: Array) -> Self:
        """From held-out outputs (n, classes), by maximum likelihood."""
        count, classes = outputs.shape
        if not count:
            return cls(np.ones(2), np.zeros(classes))
        weights, views = weights / weights.sum(), _views(outputs)
        # Half a mistake more than was seen keeps the slopes finite when there were none.
        doubt = 0.5 / (count + 1)
        wanted = (1 - doubt) * np.eye(classes)[labels] + doubt / classes
        # A unit normal prior on the offsets, for classes of very few rows.
        ridge = np.r_[0, 0, np.ones(classes)] / count

        def loss(values: Array) -> tuple[float, Array]:
            logs = special.log_softmax(views @ values[:2] + values[2:], axis=1)
            excess = weights[:, None] * (np.exp(logs) - wanted)
            gradient = np.r_[np.einsum("ik,ikj->j", excess, views), excess.sum(axis=0)]
            fit = -weights @ (wanted * logs).sum(axis=1)
            return fit + ridge @ values**2 / 2, gradient + ridge * values

        start, bounds = np.r_[1, 1, np.zeros(classes)], [(0, None)] * 2 + [(None, None)] * classes
        values = optimize.minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x
        return cls(values[:2], values[2:])

    def logarithms(self, outputs: Array) -> Array:
        """The logarithm of each class's probability."""
        return special.log_softmax(_views(outputs) @ self.slopes + self.offsets, axis=1)


def _views(outputs: Array) -> Array:
    return np.stack([outputs, np.arcsinh(outputs / SOFTNESS)], axis=-1)
