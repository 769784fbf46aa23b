"""Nested scrambling and higher order for digital nets in base 2."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.points.base2 import BITS, DigitalSequence
from riesz.points.lattice import is_power_of_two, reverse_bits
from riesz.runtime.threads import parallel_map, slices

# Digits that one table look-up spreads out. The table then fits in the first-level cache.
_DIGITS_PER_LOOKUP = 11
# Points that are scrambled together, so that the temporaries stay in cache.
_TILE = 2**16


def first_points(sequence: DigitalSequence, n: int) -> DigitalSequence:
    """Return the net of the first n points, where n is a power of two."""
    if not is_power_of_two(n):
        raise InputError(f"n must be a power of two, such as {1 << n.bit_length()}, not {n}.")
    return DigitalSequence(sequence.columns[: n.bit_length() - 1], sequence.shift)


def digitally_shifted(sequence: DigitalSequence, rng: np.random.Generator) -> DigitalSequence:
    """Return the sequence with a fresh digital shift."""
    return DigitalSequence(sequence.columns, rng.integers(1 << BITS, size=sequence.dim, dtype="u8"))


def interlaced(sequence: DigitalSequence, order: int) -> DigitalSequence:
    """Merge each `order` coordinates into one, digit by digit (Dick's higher-order nets)."""
    columns = interlace(sequence.columns.T, order).T
    return DigitalSequence(columns, interlace(sequence.shift, order))


def interlace(digits: Array, order: int) -> Array:
    """Take one digit in turn from each of `order` rows, for each such group of rows.

    Examples
    --------
    >>> f"{interlace(np.array([0b110 << 49, 0b011 << 49], np.uint64), 2)[0] >> 46:b}"
    '101101'
    """
    if order == 1:
        return digits
    table = _spread(order)
    merged = np.zeros_like(digits[::order])
    for skipped in range(0, -(-BITS // order), _DIGITS_PER_LOOKUP):
        group = digits >> (BITS - skipped - _DIGITS_PER_LOOKUP) & (len(table) - 1)
        spread = table[group.view(np.int64)]
        for turn in range(order):
            merged |= spread[turn::order] >> (skipped * order + turn)
    return merged


@cache
def _spread(order: int) -> Array:
    """For each group of leading digits, the same digits `order` places apart."""
    groups = np.arange(1 << _DIGITS_PER_LOOKUP, dtype=np.uint64)
    table = np.zeros_like(groups)
    for k in range(_DIGITS_PER_LOOKUP):
        table |= (groups >> (_DIGITS_PER_LOOKUP - 1 - k) & 1) << (BITS - 1) >> (k * order)
    return table


@dataclass(frozen=True, eq=False)
class NestedScramble:
    """Owen's scramble of an unscrambled Sobol' sequence, followed by interlacing.

    Each digit is flipped by a coin of its own for every value of the digits before it. The work
    grows with `stop`, but the points do not depend on the range that is asked for.
    """

    sequence: DigitalSequence
    seed: int
    order: int = 1

    def coordinates(self, start: int, stop: int) -> Array:
        """Return the points start, ..., stop - 1, with shape (dim, n)."""
        result = np.empty((self.sequence.dim // self.order, stop - start))
        m = max(stop - 1, 0).bit_length()

        def fill(j: int) -> None:
            axes = range(j * self.order, (j + 1) * self.order)
            lookups = [(self._table(axis, m), self._rows(axis, m)) for axis in axes]
            for part in slices(stop - start, _TILE):
                ends = start + part.start, start + part.stop
                digits = [table[rows.digits(*ends)[:, 0].view(np.int64)] for table, rows in lookups]
                merged = interlace(np.stack(digits), self.order)[0]
                result[j, part] = (merged.view(np.int64) + 0.5) * 2.0**-BITS

        parallel_map(fill, range(len(result)))
        return result

    def _rows(self, axis: int, m: int) -> DigitalSequence:
        """The first 2^m points have m digits. Read backwards, they number the rows of `_table`."""
        backwards = reverse_bits(self.sequence.columns[:m, axis : axis + 1], BITS)
        return DigitalSequence(backwards, np.zeros(1, np.uint64))

    def _table(self, axis: int, m: int) -> Array:
        """What the scramble makes of every coordinate that has m digits."""
        table = np.random.PCG64([self.seed, axis]).random_raw(1 << m)
        table >>= 64 - BITS
        for k in range(m):
            # Setting digit k leaves the earlier digits and all their coins, and draws new coins.
            digit = 1 << (BITS - 1 - k)
            for part in slices(1 << k, _TILE):
                later = table[1 << k :][part]
                later &= digit - 1
                later |= (table[part] ^ digit) & ((1 << BITS) - digit)
        return table
