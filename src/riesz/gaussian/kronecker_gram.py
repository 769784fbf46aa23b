"""The Gram matrix of a table, where both the prior and the measurements are products."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riesz.checks import Array
from riesz.gaussian.gram import Gram, scattered


def kronecker(first: Array, second: Array, columns: Array) -> Array:
    """Return np.kron(first, second) @ columns, by (A ⊗ B) vec X = vec(A X Bᵀ)."""
    tables = np.ascontiguousarray(columns.T).reshape(-1, first.shape[1], second.shape[1])
    return (first @ tables @ second.T).reshape(len(tables), len(first) * len(second)).T


@dataclass(frozen=True, eq=False)
class KroneckerGram(Gram):
    """G = F Fᵀ, where F is some rows of `first` ⊗ `second`.

    Attributes
    ----------
    cells : (n,) array
        The numbers of those rows, each at most once. They count along the lines of the table.
    """

    first: Array
    second: Array
    cells: Array

    @property
    def shape(self) -> tuple[int, int]:
        """That of the table."""
        return len(self.first), len(self.second)

    @property
    def complete(self) -> bool:
        """Whether every cell of the table is measured."""
        return len(self.cells) == len(self.first) * len(self.second)

    @property
    def indices(self) -> tuple[Array, Array]:
        """Each row's place along the two axes."""
        return np.divmod(self.cells, len(self.second))

    def matrix(self) -> Array:
        i, j = self.indices
        first, second = self.first[i], self.second[j]
        return (first @ first.T) * (second @ second.T)

    def product(self, v: Array) -> Array:
        return self.times_root(self.times_root_transposed(v))

    def times_root(self, v: Array) -> Array:
        """Return F @ v."""
        table = kronecker(self.first, self.second, v)
        return table if self._in_order else table[self.cells]

    def times_root_transposed(self, v: Array) -> Array:
        """Return Fᵀ @ v."""
        size = len(self.first) * len(self.second)
        table = v if self._in_order else scattered(v, self.cells, size)
        return kronecker(self.first.T, self.second.T, table)

    def __getitem__(self, rows: Array) -> "KroneckerGram":
        (slow, i), (fast, j) = (np.unique(each[rows], return_inverse=True) for each in self.indices)
        return KroneckerGram(self.first[slow], self.second[fast], i * len(fast) + j)

    @cached_property
    def _in_order(self) -> bool:
        """Whether the rows are the cells themselves, so that no product has to be rearranged."""
        return self.complete and bool((np.diff(self.cells) == 1).all())
