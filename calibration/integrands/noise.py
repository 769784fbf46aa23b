"""Smooth responses with repeatable errors, such as those of a numerical solver."""

import numpy as np
from numpy.random import Generator

from calibration.integrands.geometry import direction, twist
from calibration.integrands.integrand import Form
from calibration.integrands.laws import NORMAL, dimension, log_uniform
from calibration.integrands.smooth import bumps, cosines


def solver_noise(rng: Generator) -> Form:
    """Errors that look independent: a wave far too short to resolve, whose mean is zero."""
    return _noisy(rng, 1e-6, 3e-2)


def stochastic(rng: Generator) -> Form:
    """The same, as large as the response itself, as from a simulator that draws random numbers."""
    return _noisy(rng, 0.1, 10)


def _noisy(rng: Generator, least: float, most: float) -> Form:
    clean = cosines(rng, [NORMAL] * dimension(rng), frequency=rng.uniform(0.3, 0.8), count=16)
    size, wave = log_uniform(rng, least, most), 1e7 * direction(rng, len(clean.inputs))
    return clean._replace(f=lambda Z: clean.f(Z) + size * np.sin(Z @ wave))


def remeshing(rng: Generator) -> Form:
    """An error that drifts, and is reset each time that the mesh or the number of steps changes.

    It is a sawtooth in a standard normal variable. With k teeth to a deviation, its mean is below
    exp(−2π²k²).
    """
    clean = bumps(rng)
    twisted = twist(rng, len(clean.inputs), rng.uniform(0.1, 0.4))
    size, teeth, phase = log_uniform(rng, 1e-5, 3e-2), log_uniform(rng, 1.5, 10), rng.random()

    def f(Z):
        return clean.f(Z) + size * ((teeth * twisted(Z)[:, 0] + phase) % 1 - 0.5)

    return clean._replace(f=f)
