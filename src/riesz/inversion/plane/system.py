"""Weighted, real measurements of a plane, as products with images."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riesz.checks import Array
from riesz.gaussian.free_columns import FreeColumns
from riesz.operators import Grid
from riesz.runtime.threads import parallel_map, slices

# Up to this many rows are held as a matrix. Data of a product operator are reduced to so few if
# their rank allows it.
FEW_ROWS = 400
# Columns are multiplied this many at a time, or as many as hold this many numbers.
BATCH, BATCH_ENTRIES = 16, 2**19

Map = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class System:
    """targets ≈ forward(f), with the baseline projected out. Products act on columns.

    The rows are the weighted measurements, or orthonormal combinations of them.
    """

    grid: Grid
    unit: float  # f times this is what the products act on, which keeps their squares in range
    forward: Map
    adjoint: Map
    targets: Array  # (rows, 1)
    leftover: float  # the squared norm of the data that these rows leave out
    count: int  # the number of real measurements
    freedom: int
    image: Map  # Af at the measured x
    measured: Array  # the weighted measurements, less the baseline's fit
    baseline: FreeColumns
    expand: Map = np.asarray  # from these rows to the weighted measurements
    contract: Map = np.asarray  # its transpose, where the rows are many
    factors: tuple[Array, Array] | None = None  # forward is their Kronecker product
    bases: tuple[Array, Array] | None = None  # expand is theirs, read at these places
    places: Array | None = None

    @property
    def few(self) -> bool:
        return len(self.targets) <= FEW_ROWS

    def misfit(self, values: Array) -> float:
        return np.sum((self.forward(values) - self.targets) ** 2) + self.leftover + 1e-290

    def batched(self, product: Map, columns: Array) -> Array:
        """Return a product with any number of columns, shared between threads."""
        size = min(BATCH, BATCH_ENTRIES // max(self.grid.size, len(self.targets)))
        parts = slices(columns.shape[1], size)
        return np.hstack(parallel_map(lambda part: product(columns[:, part]), parts))

    def rows(self, numbers: Array) -> Array:
        """Return some rows as columns."""
        return self.batched(self.adjoint, 1.0 * (np.arange(len(self.targets))[:, None] == numbers))

    @cached_property
    def columns(self) -> Array:
        return self.rows(np.arange(len(self.targets)))

    @cached_property
    def row_norms(self) -> Array | None:
        """The length of each row, where that is cheap."""
        if self.factors:
            return np.outer(*(np.linalg.norm(R, axis=1) for R in self.factors)).ravel()
        return np.linalg.norm(self.columns, axis=0) if self.few else None
