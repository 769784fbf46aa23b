"""A list of peaks and pieces on the unit interval, and the prior of their parameters.

A peak's area is in units of ∫|f|, and a piece's polynomial in those of the typical height of f. So
the prior knows the size of f, and nothing else of the data.
"""

from functools import cache
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag
from scipy.special import gammaln

from riesz.checks import Array

AREA, CENTRE, WIDTH, TAIL, SKEW = PEAK = range(5)
START, BLUR, LEVEL, SLOPE, BEND = PIECE = range(5)

# Each row is a parameter's mean, the deviation that all peaks share, and that of each one. Areas
# and half-widths are logarithms, and the tail is a logit. The peaks of one curve tend to be alike
# in their tails. Widths that had to be alike would break a broad peak up beside a sharp one.
PEAK_PRIOR = np.array([[-1, 1, 1], [0.5, 0, 0.4], [-3.5, 0.7, 1], [0, 2.5, 0.7], [0, 0, 0.5]])
# A piece starts at an edge, whose blur is the logarithm of a deviation.
PIECE_PRIOR = np.array([[0.5, 0, 0.4], [-4.5, 0, 1], [0, 0, 1], [0, 0, 2], [0, 0, 6]])


class Prior(NamedTuple):
    """The parameters are mean + root @ z for standard normal z, and `inverse` is that of `root`."""

    mean: Array
    root: Array
    inverse: Array
    optional: Array  # which are as likely as not to be exactly zero


class Atoms(NamedTuple):
    """The rows of the peaks, followed by those of the pieces from left to right, in one flat array.

    A parameter that is not `free` has no effect: a peak is then symmetric, an edge sharp, or a
    piece flat or empty.
    """

    signs: Array  # of the peaks
    parameters: Array
    free: Array

    @property
    def peaks(self) -> Array:
        return self.parameters[: self.first_piece].reshape(-1, len(PEAK))

    @property
    def pieces(self) -> Array:
        return self.parameters[self.first_piece :].reshape(-1, len(PIECE))

    @property
    def first_piece(self) -> int:
        return len(PEAK) * len(self.signs)

    @property
    def counts(self) -> tuple[int, int]:
        return len(self.signs), (len(self.parameters) - self.first_piece) // len(PIECE)

    @property
    def prior(self) -> Prior:
        return _prior(*self.counts)

    @property
    def scores(self) -> Array:
        """The z of the free parameters."""
        return self.prior.inverse[self.free] @ (self.parameters - self.prior.mean)

    def at(self, scores: Array) -> Self:
        prior = self.prior
        return self._replace(parameters=prior.mean + prior.root[:, self.free] @ scores)

    def log_probability(self, signed: bool) -> float:
        """Return that of the counts, the signs and the choice of free parameters.

        Each is a toss of a coin, as is whether there is one more atom. Any order of them will do.
        """
        peaks, pieces = self.counts
        tosses = 2 + peaks * (1 + signed) + 2 * pieces + self.prior.optional.sum()
        # Under f ≥ 0 a level has only the upper half of its law.
        tosses -= (not signed) * self.free[self.first_piece + LEVEL :: len(PIECE)].sum()
        return gammaln(peaks + 1) + gammaln(max(pieces, 1)) - tosses * np.log(2)

    def with_peak(self, sign: float, row: Array) -> Self:
        added = self._spliced(self.first_piece, 0, row, np.array(PEAK) != SKEW)
        return added._replace(signs=np.append(self.signs, sign))

    def without_peak(self, peak: int) -> Self:
        return self._spliced(len(PEAK) * peak, len(PEAK))._replace(
            signs=np.delete(self.signs, peak)
        )

    def with_merged_peaks(self, first: int, second: int) -> Self:
        """Replace two by one of the same area, mean and variance, were they Gaussians."""
        rows, row = self.peaks[[first, second]], self.peaks[second].copy()
        areas, row[SKEW] = np.exp(rows[:, AREA]), 0
        row[AREA], row[CENTRE] = np.log(areas.sum()), np.average(rows[:, CENTRE], weights=areas)
        squares = np.exp(2 * rows[:, WIDTH]) + 2 * np.log(2) * (rows[:, CENTRE] - row[CENTRE]) ** 2
        row[WIDTH] = np.log(np.average(squares, weights=areas)) / 2
        rest = self.without_peak(max(first, second)).without_peak(min(first, second))
        return rest.with_peak(self.signs[second], row)

    def with_level(self) -> Self:
        """Add the first piece, which is flat and covers the whole interval."""
        return self._spliced(self.first_piece, 0, PIECE_PRIOR[:, 0], np.array(PIECE) == LEVEL)

    def with_edge(self, place: float, jump: float) -> Self:
        """Cut a piece in two, and raise the right part."""
        if not self.counts[1]:
            return self.with_level().with_edge(place, jump)
        piece = int((self.pieces[1:, START] < place).sum())
        at, (start, end) = self.first_piece + len(PIECE) * piece, self.ends[piece : piece + 2]
        rows, free = (np.tile(each[at : at + len(PIECE)], (2, 1)) for each in self[1:])
        rows[:, LEVEL] += rows[:, SLOPE] * (place - np.array([end, start])) / 2 + [0, jump]
        rows[1, :LEVEL], free[1, :LEVEL] = (place, PIECE_PRIOR[BLUR, 0]), (True, False)
        free[:, LEVEL] = True
        return self._spliced(at, len(PIECE), rows.ravel(), free.ravel())

    def without_edge(self, edge: int) -> Self:
        """Join two pieces."""
        at, rows = self.first_piece + len(PIECE) * edge, self.pieces[edge : edge + 2]
        if self.counts[1] == 2 and self.counts[0]:
            return self._spliced(at, 2 * len(PIECE))
        lengths = np.diff(self.ends[edge : edge + 3])
        row = np.array([*rows[0, :LEVEL], np.average(rows[:, LEVEL], weights=lengths), 0, 0])
        free = self.free[at : at + len(PIECE)] | self.prior.optional[at : at + len(PIECE)]
        return self._spliced(at, 2 * len(PIECE), row, free)

    def without_piece(self, piece: int, place: float) -> Self:
        """Let its two neighbours meet at a place."""
        at = self.first_piece + len(PIECE) * piece
        return self._spliced(at, len(PIECE) + 1, np.array([place]), np.array([True]))

    def with_blur(self, edge: int, blur: float) -> Self:
        """Make an edge soft, or with no blur sharp."""
        at = self.first_piece + len(PIECE) * (edge + 1) + BLUR
        return self._spliced(
            at, 1, np.array([np.log(blur) if blur else PIECE_PRIOR[BLUR, 0]]), np.array([blur > 0])
        )

    @property
    def soft(self) -> Array:
        """Which edges are blurred."""
        return self.free[self.first_piece + len(PIECE) + BLUR :: len(PIECE)]

    @property
    def ends(self) -> Array:
        """Those of the pieces. The first starts at zero, whatever its row says."""
        return np.concatenate([[0], self.pieces[1:, START], [1]])

    @property
    def room(self) -> Array:
        """The length of the shorter piece beside each edge."""
        lengths = np.diff(self.ends)
        return np.minimum(lengths[:-1], lengths[1:])

    @property
    def jumps(self) -> Array:
        """The weights on the parameters that give the jump at each edge."""
        edges, half = np.arange(self.counts[1] - 1), np.diff(self.ends)[:, None] / 2
        weights, powers = np.zeros((len(edges), *self.pieces.shape)), np.arange(3)
        weights[edges, edges, LEVEL:] = -(half[:-1] ** powers)
        weights[edges, edges + 1, LEVEL:] = (-half[1:]) ** powers
        before = np.zeros((len(edges), self.first_piece))
        return np.hstack([before, weights.reshape(len(edges), self.pieces.size)])

    def _spliced(
        self, at: int, removed: int, row: Array | None = None, free: Array | None = None
    ) -> Self:
        def spliced(old: Array, new: Array | None) -> Array:
            return np.concatenate([old[:at], old[:0] if new is None else new, old[at + removed :]])

        return self._replace(
            parameters=spliced(self.parameters, row), free=spliced(self.free, free)
        )


NO_ATOMS = Atoms(np.zeros(0), np.zeros(0), np.zeros(0, dtype=bool))


@cache
def _prior(peaks: int, pieces: int) -> Prior:
    def covariance(table: Array, count: int) -> Array:
        shared, own = table[:, 1:].T ** 2
        return np.kron(np.ones((count, count)), np.diag(shared)) + np.diag(np.tile(own, count))

    def rows(of_peak: Array, of_piece: Array) -> Array:
        return np.concatenate([np.tile(of_peak, peaks), np.tile(of_piece, pieces)])

    both = block_diag(covariance(PEAK_PRIOR, peaks), covariance(PIECE_PRIOR, pieces))
    root, optional = (
        np.linalg.cholesky(both),
        rows(np.array(PEAK) == SKEW, np.array(PIECE) >= LEVEL),
    )
    return Prior(rows(PEAK_PRIOR[:, 0], PIECE_PRIOR[:, 0]), root, np.linalg.inv(root), optional)
