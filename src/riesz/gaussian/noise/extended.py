"""The noise of some measurements, and of further rows that state a prior or a constraint."""

from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.gaussian.noise.base import Noise
from riesz.gaussian.noise.independent import Independent


class Extended(Noise):
    """R is block diagonal: that of the measurements, and then the identity."""

    def __init__(self, noise: Noise, rows: int) -> None:
        self.noise, self.size = noise, len(noise.weights)
        self.weights = np.append(noise.weights, np.ones(rows))

    def whiten(self, v: Array) -> Array:
        return np.vstack([self.noise.whiten(v[: self.size]), v[self.size :]])

    def whiten_transposed(self, v: Array) -> Array:
        return np.vstack([self.noise.whiten_transposed(v[: self.size]), v[self.size :]])

    @property
    def log_determinant(self) -> float:
        return self.noise.log_determinant

    def __getitem__(self, rows: Any) -> Noise:
        numbers = np.arange(len(self.weights))[rows]
        further = numbers >= self.size
        return Extended(self.noise[numbers[~further]], int(further.sum()))


def with_white_rows(noise: Noise, rows: int) -> Noise:
    """Append rows of white noise. Independent noise stays so, which keeps its quicker routes."""
    extended = Extended(noise, rows)
    return Independent(extended.weights) if isinstance(noise, Independent) else extended
