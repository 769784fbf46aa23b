"""The stationary kernels' fit, as what the atoms start from and must beat."""

from typing import NamedTuple, Self

import numpy as np

from riesz.checks import Array
from riesz.gaussian.levels import LEVELS_PER_DECADE
from riesz.gaussian.mixture import Mixture
from riesz.gaussian.tolerances import JITTER
from riesz.inversion.bands import Allowances
from riesz.inversion.line.candidates import Basis
from riesz.inversion.line.noise_level import greatest_evidence

# Atoms are fitted through normal equations, which lose noise below this share of the data.
CLEANEST = JITTER**0.5
# The range of ln λ over which the amplitude of a kernel is within a factor e of the size of f.
KNOWN_SIZE = 4


class Rival(NamedTuple):
    """Each array has a last axis of curves."""

    values: Array
    sigma: Array
    known: Array  # whether that noise level must stay
    dimension: Array
    cost: Array

    @classmethod
    def of(
        cls, first: Allowances, mixture: Mixture[Basis], dimension: Array, move: Array, known: bool
    ) -> Self:
        """`move` is the cost of reaching f ≥ 0. Where atoms may not compete, the cost is −∞.

        The noise level allows for correlated residuals, which atoms would chase.
        """
        model, options = first.estimate.design.model, first.options
        sigma = np.maximum(mixture.sigma * first.widen, CLEANEST)
        raised = sigma > mixture.sigma
        # Scores are sums over a grid of ln λ. Like the atoms, kernels may know the size of f.
        score = mixture.score + np.log(np.log(10) / LEVELS_PER_DECADE / KNOWN_SIZE)
        if raised.any():
            score += greatest_evidence(mixture, sigma) - greatest_evidence(mixture, mixture.sigma)
        cost = -2 * score - model.freedom * np.log(2 * np.pi) - model.log_determinant
        cost += move * (mixture.sigma / sigma) ** 2
        allowed = options.averaged and not options.kernel
        allowed &= (dimension > 1) & (options.nonnegative | (mixture.sigma > CLEANEST))
        cost = np.where(allowed, cost, -np.inf)
        return cls(first.estimate.values, sigma, known | raised, dimension, cost)
