"""Parameters that are one number, or one for each coordinate."""

import copy
from typing import Any

import numpy as np

from riesz.checks import as_finite
from riesz.errors import InputError
from riesz.runtime.devices import to_host


def as_coordinate_values(values: Any, name: str, *, zero_ok: bool = False) -> Any:
    """One positive number, or a tuple with one for each coordinate."""
    array = to_host(as_finite(values, name))
    if array.ndim > 1 or not array.size or (array < 0).any() or not (zero_ok or array.all()):
        raise InputError(
            f"{name} must be a {'non-negative' if zero_ok else 'positive'} number, "
            f"or one for each coordinate, not {values!r}."
        )
    return tuple(array.tolist()) if array.ndim else float(array)


def for_each_coordinate(values: Any, name: str, dim: int) -> np.ndarray:
    """Spread one number over the coordinates, or check that there is one for each."""
    if np.size(values) not in (1, dim):
        raise InputError(
            f"{name} has {np.size(values)} entries, but the points have {dim} coordinates. "
            "Give one number, or one for each coordinate."
        )
    return np.full(dim, values, float)


def split_by_importance(kernel: Any, dim: int) -> list[Any]:
    """For each coordinate, a copy of a product kernel with that coordinate's importance alone."""
    factors = []
    for importance in for_each_coordinate(kernel.importance, "importance", dim).tolist():
        factors.append(copy.copy(kernel))
        object.__setattr__(factors[-1], "importance", importance)
    return factors
