"""Integrands that go through many periods."""

import numpy as np
from numpy.random import Generator

from calibration.integrands.geometry import direction, quadratic
from calibration.integrands.integrand import Form
from calibration.integrands.laws import NORMAL, UNIT, dimension, log_uniform, standard_laws
from calibration.integrands.smooth import cosines


def interference(rng: Generator) -> Form:
    """A few plane waves that cross."""
    laws = standard_laws(rng, dimension(rng, 1, 8))
    return cosines(rng, laws, frequency=rng.uniform(2, 4), count=rng.integers(2, 5))


def fast_sine(rng: Generator) -> Form:
    """sin²(w·u + b) with up to thousands of periods, which a regular design can alias."""
    dim = dimension(rng, 1, 3)
    frequencies, phase = log_uniform(rng, 30, 1e4, dim), rng.uniform(0, np.pi)
    mean = (1 - np.cos(frequencies.sum() + 2 * phase) * np.sinc(frequencies / np.pi).prod()) / 2
    return Form(lambda U: np.sin(U @ frequencies + phase) ** 2, [UNIT] * dim, mean)


def wave_packet(rng: Generator) -> Form:
    """A plane wave under a Gaussian envelope. The wave moves its centre into the complex plane."""
    dim = dimension(rng, 2, 8)
    q = quadratic(rng, dim, log_uniform(rng, 0.3, 1.5))
    wave, phase = rng.uniform(3, 8) * direction(rng, dim), rng.uniform(0, 2 * np.pi)
    moved = q._replace(centre=q.centre - 1j * wave @ q.axes)
    mean = np.exp(1j * phase - wave @ wave / 2 + moved.log_laplace(1)).real
    return Form(lambda Z: np.exp(-q(Z)) * np.cos(Z @ wave + phase), [NORMAL] * dim, mean)
