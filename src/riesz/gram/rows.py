"""A least-squares problem whose rows are reduced block by block, so memory does not grow."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import lapack

from riesz.checks import Array, on_device
from riesz.engines import linalg
from riesz.engines.devices import namespace
from riesz.engines.threads import serial_blas

# Features, unpenalised columns and targets of some rows, each times the root of its weight.
Block = tuple[Array, Array, Array]

# A block of a few hundred columns then stays in the cache.
BLOCK_ROWS = 2048
# LAPACK's recursive QR is fastest on tall blocks with panels about this wide.
PANEL = 32
# Added to a matrix of cosines for each root of a column, this outweighs its rounding errors.
JITTER = 1e-14


@dataclass(frozen=True, eq=False)
class Rows:
    """targets ≈ features @ c + free @ β, in as few rows as give the same sums of squares.

    `leftover` is the squared norm of each target that no c and β can fit, `size` the number of
    original rows and `count` the sum of their weights. `blocks()` yields the original rows
    again, for the rules that leave some out. It is None where the rows here are the originals.
    """

    features: Array
    free: Array
    targets: Array
    leftover: Array
    size: int
    count: float
    blocks: Callable[[], Iterable[Block]] | None = None

    def mapped(self, change: Callable[[Array, Array], tuple[Array, Array]]) -> Self:
        """Return the rows after a linear change of their features and unpenalised columns."""
        (features, free), originals = change(self.features, self.free), self.blocks
        blocks = originals and (lambda: ((*change(A, free), y) for A, free, y in originals()))
        return replace(self, features=features, free=free, blocks=blocks)

    @classmethod
    def reduce(cls, block: Callable[[slice], Block], size: int, count: float | None = None) -> Self:
        """Reduce `size` rows, which `block(rows)` gives as (features, free or None, targets)."""

        def blocks() -> Iterator[Block]:
            start, height = 0, BLOCK_ROWS
            while start < size:
                features, free, targets = block(slice(start, min(start + height, size)))
                yield features, features[:, :0] if free is None else free, targets
                # Each block is factorised with the triangle so far, which must not dominate.
                start, height = start + height, max(BLOCK_ROWS, 2 * features.shape[1])

        return cls.from_blocks(blocks, size if count is None else count)

    @classmethod
    def from_blocks(cls, blocks: Callable[[], Iterable[Block]], count: float) -> Self:
        """Reduce the rows that `blocks()` yields."""
        size, leftover = 0, 0
        triangle: Array = None
        reduced: Array = None
        for features, free, targets in blocks():
            size += len(targets)
            columns = np.hstack([free, features])
            if triangle is not None:
                columns, targets = np.vstack([triangle, columns]), np.vstack([reduced, targets])
            triangle, reduced, unfitted = _triangulate(columns, targets)
            leftover = leftover + (unfitted**2).sum(axis=0)
        width = free.shape[1]
        return cls(triangle[:, width:], triangle[:, :width], reduced, leftover, size, count, blocks)

    @classmethod
    def from_moments(
        cls,
        moments: Array,
        widths: tuple[int, int],
        size: int,
        blocks: Callable[[], Iterable[Block]],
    ) -> Self:
        """Reduce rows given by AᵀA, where A is (free, features, targets) with these first widths.

        Forming AᵀA is several times quicker than a QR factorisation, and keeps half the digits.
        """
        xp, (free, features) = namespace(moments), widths
        lengths = np.sqrt(moments.diagonal())
        divisors = np.where(lengths > 0, lengths, 1)
        scaled = moments / divisors / divisors[:, None]
        scaled += JITTER * len(moments) ** 0.5 * xp.eye(len(moments))
        triangle = linalg.cholesky(scaled, overwrite=True).T * lengths
        fitted, targets = slice(free + features), slice(free + features, None)
        leftover = (triangle[targets, targets] ** 2).sum(axis=0)
        top = triangle[fitted]
        return cls(
            top[:, fitted][:, free:], top[:, :free], top[:, targets], leftover, size, size, blocks
        )


@serial_blas()
def _triangulate(columns: Array, targets: Array) -> Block:
    """Return R and Qᵀ targets of a QR factorisation, and what Q leaves of the targets."""
    width = columns.shape[1]
    if len(columns) <= width:
        return columns, targets, targets[:0]
    if on_device(columns) or not width:
        orthogonal, triangle = namespace(columns).linalg.qr(columns)
        reduced = orthogonal.T @ targets
        return triangle, reduced, targets - orthogonal @ reduced
    reflectors, panels, _ = lapack.dgeqrt(min(PANEL, width), columns)
    rotated, _ = lapack.dgemqrt(reflectors, panels, targets, trans="T")
    return np.triu(reflectors[:width]), rotated[:width], rotated[width:]
