"""Marginal likelihoods under a standard normal prior, integrated with `log=True`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp

import riesz
from calibration.contract import Answer, Answers, Kind
from calibration.integrands.geometry import Quadratic, frame, twist
from calibration.integrands.integrand import Function
from calibration.integrands.laws import dimension, log_uniform

MOST_EVALS = 2**15


@dataclass(frozen=True)
class Likelihood:
    log_likelihood: Function
    dim: int
    truth: float
    seed: int

    def solve(self) -> Answers:
        prior, options = riesz.Normal(np.zeros(self.dim), 1), {"rtol": 1e-2, "rng": self.seed}
        found = riesz.integrate(
            self.log_likelihood, prior, log=True, max_evals=MOST_EVALS, **options
        )
        return {"logarithm": Answer(self.truth, found.estimate, *found.interval, 1.0)}

    def rehearse(self) -> Callable[[], Answers]:
        answers = self.solve()
        return lambda: answers


def one_mode(rng: Generator) -> Likelihood:
    return _modes(rng, 1, widths=(1e-3, 0.3))


def several_modes(rng: Generator) -> Likelihood:
    return _modes(rng, rng.integers(2, 5), widths=(1e-2, 0.2))


def bent_mode(rng: Generator) -> Likelihood:
    return _modes(rng, 1, widths=(3e-2, 0.3), bend=rng.uniform(0.3, 1.5))


def _modes(rng: Generator, count: int, widths: tuple[float, float], bend: float = 0) -> Likelihood:
    """Tilted Gaussian peaks of like mass, seen through a map that keeps the prior."""
    dim, width = dimension(rng, 2, 10), log_uniform(rng, *widths)
    sides = width * log_uniform(rng, 0.3, 3, (count, dim))
    shapes = [Quadratic(frame(rng, dim), 0.5 / side**2, rng.normal(size=dim)) for side in sides]
    masses = np.log(rng.uniform(0.3, 1, count)) - log_uniform(rng, 1, 1e4)
    heights = masses - [shape.log_laplace(1) for shape in shapes]
    twisted = twist(rng, dim, bend)

    def log_likelihood(Z):
        Y = twisted(Z)
        return logsumexp(heights[:, None] - [shape(Y) for shape in shapes], axis=0)

    return Likelihood(log_likelihood, dim, logsumexp(masses), rng.integers(2**32))


KINDS = (
    Kind("one_mode", one_mode),
    Kind("several_modes", several_modes),
    Kind("bent_mode", bent_mode, sealed=True),
)
