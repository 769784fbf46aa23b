"""One curve's model: y = A(atoms + ground) + white noise."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.inversion.line.atoms.atoms import AREA, CENTRE, Atoms
from riesz.inversion.line.atoms.dictionary import Dictionary, Ground

# A ground is absent as likely as not. Otherwise it is of any kind, and its amplitude log-uniform
# over this range of ln a, the four decades from f's own size down to the best data's noise.
RANGE = 4 * np.log(10)
# Amplitudes are tried by octaves, from this multiple of f's height down to what no data can show.
LARGEST = 8
# A ground whose envelope was taken from a fit pays this for each atom or ground of that fit which
# has since been dropped. It is the cost of knowing a place and a width, each to a factor e.
DROPPED = 4.0


class Level(NamedTuple):
    """What is not atoms: a ground of some amplitude, and the noise."""

    ground: Ground
    amplitude: float
    sigma: float


@dataclass(frozen=True, eq=False)
class Curve:
    """The whitened data, less the baseline's share, and what a first fit found.

    Attributes
    ----------
    leftover, freedom
        The squared residual that reducing the rows set aside, and the number of all the rows.
    sigma, known
        The noise level, and whether it is more than a first estimate.
    first, dimension
        The first estimate of f, and the number of values that the data determine.
    """

    dictionary: Dictionary
    grounds: list[Ground]
    y: Array
    leftover: float
    freedom: int
    sigma: float
    known: bool
    first: Array
    dimension: float
    signed: bool

    @cached_property
    def mass(self) -> float:
        """∫|f|, on the unit interval."""
        return float(self.dictionary.shapes.weights @ abs(self.first))

    @cached_property
    def height(self) -> float:
        """∫f² / ∫|f|, the typical size of f where it has mass."""
        return float(self.dictionary.shapes.weights @ self.first**2 / self.mass)

    @cached_property
    def signs(self) -> Array:
        """That of the first estimate at each trial peak."""
        dictionary = self.dictionary
        under = np.interp(dictionary.trial_peaks[:, CENTRE], dictionary.shapes.places, self.first)
        return np.where(under < 0, -1, 1)

    @property
    def resolution(self) -> float:
        """The deviation of a blur that the data just show: a quarter of each value's stretch."""
        return 1 / (4 * self.dimension)

    def linearised(self, atoms: Atoms, sampled: bool = False) -> tuple[Array, Array]:
        """Return the sum of the atoms at the nodes, and its derivative in each parameter."""
        shapes, (peaks, pieces) = self.dictionary.shapes, atoms.counts
        size = len(shapes.places)
        values, slopes = np.zeros(size), np.empty((len(atoms.free), size))
        if peaks:
            own = shapes.peaks(atoms.peaks) * (self.mass * atoms.signs)[:, None, None]
            values += own[:, AREA].sum(axis=0)
            slopes[: atoms.first_piece] = own.reshape(-1, size)
        if pieces:
            total, own = shapes.pieces(atoms, sampled)
            values += self.height * total
            slopes[atoms.first_piece :] = self.height * own.reshape(-1, size)
        return values, slopes

    def amplitudes(self, ground: Ground) -> Array:
        largest = LARGEST * self.height
        octaves = np.log2(max(largest * ground.strengths[0] / self.sigma, 2))
        return largest / 2 ** np.arange(octaves)

    def prior_cost(self, atoms: Atoms, ground: Ground, amplitudes: Array | float) -> Array:
        """Return that of everything but the values of the atoms' parameters."""
        # The data leave about one in ln a of the range, and there are four kinds of ground.
        chances = np.where(amplitudes, 1 / (4 * RANGE), 1) / 2
        cost = -2 * (np.log(chances) + atoms.log_probability(self.signed))
        if ground.source is None:
            return cost
        return cost + DROPPED * max(ground.source - sum(atoms.counts), 0)
