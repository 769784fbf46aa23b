"""Digital sequences in base 2, addressed by index."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError

# The digits of a coordinate: as many as the fraction of a float64 holds.
BITS = 52
# With these bits set, 52 digits read as a float64 in [1, 2), so no conversion is needed.
_EXPONENT_OF_ONE = np.uint64(0x3FF << BITS)
# Subtracting this is exact, and leaves each coordinate in the middle of its cell: never 0 or 1.
_JUST_BELOW_ONE = 1 - 2.0 ** -(BITS + 1)
# The coordinates in a tile: a few arrays of this size stay in the processor's cache.
_TILE = 2**16
# With fewer points to a tile, starting NumPy's inner loop would cost more than running it.
_SHORTEST_TILE = 2**7


@dataclass(frozen=True, eq=False)
class DigitalSequence:
    """Point i is the exclusive or of `shift` and the `columns` that the bits of i select.

    Parameters
    ----------
    columns : uint64 array of shape (m, dim)
        Column k of each coordinate's generating matrix, as a 52-bit number whose highest bit is
        the first digit. The sequence has 2**m points.
    shift : uint64 array of shape (dim,)
        The digital shift.
    """

    columns: Array
    shift: Array

    @property
    def dim(self) -> int:
        """The number of coordinates."""
        return self.columns.shape[1]

    def scrambled(self, rng: np.random.Generator) -> "DigitalSequence":
        """Return the sequence after Matoušek's linear scramble and a random digital shift."""
        random = rng.integers(1 << BITS, size=(BITS + 1, self.dim), dtype=np.uint64)
        columns = np.zeros_like(self.columns)
        for place in range(BITS):
            # A digit keeps its own place, and flips a random choice of the digits after it.
            digit = np.uint64(1 << place)
            columns ^= (self.columns >> place & 1) * (digit | random[place] & (digit - 1))
        return DigitalSequence(columns, random[BITS])

    def digits(self, start: int, stop: int) -> Array:
        """Return the points start, ..., stop - 1 as 52-bit integers, with shape (n, dim)."""
        return np.ascontiguousarray(self._generate(start, stop, self.shift).T)

    def points(self, start: int, stop: int) -> Array:
        """Return the points start, ..., stop - 1, strictly inside the cube, with shape (n, dim)."""
        return np.ascontiguousarray(self.coordinates(start, stop).T)

    def coordinates(self, start: int, stop: int) -> Array:
        """Return the transpose of `points`, which is the quicker layout to make and to use."""
        values = self._generate(start, stop, self.shift | _EXPONENT_OF_ONE).view(float)
        values -= _JUST_BELOW_ONE
        return values

    def _generate(self, start: int, stop: int, shift: Array) -> Array:
        start, stop = int(start), int(stop)
        if not 0 <= start <= stop <= 1 << len(self.columns):
            raise InputError(
                f"Points {start:,} to {stop:,} were asked of a sequence that has "
                f"2^{len(self.columns)}. Ask for a range within it."
            )
        tile = self._first_tile
        length = tile.shape[1]
        digits = np.empty((self.dim, stop - start), np.uint64)
        # Every tile is the first one, shifted by its own first point.
        for first in range(start - start % length, stop, length):
            selected = [k for k in range(first.bit_length()) if first >> k & 1]
            offset = shift ^ np.bitwise_xor.reduce(self.columns[selected])
            low, high = max(first, start), min(first + length, stop)
            out = digits[:, low - start : high - start]
            np.bitwise_xor(tile[:, low - first : high - first], offset[:, None], out=out)
        return digits

    @cached_property
    def _first_tile(self) -> Array:
        length = min(tile_length(self.dim), 1 << len(self.columns))
        tile = np.zeros((self.dim, length), np.uint64)
        for k in range(length.bit_length() - 1):
            half = 1 << k
            np.bitwise_xor(tile[:, :half], self.columns[k, :, None], out=tile[:, half : 2 * half])
        return tile

    def __reduce__(self) -> tuple[Any, ...]:
        # The tile is quicker to make again than to send to a worker.
        return type(self), (self.columns, self.shift)


def tile_length(dim: int) -> int:
    """Return the number of points, a power of two, that are best made and used together."""
    return max(1 << (_TILE // dim).bit_length() >> 1, _SHORTEST_TILE)
