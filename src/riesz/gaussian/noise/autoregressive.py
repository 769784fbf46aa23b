"""Errors that follow one another: a first-order autoregression, at even or uneven times."""

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from riesz.checks import Array
from riesz.gaussian.conjugate_gradients import Map
from riesz.gaussian.noise.base import Noise
from riesz.gaussian.tolerances import EPSILON


class Chain(NamedTuple):
    """The row that comes before each row, or −1, and the time between the two.

    Examples
    --------
    >>> Chain.along(np.array([3.0, 0.0, 1.0, 5.0]), series=np.array([0, 0, 0, 1]))
    Chain(previous=array([ 2, -1,  1, -1]), gaps=array([2., 1., 1., 1.]))
    """

    previous: Array
    gaps: Array

    @classmethod
    def along(cls, times: Array, series: Array) -> Self:
        """Link the rows of each series in the order of their times."""
        order = np.lexsort([times, series])
        linked = np.flatnonzero(np.diff(series[order]) == 0)
        earlier, later = order[linked], order[linked + 1]
        previous, gaps = np.full(len(times), -1), np.ones(len(times))
        previous[later], gaps[later] = earlier, times[later] - times[earlier]
        return cls(previous, gaps)

    def links(self, correlation: float) -> Array:
        """Return each row's correlation with the one before, given that across a gap of 1."""
        return np.sign(correlation) * abs(correlation) ** self.gaps * (self.previous >= 0)


class Autoregressive(Noise):
    """u = φ·u_previous + √(1 − φ²)·z for standard normal z, and the error is u / √weight.

    With φ = ρ^gap this is the Ornstein–Uhlenbeck process at any times. W gives back z, so it has
    two entries in each row.

    Parameters
    ----------
    previous, links : (n,) array
        The row before each, and φ. That is zero for a row that starts a series.
    """

    def __init__(self, weights: Array, previous: Array, links: Array) -> None:
        self.weights, self.links = weights, links
        self.previous = np.where(links != 0, previous, np.arange(len(links)))

    @cached_property
    def _whitener(self) -> Any:
        size, root = len(self.links), np.sqrt(self.weights)
        entries = np.column_stack([-self.links * root[self.previous], root])
        entries /= np.sqrt(1 - self.links**2)[:, None]
        columns = np.column_stack([self.previous, np.arange(size)])
        rows = entries.ravel(), columns.ravel(), 2 * np.arange(size + 1)
        return sparse.csr_array(rows, shape=(size, size))

    def whiten(self, v: Array) -> Array:
        return self._whitener @ v

    def whiten_transposed(self, v: Array) -> Array:
        return self._whitener.T @ v

    @property
    def log_determinant(self) -> float:
        return float(np.log((1 - self.links**2) / self.weights).sum())

    def whitening(self, rows: slice) -> tuple[slice, Map]:
        block = self._whitener[rows]
        reach = slice(int(block.indices.min()), int(block.indices.max()) + 1)
        return reach, block[:, reach].dot

    def __getitem__(self, rows: Any) -> "Autoregressive":
        """A row whose predecessor is left out follows the one before that, and so on."""
        kept = np.arange(len(self.links))[rows]
        numbers = np.full(len(self.links), -1)
        numbers[kept] = np.arange(len(kept))
        previous, links = self.previous[kept], self.links[kept]
        while len(lost := np.flatnonzero((numbers[previous] < 0) & (abs(links) > EPSILON))):
            links[lost] *= self.links[previous[lost]]
            previous[lost] = self.previous[previous[lost]]
        links *= numbers[previous] >= 0
        return Autoregressive(self.weights[kept], numbers[previous], links)
