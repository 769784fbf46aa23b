"""Digital sequences in base 2, addressed by index."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.points.runs import RUN, from_runs
from riesz.runtime.threads import slices

# The digits of a coordinate: as many as the fraction of a float64 holds.
BITS = 52
# With these bits set, 52 digits read as a float64 in [1, 2), so no conversion is needed.
_EXPONENT_OF_ONE = np.uint64(0x3FF << BITS)
# Subtracting this is exact, and leaves each coordinate in the middle of its cell: never 0 or 1.
_JUST_BELOW_ONE = 1 - 2.0 ** -(BITS + 1)
# The coordinates in a tile: a few arrays of this size stay in the processor's cache.
_TILE = 2**17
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
        # A digit keeps its own place, and flips a random choice of the digits after it.
        places = np.arange(BITS, dtype=np.uint64)[:, None]
        flips = 1 << places | random[:BITS] & ((1 << places) - 1)
        used = (np.bitwise_or.reduce(self.columns, axis=None) >> places[:, 0] & 1).astype(bool)
        places, flips, columns = places[used], flips[used], np.empty_like(self.columns)
        for axes in slices(self.dim, _TILE // BITS**2):
            terms = (self.columns[:, None, axes] >> places & 1) * flips[:, axes]
            columns[:, axes] = np.bitwise_xor.reduce(terms, axis=1)
        return DigitalSequence(columns, random[BITS])

    def digits(self, start: int, stop: int) -> Array:
        """Return the points start, ..., stop - 1 as 52-bit integers, with shape (n, dim)."""
        return np.ascontiguousarray(self._generate(start, stop, self.shift, np.bitwise_xor).T)

    def points(self, start: int, stop: int) -> Array:
        """Return the points start, ..., stop - 1, strictly inside the cube, with shape (n, dim)."""
        return np.ascontiguousarray(self.coordinates(start, stop).T)

    def coordinates(self, start: int, stop: int) -> Array:
        """Return the transpose of `points`, which is the quicker layout to make and to use."""
        return self._generate(start, stop, self.shift | _EXPONENT_OF_ONE, _as_floats).view(float)

    def _generate(self, start: int, stop: int, shift: Array, move: Any) -> Array:
        start, stop = int(start), int(stop)
        if not 0 <= start <= stop <= 1 << len(self.columns):
            raise InputError(
                f"Points {start:,} to {stop:,} were asked of a sequence that has "
                f"2^{len(self.columns)}. Ask for a range within it."
            )

        def offsets_at(numbers: Array) -> Array:
            bits = np.arange(max(stop - 1, 0).bit_length(), dtype=np.uint64)[RUN.bit_length() - 1 :]
            selected = self.columns[bits, :, None] * (numbers.view("u8") >> bits[:, None, None] & 1)
            return shift[:, None] ^ np.bitwise_xor.reduce(selected)

        return from_runs(self._first_run, offsets_at, move, start, stop)

    @cached_property
    def _first_run(self) -> Array:
        run = np.zeros((self.dim, min(RUN, 1 << len(self.columns))), np.uint64)
        for k in range(run.shape[1].bit_length() - 1):
            half = 1 << k
            np.bitwise_xor(run[:, :half], self.columns[k, :, None], out=run[:, half : 2 * half])
        return run

    def __reduce__(self) -> tuple[Any, ...]:
        # The first run is quicker to make again than to send to a worker.
        return type(self), (self.columns, self.shift)


def _as_floats(run: Array, offsets: Array, out: Array) -> None:
    values = np.bitwise_xor(run, offsets, out=out).view(float)
    values -= _JUST_BELOW_ONE


def tile_length(dim: int) -> int:
    """Return the number of points, a power of two, that are best made and used together."""
    return max(1 << (_TILE // dim).bit_length() >> 1, _SHORTEST_TILE)
