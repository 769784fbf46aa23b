"""The lognormal law."""

from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.measures.base import Measure
from riesz.measures.scores import normal_cdf, normal_quantile


class LogNormal(Measure):
    """The law of ``loc + scale * exp(sigma * Z)``, which `scipy.stats.lognorm` becomes."""

    dim = 1

    def __init__(self, sigma: float, loc: float, scale: float) -> None:
        self.sigma, self.loc, self.scale = float(sigma), float(loc), float(scale)

    def parameters(self) -> dict[str, Any]:
        return {"sigma": self.sigma, "loc": self.loc, "scale": self.scale}

    @property
    def gaussian_axes(self) -> Array:
        return np.ones(1, bool)

    def from_unit(self, U: Array) -> Array:
        return self.from_normal(normal_quantile(U))

    def to_unit(self, X: Array) -> Array:
        return normal_cdf(self.to_normal(X))

    def from_normal(self, Z: Array) -> Array:
        return self.loc + self.scale * np.exp(self.sigma * Z)

    def to_normal(self, X: Array) -> Array:
        return np.log(np.maximum((X - self.loc) / self.scale, np.finfo(float).tiny)) / self.sigma

    def contains(self, X: Array) -> Array:
        return X[:, 0] > self.loc
