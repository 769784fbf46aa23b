"""Tikhonov's filter, once or repeated."""

from dataclasses import dataclass

import numpy as np

from riesz.checks import Array, as_count
from riesz.filters.base import Filter


@dataclass(frozen=True)
class Tikhonov(Filter):
    """ζ(t) = 1 / (t + λ): ridge regression, and the mean of a Gaussian process.

    Examples
    --------
    >>> Tikhonov().gain(3.0, 1.0)
    0.25
    """

    name = "tikhonov"

    def gain(self, t: Array, regularization: Array) -> Array:
        return 1 / (t + regularization)


@dataclass(frozen=True)
class IteratedTikhonov(Filter):
    """ζ(t) = (1 − (λ / (t + λ))^rounds) / t: each round fits the last one's residuals.

    Examples
    --------
    >>> float(IteratedTikhonov(rounds=2).gain(1.0, 1.0))
    0.75
    """

    name = "iterated_tikhonov"
    rounds: int = 3

    def __post_init__(self) -> None:
        object.__setattr__(self, "rounds", as_count(self.rounds, "rounds"))

    @property
    def qualification(self) -> float:
        return self.rounds

    def gain(self, t: Array, regularization: Array) -> Array:
        return -np.expm1(-self.rounds * np.log1p(t / regularization)) / t
