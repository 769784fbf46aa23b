"""What the noise of a set of data may follow: the signal, x, and the rows before."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riesz.checks import Array
from riesz.gaussian.noise import Chain
from riesz.inversion.thresholds import LEAST_RATIO


@dataclass(frozen=True, eq=False)
class Layout:
    """One set's x, its real rows in the problem, and how many of those each measurement has."""

    x: Array
    rows: slice
    parts: int

    def covariates(self, signal: Array, image: Array | None) -> dict[str, Array]:
        """Return what the variance may grow with, given the fit with and without any baseline.

        Complex data go by their modulus.
        """
        found = {"grows with the signal": abs(signal)}
        if image is not None:
            found["grows with the signal above the baseline"] = abs(image)
        if self.x.ndim == 1:
            ranks = self._ranks[:, None]
            found |= {"falls with x": len(ranks) - ranks, "grows with x": ranks + 1}
        return {name: values.repeat(self.parts, axis=0) for name, values in found.items()}

    @cached_property
    def chains(self) -> dict[str, Chain]:
        """The orders in which errors may follow one another, by the words for a gap of 1.

        On a line, a filter may act from sample to sample, or a drift in x itself. A plane is
        recorded line by line, along either axis. Scattered points on it have no order.
        """
        if self.x.ndim == 2:
            found = {}
            for name, (lines, along) in {"second": self.x.T, "first": self.x.T[::-1]}.items():
                numbers = np.unique(lines, return_inverse=True)[1]
                if numbers.max() < len(numbers) / 2:
                    chain = self._chain(along, numbers)
                    words = f"between neighbours along the {name} coordinate"
                    found[words] = chain._replace(gaps=np.ones(len(chain.gaps)))
            return found
        one, gaps = np.zeros(len(self.x), dtype=int), np.diff(np.sort(self.x))
        found = {"between neighbours": self._chain(self._ranks, one)}
        if 0 < LEAST_RATIO * gaps.min() < gaps.max():
            usual = np.median(gaps)
            found[f"across {usual:.3g} in x"] = self._chain((self.x - self.x.min()) / usual, one)
        return found

    @cached_property
    def _ranks(self) -> Array:
        ranks = np.empty(len(self.x))
        ranks[np.argsort(self.x, kind="stable")] = np.arange(len(self.x))
        return ranks

    def _chain(self, times: Array, lines: Array) -> Chain:
        """The real and the imaginary parts are series of their own."""
        series = self.parts * lines[:, None] + np.arange(self.parts)
        return Chain.along(times.repeat(self.parts), series.ravel())
