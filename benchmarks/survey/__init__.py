"""The jobs that `growth` times: every public name, at three sizes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import riesz

CUBE = riesz.Uniform(np.zeros(4), 1)


@dataclass(frozen=True)
class Job:
    """`make(size)` returns the call to time, and `peer(size)` the one that `beside` names.

    The name holds the public names that the job times. The work grows like size ** power.
    """

    name: str
    unit: str
    sizes: tuple[int, int, int]
    make: Callable
    beside: str = ""
    peer: Callable | None = None
    power: int = 1


def rows(count, dim=4):
    return np.random.default_rng(count).random((count, dim))


def wave(X):
    return np.sin(3 * X[:, 0] * X[:, 1]) + np.sqrt(X.sum(axis=1))


def decay(echoes, curves=1):
    """Times, and noisy curves with two time constants."""
    x = np.linspace(0.5, 300, echoes)
    noise = np.random.default_rng(0).normal(0, 0.01, (echoes, curves))
    return x, ((np.exp(-x / 3) + np.exp(-x / 60))[:, None] + noise).squeeze()
