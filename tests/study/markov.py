"""Markov chains with known means, for the tests and benchmarks of control variates."""

from typing import NamedTuple

import numpy as np


class Target(NamedTuple):
    """A product law: its log density and score in one coordinate, and an exact sampler."""

    log_density: object
    score: object
    draw: object
    means: tuple  # of `outputs`


def outputs(X):
    """Four integrands of the first and last coordinates: linear, quadratic, smooth and a step."""
    x = X[:, 0]
    return np.column_stack([x + X[:, -1], x**2, np.cos(x), x > 1])


_EULER = np.euler_gamma
TARGETS = {
    "normal": Target(
        lambda x: -(x**2) / 2,
        lambda x: -x,
        lambda rng, size: rng.normal(size=size),
        (0, 1, np.exp(-0.5), 0.15865525393145707),
    ),
    "logistic": Target(
        lambda x: -2 * np.logaddexp(x / 2, -x / 2),
        lambda x: -np.tanh(x / 2),
        lambda rng, size: rng.logistic(size=size),
        (0, np.pi**2 / 3, np.pi / np.sinh(np.pi), 1 / (1 + np.e)),
    ),
    "gumbel": Target(
        lambda x: -x - np.exp(-x),
        lambda x: np.exp(-x) - 1,
        lambda rng, size: rng.gumbel(size=size),
        # E cos X is the real part of Γ(1 − i).
        (2 * _EULER, np.pi**2 / 6 + _EULER**2, 0.49801566811835607, 1 - np.exp(-np.exp(-1))),
    ),
}


def metropolis(target, dim, length, chains, step, rng):
    """Independent random-walk chains that start in the law, with shape (chains, length, dim)."""
    x, draws = target.draw(rng, (chains, dim)), np.empty((chains, length, dim))
    for t in range(length):
        proposal = x + step / np.sqrt(dim) * rng.normal(size=x.shape)
        gain = (target.log_density(proposal) - target.log_density(x)).sum(axis=1)
        draws[:, t] = x = np.where((np.log(rng.random(chains)) < gain)[:, None], proposal, x)
    return draws
