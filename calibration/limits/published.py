"""The reliability problems of the package uqtestfuns, each of which fails below zero."""

from functools import cache

import numpy as np
from numpy.random import Generator
from scipy import special
from scipy.stats import qmc

from calibration.integrands.published import model
from calibration.limits.forms import Form
from calibration.limits.problem import IN_HAND, Problem

OPEN = ("ConvexFailDomain", "FourBranch", "GaytonHat", "RSCircularBar", "UndampedOscillator")
SEALED = (
    *("CantileverBeam2D", "HyperSphere", "RSCircularPipeCrack", "RSDampedOscillator"),
    *("RSQuadratic", "RSSpeedReducerShaft"),
)
POINTS, WIDTH = 2**18, 1.5


def posed(names: tuple[str, ...], rng: Generator) -> Problem:
    return problem(rng.choice(names), int(rng.integers(2**32)), rng.choice(IN_HAND))


def problem(name: str, seed: int, in_hand: int = 0) -> Problem:
    function, laws = model(name)
    truth = probability(name)
    form = Form(lambda X: -function(X), laws, lambda t: truth * (1 - t))
    return Problem(form, truth, 0.0, -1.0, in_hand, seed)


@cache
def probability(name: str) -> float:
    """To about 0.5%, from a wide net and from one about the mean of what fails in the first."""
    function, laws = model(name)

    def failing(Z):
        tails = special.ndtr(-np.abs(Z)).T
        columns = zip(laws, tails, Z.T, strict=True)
        X = np.column_stack([np.where(z < 0, law.ppf(u), law.isf(u)) for law, u, z in columns])
        return Z[function(X) < 0]

    def wide(Z):
        return np.exp((Z**2).sum(1) / 2 * (1 - WIDTH**-2)) / WIDTH ** len(laws)

    net = special.ndtri(qmc.Sobol(len(laws), rng=0, bits=52).random(POINTS))
    first = failing(WIDTH * net)
    centre = np.average(first, 0, 1 / wide(first))
    Z = np.vstack([first, failing(centre + net)])
    return float(np.sum(1 / (wide(Z) + np.exp(Z @ centre - centre @ centre / 2))) / POINTS)
