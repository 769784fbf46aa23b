"""Treating nearly equal eigenvalues as one, so that a very long spectrum costs as a short one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.filters import Filter

# The width of a bin in ln t. No eigenvalue is then more than about 1% from its bin's mean.
BIN_WIDTH = 0.02


class Bins(NamedTuple):
    """Each bin's mean eigenvalue, the norm of its projections and its size, and the bin of each."""

    eigenvalues: Array
    projections: Array
    sizes: Array
    members: Array


def binned(t: Array, projections: Array) -> Bins:
    """Bin descending eigenvalues."""
    starts = np.diff(np.floor(np.log(t) / BIN_WIDTH), prepend=np.inf) != 0
    members, firsts = np.cumsum(starts) - 1, np.flatnonzero(starts)
    sizes, energies = np.bincount(members), np.add.reduceat(projections**2, firsts)
    return Bins(np.add.reduceat(t, firsts) / sizes, np.sqrt(energies), sizes, members)


@dataclass(frozen=True)
class Binned(Filter):
    """A filter that follows the data, run on bins since it costs the cube of their number."""

    filter: Filter
    linear = False
    discrete = True

    def gain(self, t: Array, regularization: Array) -> Array:
        return self.filter.gain(t, regularization)

    def gains(self, t: Array, regularization: Array, projections: Array) -> Array:
        means, merged, _, members = binned(t, projections)
        shares = means[:, None] * self.filter.gains(means, regularization, merged)
        return shares[:, members] / t[:, None]

    def levels(self, t: Array, grid: Array) -> Array:
        return self.filter.levels(t, grid)

    def regularization_after(self, steps: int, t: Array, projections: Array) -> Array:
        return self.filter.regularization_after(steps, *binned(t, projections)[:2])
