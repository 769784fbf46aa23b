"""What all the curves of a stack share: atoms to try, and grounds, as the data see them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riesz.checks import Array
from riesz.inversion.line.atoms.atoms import CENTRE, PEAK, WIDTH
from riesz.inversion.line.atoms.shapes import Shapes

# The deviation of a ground's k-th cosine is (1 + (k / knee)²)^(−order / 2), which is Matérn's
# spectrum (Solin and Särkkä, 2020). These are the orders and knees of a rough ground and a smooth
# one, and of those under an envelope.
STATIONARY, ENVELOPED = ((1, 2), (3, 2)), ((1, 2), (2, 12))
# The cosines level off this far beyond each end of the interval, so that a ground need not.
MARGIN = 0.25
# Trial peaks have half-widths from this one down by octaves, and lie 2/3 of one apart. Any peak
# then has a correlation above 0.9 with one of them.
WIDEST, SPACING = 0.25, 2 / 3


@dataclass(frozen=True, eq=False)
class Ground:
    """A Gaussian process a·root @ c, for standard normal c and an amplitude a.

    If its `envelope` follows a fit to the same data, `source` counts the atoms and grounds of that.
    """

    dictionary: "Dictionary"
    order: int
    knee: int
    envelope: Array | float = 1.0
    source: int | None = None

    @property
    def root(self) -> Array:
        sizes = (1 + (np.arange(self.dictionary.modes) / self.knee) ** 2) ** (-self.order / 2)
        return np.c_[self.envelope] * self.dictionary.cosines * (sizes / np.linalg.norm(sizes))

    @property
    def rotation(self) -> Array:
        """It turns the data into combinations in which the ground is independent."""
        return self._decomposed[0]

    @property
    def strengths(self) -> Array:
        """The ground's deviations in those, over a."""
        return self._decomposed[1]

    @cached_property
    def _decomposed(self) -> tuple[Array, Array]:
        images = self.dictionary.matrix @ self.root
        left, singular, _ = np.linalg.svd(images, full_matrices=len(images) > images.shape[1])
        return left.T, np.pad(singular, (0, len(left) - len(singular)))

    @cached_property
    def matrix(self) -> Array:
        """The operator's, after the rotation."""
        return self.rotation @ self.dictionary.matrix

    @cached_property
    def peaks(self) -> Array:
        """The data of each trial peak."""
        return self.rotation @ self.dictionary.peak_images

    @cached_property
    def steps(self) -> Array:
        """The data of a step up in each cell, and last a column of zeros."""
        return np.cumsum(np.pad(self.matrix[:, :0:-1], [(0, 0), (1, 0)]), axis=1)[:, ::-1]


@dataclass(frozen=True, eq=False)
class Dictionary:
    """`matrix` maps f at the nodes to whitened data, and a ground has `modes` cosines."""

    shapes: Shapes
    matrix: Array
    modes: int

    @cached_property
    def trial_peaks(self) -> Array:
        """Their rows of parameters."""
        tables, cells = [], len(self.shapes.places) - 1
        for octave in range(max(int(np.log2(WIDEST / self.shapes.narrowest)), 0) + 1):
            width = WIDEST / 2**octave
            table = np.zeros((min(round(1 / (SPACING * width)), cells) + 1, len(PEAK)))
            table[:, CENTRE], table[:, WIDTH] = np.linspace(0, 1, len(table)), np.log(width)
            tables.append(table)
        return np.vstack(tables)

    @cached_property
    def peak_images(self) -> Array:
        """Their data, as Gaussians of unit area."""
        rows, shapes = self.trial_peaks, self.shapes
        x = (shapes.places - rows[:, [CENTRE]]) / np.exp(rows[:, [WIDTH]])
        peaks = np.exp2(-np.minimum(x * x, np.finfo(float).nmant))
        return self.matrix @ peaks.T / (peaks @ shapes.weights)

    @cached_property
    def stationary(self) -> list[Ground]:
        return [Ground(self, order, knee) for order, knee in STATIONARY]

    def enveloped(self, envelope: Array, source: int) -> list[Ground]:
        """Return grounds whose deviation follows an envelope."""
        return [Ground(self, order, knee, envelope, source) for order, knee in ENVELOPED]

    @cached_property
    def cosines(self) -> Array:
        angles = np.pi * (self.shapes.places + MARGIN) / (1 + 2 * MARGIN)
        return np.cos(np.outer(angles, np.arange(self.modes)))
