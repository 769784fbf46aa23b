"""The Gram matrix G = A K Aᵀ of a prior covariance K under linear measurements A.

Each class is one form in which G can be held. The form decides which factorizations apply, and
what the coefficients of a fit mean.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from riesz.checks import Array


class Gram(ABC):
    """G through its entries. A fit has a coefficient for each row: f = K Aᵀ α."""

    @abstractmethod
    def matrix(self) -> Array:
        """Return G, in an array that the caller may overwrite."""

    @abstractmethod
    def product(self, v: Array) -> Array:
        """Return G @ v."""

    @abstractmethod
    def __getitem__(self, rows: Array) -> "Gram":
        """Return the Gram matrix of some rows."""

    @property
    def definite(self) -> bool:
        """False if G is positive only once the free columns are projected out, as for a spline."""
        return True

    def coordinates(self) -> Array | None:
        """Return points on the host that are close where rows are alike, if there are such."""
        return None


@dataclass(frozen=True, eq=False)
class Dense(Gram):
    """G as an array."""

    array: Array

    def matrix(self) -> Array:
        return self.array.copy()

    def product(self, v: Array) -> Array:
        return self.array @ v

    def __getitem__(self, rows: Array) -> "Dense":
        return Dense(self.array[rows[:, None], rows])


@dataclass(frozen=True, eq=False)
class Products(Gram):
    """G through its products with columns alone, as where A is a blur or a set of rays."""

    times: Callable[[Array], Array]
    size: int

    def matrix(self) -> Array:
        return self.times(np.eye(self.size))

    def product(self, v: Array) -> Array:
        return self.times(v)

    def __getitem__(self, rows: Array) -> "Products":
        return Products(lambda v: self.times(scattered(v, rows, self.size))[rows], len(rows))


@dataclass(frozen=True, eq=False)
class Features:
    """G = F Fᵀ, where `rows(part)` makes a slice of the rows of F, dense or sparse.

    A fit has a coefficient for each of the `width` columns.
    """

    rows: Callable[[slice], Any]
    width: int

    @classmethod
    def of(cls, array: Array) -> Self:
        return cls(array.__getitem__, array.shape[1])

    @cached_property
    def array(self) -> Array:
        """All of F."""
        return self.rows(slice(None))


def scattered(v: Array, rows: Array, size: int) -> Array:
    """Return an array of this many rows that holds v in these, and is zero in the others."""
    whole = np.zeros((size, v.shape[1]))
    whole[rows] = v
    return whole
