"""Rows grouped with their copies, and the hashes that find exact ones."""

from typing import NamedTuple, Self

import numpy as np

from riesz.checks import Array
from riesz.runtime.threads import slices

# Entries hashed at once.
ENTRIES_AT_ONCE = 2**18


class Families(NamedTuple):
    """The first row of each family, in their order, and each row's family.

    Examples
    --------
    >>> families = Families.of(np.array([7, 3, 7]))
    >>> families.rows, families.means(np.array([1.0, 5.0, 2.0]))
    (array([0, 1]), array([1.5, 5. ]))
    """

    rows: Array
    positions: Array

    @classmethod
    def of(cls, labels: Array) -> Self:
        """Group the rows that share a label."""
        _, first, family = np.unique(labels, return_index=True, return_inverse=True)
        order = np.argsort(first)
        return cls(first[order], np.argsort(order)[family])

    @classmethod
    def singletons(cls, count: int) -> Self:
        return cls(*2 * [np.arange(count)])

    def totals(self, weights: Array) -> Array:
        return np.bincount(self.positions, weights)

    def means(self, y: Array) -> Array:
        """Averaging the differences from the first row leaves equal values exactly as they were."""
        if len(self.rows) == len(y):
            return y
        first = y[self.rows]
        excess = np.zeros_like(first)
        np.add.at(excess, self.positions, y - first[self.positions])
        return first + (excess.T / np.bincount(self.positions)).T


def hashes(table: Array) -> Array:
    """64 bits for each row of floats. Different rows share them with a chance of about 1e-19."""
    salt = mix(np.arange(1, table.shape[1] + 1, dtype=np.uint64))
    parts = slices(len(table), ENTRIES_AT_ONCE // table.shape[1])
    # Adding zero turns −0.0 into 0.0.
    return np.concatenate([mix((table[p] + 0.0).view(np.uint64) ^ salt).sum(axis=1) for p in parts])


def mix(bits: Array) -> Array:
    """The finaliser of SplitMix64: every bit of the input moves half the bits of the output."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> shift)) * factor
    return bits ^ (bits >> 31)
