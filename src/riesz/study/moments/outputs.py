"""Between the values of f, of any shape and type, and the real rows that estimates work on."""

import math
from dataclasses import dataclass

import numpy as np

from riesz.checks import Array


@dataclass(frozen=True)
class Outputs:
    """The layout of one value of f. Imaginary parts follow all the real parts."""

    shape: tuple[int, ...]
    is_complex: bool

    @property
    def count(self) -> int:
        """The number of real rows."""
        return math.prod(self.shape) * (1 + self.is_complex)

    def rows(self, values: Array) -> Array:
        """One contiguous real row for each output, from values of shape (n, ...)."""
        rows = values.reshape(len(values), -1).T
        if self.is_complex:
            rows = np.concatenate([rows.real, rows.imag])
        return np.ascontiguousarray(rows, dtype=float)

    def parts(self, numbers: Array) -> Array:
        """One number for each row, as an array whose first axis holds the real and imaginary."""
        return numbers.reshape(1 + self.is_complex, *self.shape)

    def value(self, numbers: Array) -> Array:
        """One number for each row, as a value of f."""
        parts = self.parts(numbers)
        return np.asarray(parts[0] + 1j * parts[1] if self.is_complex else parts[0])

    def size(self, numbers: Array) -> Array:
        """One magnitude for each row, as a magnitude for each output."""
        return np.asarray(np.hypot.reduce(self.parts(numbers), axis=0))
