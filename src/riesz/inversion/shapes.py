"""Kernels for very smooth functions with a simple shape: a few waves, a polynomial, one hill.

Where the data fix only a handful of numbers, the estimate is mostly the prior's guess at the rest.
A stationary kernel guesses that f goes on varying as it does where it is seen. These guess that it
stops, in frequency or in place, and the evidence decides between them.
"""

from dataclasses import dataclass

import numpy as np

from riesz.checks import Array
from riesz.inversion.priors import LONGEST, Even, Modulated
from riesz.kernels import Gaussian, Kernel
from riesz.operators import Axis

# A series is cut where the standard deviation of its terms has fallen by e to this power.
FADED = 18.0
# Hills have these centres and this width, as shares of the domain.
HILLS, HILL_WIDTH = (0.15, 0.5, 0.85), 0.2
# The powers a and b of envelopes uᵃ(1 − u)ᵇ, which vanish at one end or at both.
TAPERS = [(0, 2), (2, 0), (2, 8), (8, 2), (4, 4)]


@dataclass(frozen=True, eq=False)
class BandLimited(Kernel):
    """The kernel of functions with a flat spectrum, and no half wave shorter than this length."""

    lengthscale: float

    def block(self, X: Array, Y: Array) -> Array:
        return np.sinc((X - Y.T) / self.lengthscale)

    matrix = block


@dataclass(frozen=True, eq=False)
class Sines(Kernel):
    """The Gaussian kernel's spectrum on the sine waves that vanish at both ends."""

    lengthscale: float
    ends: tuple[float, float]

    def terms(self, u: Array, length: float) -> Array:
        waves = np.pi * np.arange(1, 2 + (2 * FADED) ** 0.5 / length / 2)
        return np.sin(u * waves) * np.exp((waves[0] ** 2 - waves**2) * length**2 / 4)

    def block(self, X: Array, Y: Array) -> Array:
        start, span = self.ends[0], self.ends[1] - self.ends[0]
        rows, columns = (self.terms((Z - start) / span, self.lengthscale / span) for Z in (X, Y))
        return rows @ columns.T

    matrix = block


class Chebyshev(Sines):
    """Chebyshev's polynomials with sizes that fall geometrically, as an analytic function's do."""

    def terms(self, u: Array, length: float) -> Array:
        rate = 2 * np.arcsinh(2 * length)
        degrees = np.arange(2 + FADED / rate)
        return np.cos(np.arccos(np.clip(2 * u - 1, -1, 1)) * degrees) * np.exp(-rate * degrees)


def shaped_ladders(axis: Axis, dimension: float, even: bool) -> list[list[Kernel]]:
    """Return families from the shortest length scale that so many numbers can resolve."""
    powers = np.arange(-np.ceil(np.log2(dimension + 1)) - 1, LONGEST + 0.5, 0.5)
    lengths = (axis.span * 2.0**powers).tolist()
    knots = np.append(-axis.knots[:0:-1], axis.knots) if even else axis.knots
    ends, span = (float(knots[0]), float(knots[-1])), np.ptp(knots)
    u = (knots - knots[0]) / span
    envelopes = [np.exp(-(((u - centre) / HILL_WIDTH) ** 2) / 2) for centre in HILLS]
    envelopes += [u**a * (1 - u) ** b for a, b in TAPERS]
    families: list[list[Kernel]] = [
        [BandLimited(2 * length) for length in lengths],
        [Sines(length, ends) for length in lengths if length < 0.6 * span],
        [Chebyshev(length, ends) for length in lengths],
    ]
    for envelope in (each / each.max() for each in envelopes):
        families.append([Modulated(Gaussian(length), knots, envelope) for length in lengths[::2]])
    return [[Even(kernel) if even else kernel for kernel in family] for family in families]
