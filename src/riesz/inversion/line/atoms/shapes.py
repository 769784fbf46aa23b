"""Peaks and pieces at the nodes of an axis, with their derivatives in their parameters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solveh_banded
from scipy.special import expit, ndtr

from riesz.checks import Array
from riesz.inversion.line.atoms.atoms import (
    AREA,
    BEND,
    BLUR,
    CENTRE,
    LEVEL,
    SKEW,
    SLOPE,
    START,
    TAIL,
    WIDTH,
    Atoms,
)
from riesz.operators import Axis
from riesz.operators.grid import gauss_rule

# The greatest power of a tail. It leaves the Lorentzian's, which is 1, well inside the range.
HEAVIEST = 1.2
# The least half-width, in cells. A Gaussian's deviation is then half a cell, and by Poisson's
# summation formula its samples still place it to a fortieth of one.
NARROWEST = 0.6
# Steps are tabulated at this many places in each cell. Between them they are blurred by a
# sixteenth of the variance that whole cells would add.
SITES = 4
# A wild trial step is cut to this size of a logarithm, and a profile to this depth below its top.
LARGEST_LOG, DEEPEST_LOG = 12, 60


@dataclass(frozen=True, eq=False)
class Shapes:
    """`continuous` is false where the operator sees f at the nodes alone, as a `Matrix` does."""

    axis: Axis
    continuous: bool

    @cached_property
    def places(self) -> Array:
        """The nodes on the unit interval."""
        return (self.axis.knots - self.axis.knots[0]) / self.axis.span

    @cached_property
    def weights(self) -> Array:
        """Those of the trapezoidal rule."""
        return np.convolve(np.diff(self.places), [0.5, 0.5])

    @cached_property
    def cell(self) -> float:
        return 1 / (len(self.axis) - 1)

    @property
    def narrowest(self) -> float:
        return NARROWEST * self.cell

    def peaks(self, rows: Array) -> Array:
        """Return the derivatives, (peaks, parameters, nodes). That in the log area is the peak.

        The profile is Pearson's type VII, (1 + (2^p − 1)z²)^(−1/p), which runs from Gauss's at
        p = 0 to Lorentz's at 1. For x in half-widths from the top, z = x·cosh s − (√(1 + x²) − 1)·
        sinh s, which is the skewing of Jones and Pewsey (Biometrika 96, 2009).
        """
        area, centre, width, tail, skew = rows.clip(-LARGEST_LOG, LARGEST_LOG).T[:, :, None]
        own, power = np.exp(width), HEAVIEST * expit(tail)
        width, q = np.hypot(own, self.narrowest), np.expm1(np.log(2) * power)
        x, cosh, sinh = (self.places - centre) / width, np.cosh(skew), np.sinh(skew)
        root = np.sqrt(1 + x * x)
        z = x * cosh - (root - 1) * sinh
        square = q * z * z
        depth = np.log1p(square) / power
        in_z = z / (1 + square) * (2 * q / power)
        in_x = in_z * (cosh - x / root * sinh)

        logs = np.zeros((*rows.shape, len(self.places)))  # the derivatives of the log profile
        logs[:, CENTRE] = in_x / width
        logs[:, WIDTH] = in_x * x * (own / width) ** 2
        logs[:, TAIL] = (depth - in_z * z * (np.log(2) * power * (1 + q) / (2 * q))) * expit(-tail)
        logs[:, SKEW] = in_z * ((root - 1) * cosh - x * sinh)
        profile = np.exp(np.maximum(depth.min(axis=1, keepdims=True) - depth, -DEEPEST_LOG))
        profile /= (profile @ self.weights)[:, None]
        logs -= logs @ (profile * self.weights)[:, :, None]
        logs[:, AREA] = 1
        logs *= (np.exp(area) * profile)[:, None]
        return logs

    def pieces(self, atoms: Atoms, sampled: bool = False) -> tuple[Array, Array]:
        """Return the sum of the pieces, each a quadratic about its middle, and the derivatives.

        A sharp edge is projected on the grid, and rings there, or else `sampled` at the nodes.
        """
        ends, (level, slope, bend) = atoms.ends, atoms.pieces.T[LEVEL:, :, None]
        steps, shifts = self.steps(ends)
        if sampled:
            steps[1:-1], shifts = self.places > ends[1:-1, None], 0 * shifts
        blurs = np.zeros(steps.shape)
        if len(soft := 1 + np.flatnonzero(atoms.soft)):
            steps[soft], shifts[soft], blurs[soft] = self._soft(
                ends[soft], atoms.pieces[soft, BLUR]
            )
        windows, offsets = steps[:-1] - steps[1:], self.places - (ends[:-1] + ends[1:])[:, None] / 2
        heights = level + offsets * (slope + offsets * bend)
        moved = windows * (slope / 2 + offsets * bend)
        slopes = np.zeros((*atoms.pieces.shape, len(self.places)))
        jumps = heights[1:] - heights[:-1]
        slopes[1:, START] = shifts[1:-1] * jumps - moved[1:] - moved[:-1]
        slopes[1:, BLUR] = blurs[1:-1] * jumps
        slopes[:, LEVEL] = windows
        slopes[:, SLOPE] = windows * offsets
        slopes[:, BEND] = slopes[:, SLOPE] * offsets
        return (windows * heights).sum(axis=0), slopes

    def steps(self, places: Array) -> tuple[Array, Array]:
        """Return unit steps up at these places, and their derivatives in the places."""
        sites, table = self._steps
        at = np.searchsorted(sites[1:-1], places)
        shifts = (table[at + 1] - table[at]) / (sites[at + 1] - sites[at])[:, None]
        return table[at] + shifts * (places.clip(0, 1) - sites[at])[:, None], shifts

    def _soft(self, places: Array, blurs: Array) -> tuple[Array, Array, Array]:
        """Return steps under a Gaussian blur, and their derivatives in its place and log size."""
        own = np.exp(blurs.clip(-LARGEST_LOG, LARGEST_LOG))[:, None]
        width = np.hypot(own, self.narrowest)
        x = (self.places - places[:, None]) / width
        density = np.exp(-np.minimum(x * x / 2, DEEPEST_LOG)) / np.sqrt(2 * np.pi)
        return ndtr(x), -density / width, -density * x * (own / width) ** 2

    @cached_property
    def _steps(self) -> tuple[Array, Array]:
        """Some sites, and the least-squares projection on the grid of a step at each.

        The data of a projection err only by the product of what the grid misses of the step and
        of the operator's kernel. So a jump is placed to far within a cell.
        """
        axis = self.axis
        if not self.continuous:
            sites = np.concatenate([[0], (self.places[1:] + self.places[:-1]) / 2, [1]])
            return sites, np.triu(np.ones((len(sites), len(axis))))
        sites = np.linspace(0, 1, SITES * (len(axis) - 1) + 1)
        fine = Axis(axis.knots[0] + axis.span * sites, 1, axis.log)
        basis = axis.basis(fine.inside_cells(gauss_rule(2)[0]).ravel())
        moments = np.zeros((len(sites), len(axis)))
        np.cumsum((basis[::2] + basis[1::2]).toarray()[::-1], axis=0, out=moments[-2::-1])
        gram = basis.T @ basis
        bands = [np.pad(gram.diagonal(k), (0, k)) for k in range(axis.degree + 1)]
        return sites, solveh_banded(bands, moments.T, overwrite_b=True, lower=True).T
