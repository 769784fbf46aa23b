"""Integrands that have no mean. Only an infinite bar is right."""

import numpy as np
from numpy.random import Generator
from scipy import stats

from calibration.integrands.integrand import Integrand
from calibration.integrands.laws import UNIT, dimension


def divergent(rng: Generator) -> Integrand:
    """A pole at an edge, or Cauchy's law, times a smooth function of any other inputs."""
    dim, power = dimension(rng, 1, 4), rng.uniform(1, 1.3)
    slopes, pole = rng.uniform(-1, 1, dim - 1), rng.random() < 0.5

    def f(X):
        return (X[:, 0] ** -power if pole else X[:, 0]) * np.exp(X[:, 1:] @ slopes)

    inputs = [UNIT if pole else stats.cauchy(), *[UNIT] * (dim - 1)]
    return Integrand(f, inputs, np.inf, 10.0, False, 0.0, "heavy")
