"""A continuous law as a table of its quantiles, which a file can hold in place of its code."""

from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.measures.distribution import Distribution
from riesz.measures.scores import normal_cdf, normal_quantile

# Cubics through these normal scores give a smooth law's quantiles to about 1e-10.
SCORES = np.linspace(-8, 8, 2**14 + 1)


class Tabulated:
    """The quantiles at some normal scores, with the methods of a frozen SciPy distribution."""

    def __init__(self, scores: Array, quantiles: Array, ends: Array) -> None:
        from scipy.interpolate import PchipInterpolator

        self.scores, self.quantiles, self.ends = scores, quantiles, ends
        self._quantile = PchipInterpolator(scores, quantiles)
        self._score = PchipInterpolator(quantiles, scores)

    @classmethod
    def of(cls, law: Distribution) -> "Tabulated":
        quantiles = np.maximum.accumulate(law.from_normal(SCORES[:, None])[:, 0])
        # Near the end of a bounded law, float64 no longer tells the quantiles apart.
        quantiles, first = np.unique(quantiles, return_index=True)
        return cls(SCORES[first], quantiles, np.array(law.law.support(), float))

    def support(self) -> tuple[float, float]:
        return self.ends[0], self.ends[1]

    def ppf(self, probabilities: Any) -> Array:
        return self._quantile(normal_quantile(probabilities).clip(*self.scores[[0, -1]]))

    def isf(self, probabilities: Any) -> Array:
        return self._quantile((-normal_quantile(probabilities)).clip(*self.scores[[0, -1]]))

    def cdf(self, values: Any) -> Array:
        return normal_cdf(self._score(np.clip(values, *self.quantiles[[0, -1]])))
