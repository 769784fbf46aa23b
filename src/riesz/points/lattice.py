"""Rank-1 lattices: the multiples of one vector, modulo 1."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.points.base2 import BITS
from riesz.points.runs import RUN, from_runs

# The product of two residues then fits in 64 bits.
MAX_SIZE = 2**32
# Unshifted coordinates are multiples of STEP and shifts are odd multiples of STEP / 2. Every sum
# is then exact, and none is 0, 1/2 or 1.
STEP = 2.0**-51
# The exponents of 1/2 and of 1 differ in the one bit that a sum of two fractions carries into.
_EXPONENT_OF_HALF, _CARRY = np.uint64(0x3FE << BITS), np.uint64(1 << BITS)
_REVERSED_BYTES = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")


@dataclass(frozen=True, eq=False)
class Lattice:
    """The points {i · vector / size + shift}, folded by x ↦ 1 − |2x − 1| if `tent` is set.

    When `size` is a power of two, i runs in bit-reversed order. The first 2^m points are then a
    lattice too, and so is every later aligned block of that length, with another shift.

    Examples
    --------
    >>> Lattice(np.array([1, 3]), 8).points(0, 4).tolist()
    [[0.0, 0.0], [0.5, 0.5], [0.25, 0.75], [0.75, 0.25]]
    """

    vector: Array
    size: int
    shift: Array | None = None
    tent: bool = False

    @property
    def dim(self) -> int:
        """The number of coordinates."""
        return len(self.vector)

    def shifted(self, rng: np.random.Generator) -> "Lattice":
        """Return the lattice with a fresh uniform shift."""
        return replace(self, shift=(rng.integers(round(1 / STEP), size=self.dim) + 0.5) * STEP)

    def multipliers(self, index: Array) -> Array:
        """Return the multiple of the vector that each numbered point is."""
        index = np.asarray(index, dtype=np.uint64)
        if not is_power_of_two(self.size):
            return index
        return reverse_bits(index, self.size.bit_length() - 1)

    def residues(self, index: Array) -> Array:
        """Return `size` times the unshifted points with these numbers, with shape (dim, n)."""
        products = self.vector.astype(np.uint64)[:, None] * self.multipliers(index)
        return products & (self.size - 1) if is_power_of_two(self.size) else products % self.size

    def points(self, start: int, stop: int) -> Array:
        """Return the points start, ..., stop - 1, with shape (n, dim)."""
        return self.coordinates(start, stop).T

    def coordinates(self, start: int, stop: int) -> Array:
        """Return the transpose of `points`."""
        if not 0 <= start <= stop <= self.size:
            raise InputError(
                f"Points {start:,} to {stop:,} were asked of a lattice that has {self.size:,}. "
                "Ask for a range within it."
            )
        move = _add_and_fold if self.tent else _add_and_wrap
        return from_runs(self._first_run, self._shifted, move, start, stop).view(float)

    @cached_property
    def _first_run(self) -> Array:
        points = self._unshifted(np.arange(min(RUN, self.size)))
        return 2 * points if self.tent else _fraction(points) | _EXPONENT_OF_HALF

    def _unshifted(self, index: Array) -> Array:
        points = self.residues(index).view(np.int64) / self.size
        return points if is_power_of_two(self.size) else np.rint(points / STEP) * STEP

    def _shifted(self, index: Array) -> Array:
        points = self._unshifted(index) + (0.0 if self.shift is None else self.shift[:, None])
        if self.tent:
            # The tent of x + s is ||2x + t| − 1| for this t, which takes the fewest passes.
            points -= 0.5
            return 2 * (points - np.floor(points)) - 2
        return _fraction(points)


def _fraction(points: Array) -> Array:
    """The binary digits after the point, as a whole number."""
    return ((points - np.floor(points)) * 2.0**BITS).astype(np.uint64)


def _add_and_wrap(run: Array, offsets: Array, out: Array) -> None:
    np.add(run, offsets, out=out)
    out |= _CARRY  # Read as a float, this is 1 plus the sum modulo 1.
    values = out.view(float)
    values -= 1


def _add_and_fold(run: Array, offsets: Array, out: Array) -> None:
    np.add(run, offsets, out=out)
    np.abs(out, out=out)
    out -= 1
    np.abs(out, out=out)


def is_power_of_two(n: int) -> bool:
    """Whether a positive whole number is 1, 2, 4, ..."""
    return n & (n - 1) == 0


def reverse_bits(values: Array, width: int) -> Array:
    """Return unsigned 64-bit numbers with their lowest `width` bits in reverse order."""
    return _REVERSED_BYTES.take(values.byteswap().view(np.uint8)).view(np.uint64) >> (64 - width)
