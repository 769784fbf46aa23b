"""The product of several measures."""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.measures.base import Measure


class Independent(Measure):
    """Independent groups of inputs, side by side. A list of measures becomes one of these."""

    def __init__(self, parts: Sequence[Measure]) -> None:
        self.parts = tuple(parts)
        self.dim = sum(part.dim for part in parts)
        self.mass = math.prod(part.mass for part in parts)
        self._columns = _slices([part.dim for part in parts])
        self._axes = _slices([part.unit_dim for part in parts])

    def parameters(self) -> dict[str, Any]:
        return {"parts": [part.describe() for part in self.parts]}

    def __repr__(self) -> str:
        return repr(list(self.parts))

    @property
    def unit_dim(self) -> int:
        return self._axes[-1].stop

    @property
    def log_mass(self) -> float:
        return sum(part.log_mass for part in self.parts)

    @property
    def gaussian_axes(self) -> Array:
        return np.concatenate([part.gaussian_axes for part in self.parts])

    @property
    def discrete_axes(self) -> Array:
        return np.concatenate([part.discrete_axes for part in self.parts])

    @property
    def marginals(self) -> tuple[Measure, ...] | None:
        found = [marginal for part in self.parts for marginal in part.marginals or ()]
        return tuple(found) if len(found) == self.dim else None

    def from_unit(self, U: Array) -> Array:
        return np.hstack(self._each("from_unit", U, self._axes))

    def from_normal(self, Z: Array) -> Array:
        return np.hstack(self._each("from_normal", Z, self._axes))

    def to_unit(self, X: Array) -> Array:
        return np.hstack(self._each("to_unit", X, self._columns))

    def to_normal(self, X: Array) -> Array:
        return np.hstack(self._each("to_normal", X, self._columns))

    def contains(self, X: Array) -> Array:
        return np.all(self._each("contains", X, self._columns), axis=0)

    def log_weight(self, X: Array) -> Array | None:
        terms = [term for term in self._each("log_weight", X, self._columns) if term is not None]
        return reduce(np.add, terms) if terms else None

    def _each(self, method: str, rows: Array, slices: list[slice]) -> list[Array]:
        """Call a method of each part on its own columns."""
        pairs = zip(self.parts, slices, strict=True)
        return [getattr(part, method)(rows[:, columns]) for part, columns in pairs]


def _slices(widths: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]
