"""A kernel from any Python function of two objects."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from riesz.checks import Array, as_finite
from riesz.errors import InputError
from riesz.kernels.base import Kernel
from riesz.runtime.devices import to_host


@dataclass(frozen=True, eq=False)
class FromFunction(Kernel):
    """k(x, y) = function(x, y), called on one pair at a time. The inputs may be any objects.

    Examples
    --------
    >>> shared_letters = FromFunction(lambda a, b: len(set(a) & set(b)))
    >>> shared_letters(["riesz", "rule"])
    array([[5., 2.],
           [2., 4.]])
    """

    function: Callable[[Any, Any], float]

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"FromFunction takes a function of two points, not {self.function!r}.")

    def checked(self, X: Any, name: str) -> Array:
        if hasattr(X, "__array__"):
            X = np.asarray(to_host(X))
            return X.astype(object) if X.dtype.kind in "SU" else X
        if isinstance(X, str) or not hasattr(X, "__len__"):
            raise InputError(f"{name} must be a list of inputs, not {X!r}. Put one in brackets.")
        return np.fromiter(X, object, len(X))

    def checked_pair(self, X: Any, Y: Any) -> tuple[Array, Array]:
        """The function is the judge of which inputs go together."""
        checked = self.checked(X, "X")
        return checked, checked if Y is X else self.checked(Y, "Y")

    def matrix(self, X: Array, Y: Array) -> Array:
        """One thread does it all: a Python function may not be safe on several."""
        out, others = np.empty((len(X), len(Y))), list(Y)
        for i, x in enumerate(X):
            first = i if Y is X else 0
            out[i, first:] = self._row(i, x, others[first:])
            out[i, :first] = out[:first, i] if first else 0
        return out

    def block(self, X: Array, Y: Array) -> Array:
        return self.matrix(X, Y)

    def product(self, X: Array, Y: Array, v: Array) -> Array:
        others = list(Y)
        rows = [self._row(i, x, others) @ v for i, x in enumerate(X)]
        return np.reshape(rows, (len(X), *v.shape[1:]))

    def diagonal(self, X: Any) -> Array:
        values = [self.function(x, x) for x in self.checked(X, "X")]
        return as_finite(values, "The kernel's diagonal").ravel()

    def calls_python(self) -> bool:
        return True

    def _row(self, number: int, x: Any, others: list[Any]) -> Array:
        row = as_finite([self.function(x, y) for y in others], f"The kernel's row {number}")
        if row.size != len(others):
            raise InputError("The kernel's function must return one number for each pair.")
        return row.ravel()
