"""Models of 30 to 60 inputs, which are too many for any kernel."""

import numpy as np
from numpy.random import Generator

from calibration.integrands.integrand import Form
from calibration.integrands.laws import NORMAL
from calibration.integrands.means import expectation


def many_inputs(rng: Generator) -> Form:
    """A linear trend whose slopes fall off, with a wave and a bowl along other directions."""
    dim = int(rng.integers(30, 61))
    slopes, wave, bowl = rng.normal(size=(3, dim)) * np.arange(1, dim + 1) ** -rng.uniform(0, 1)
    slopes, wave, bowl = (each / np.linalg.norm(each) for each in (slopes, wave, bowl))
    height, depth = rng.uniform(0.1, 1, 2)

    def f(Z):
        return Z @ slopes + height * np.sin(Z @ wave) + depth * (Z @ bowl) ** 2 / 2

    return Form(f, [NORMAL] * dim, depth / 2)


def many_members(rng: Generator) -> Form:
    """The sag of a chain whose members each stretch by a load over a stiffness."""
    members = int(rng.integers(15, 31))
    lengths, spread = rng.dirichlet(np.ones(members)), rng.uniform(0.1, 0.5)

    def f(Z):
        loads = 1 + np.cumsum(Z[:, :members], axis=1) / np.sqrt(4 * members)
        return loads * np.exp(spread * Z[:, members:]) @ lengths

    return Form(f, [NORMAL] * 2 * members, expectation(lambda z: np.exp(spread * z), NORMAL))
