"""Integrands with discrete inputs, some of whose values are rare."""

import numpy as np
from numpy.random import Generator
from scipy import stats

from calibration.integrands.geometry import direction
from calibration.integrands.integrand import Form
from calibration.integrands.laws import NORMAL, dimension, log_uniform, standard_laws
from calibration.integrands.smooth import cosines
from calibration.integrands.tails import RARITY, with_loss


def rare_faults(rng: Generator) -> Form:
    """One to three Bernoulli faults, whose cost depends on the continuous inputs."""
    laws = standard_laws(rng, dimension(rng, 1, 8))
    chances, dim = log_uniform(rng, *RARITY, rng.integers(1, 4)), len(laws)
    usual, cost = cosines(rng, laws), cosines(rng, laws)
    inputs = [*laws, *map(stats.bernoulli, chances)]

    def loss(X):
        return X[:, dim:].sum(1) * (5 + cost.f(X[:, :dim]))

    background = Form(lambda X: usual.f(X[:, :dim]), inputs, usual.mean)
    return with_loss(rng, background, loss, chances.sum() * (5 + cost.mean))


def categories(rng: Generator) -> Form:
    """A different smooth response in each of a few ever rarer categories."""
    laws, count = standard_laws(rng, dimension(rng, 1, 6)), rng.integers(3, 7)
    category = stats.boltzmann(rng.uniform(1, 6) / (count - 1), count)
    responses, levels = [cosines(rng, laws) for _ in range(count)], rng.normal(0, 2, count)
    mean = category.pmf(np.arange(count)) @ (levels + [response.mean for response in responses])

    def f(X):
        chosen = X[:, 0].astype(int)
        return levels[chosen] + np.choose(chosen, [response.f(X[:, 1:]) for response in responses])

    return Form(f, [category, *laws], mean)


def shocks(rng: Generator) -> Form:
    """Damage that compounds over a Poisson number n of shocks: n exp(a·z) + gⁿ cos(b·z + n)."""
    dim, rate, growth = dimension(rng, 1, 8), log_uniform(rng, 0.01, 2), rng.uniform(1, 1.8)
    severity, wave = (rng.uniform(0.2, 0.8) * direction(rng, dim) for _ in range(2))
    compounded = np.exp(rate * (growth * np.exp(1j) - 1) - wave @ wave / 2).real

    def f(X):
        count, Z = X[:, 0], X[:, 1:]
        return count * np.exp(Z @ severity) + growth**count * np.cos(Z @ wave + count)

    mean = rate * np.exp(severity @ severity / 2) + compounded
    return Form(f, [stats.poisson(rate), *[NORMAL] * dim], mean)
