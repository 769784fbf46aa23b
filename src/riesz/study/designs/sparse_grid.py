"""Polynomial interpolation on a sparse grid that grows one block at a time.

Each axis has nested levels of nodes. An index k names a level on each axis, and its block is the
product of the nodes that those levels add. The interpolant is the sum of the blocks' increments,
each of which vanishes on the blocks below it. See Gerstner and Griebel, *Dimension-adaptive
tensor-product quadrature* (2003).
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from riesz.checks import Array
from riesz.kernels.polynomials import MOST_DEGREE, Polynomials
from riesz.points.nested import kronrod_levels, leja_levels
from riesz.study.moments.running import ROUNDING

Index = tuple[int, ...]

# The nested normal rule of 9 nodes ends at 4.18 deviations. The next one reaches 6.4, where a model
# may well be undefined.
FARTHEST_NODE = 4.2
MOST_NODES = MOST_DEGREE // 2  # on an axis, so that the recurrence tells the error of every rule


class Axis:
    """The nested nodes of one input, and a function hᵢ for each.

    Those of a level are orthonormal polynomials that vanish at the nodes of the levels before.

    Attributes
    ----------
    starts : list of int
        The number of the first node of each level, and then the number of nodes.
    basis : (n, n) array
        Row i is hᵢ in the law's orthonormal polynomials φ, so column 0 holds the means.
    differences : (n, n) array
        Maps values at the nodes to the coefficients of the hᵢ.
    errors : list of arrays
        For each level, the size of its rule's error on each φ beyond those that it interpolates.
    unvisited : list of float
        For each level, the probability of the atoms that are not yet nodes.
    """

    def __init__(self, polynomials: Polynomials, axis: int) -> None:
        levels = _levels(polynomials, axis)
        self.nodes = np.concatenate(levels)
        self.starts = list(itertools.accumulate(map(len, levels), initial=0))
        count, ends = len(self.nodes), self.starts[1:]
        table = polynomials.on_axis(axis, self.nodes, MOST_DEGREE).T
        self.basis, self.differences = np.eye(count), np.eye(count)
        for start, end in itertools.pairwise(ends):
            earlier = table[:start, :end] / np.abs(table[:start, :end]).max(1, keepdims=True)
            self.basis[start:end, :end] = np.linalg.svd(earlier).Vh[start:]
            at_nodes = table[:end, :end] @ self.basis[:end, :end].T
            self.differences[start:end, :end] = np.linalg.inv(at_nodes)[start:]
        weights = [self.basis[:end, 0] @ self.differences[:end, :end] for end in ends]
        atoms, masses = polynomials.atoms(axis) or (np.empty(0), np.empty(0))
        # Where the recurrence ends before the law's polynomials do, they count as missed whole.
        unknown = ~table.any(0) & (np.arange(MOST_DEGREE + 1) < (len(atoms) or np.inf))
        self.errors = [(np.abs(w @ table[: len(w)]) + unknown)[len(w) :] for w in weights]
        self.unvisited = [masses[~np.isin(atoms, self.nodes[:end])].sum() for end in ends]

    def level(self, number: int) -> range:
        """The nodes that a level adds: none beyond the last."""
        return range(*self.starts[number : number + 2]) if number < len(self.errors) else range(0)


class SparseGrid:
    """An interpolant of some real outputs, under the measure of these polynomials.

    Attributes
    ----------
    terms, sizes : dict of arrays
        For the index of each block, the mean and the root mean square of its increment.
    weights : array
        Those of the values in the integral.
    """

    def __init__(self, polynomials: Polynomials) -> None:
        self.polynomials = polynomials
        self.axes = [Axis(polynomials, axis) for axis in range(polynomials.dim)]
        self.origin: Index = (0,) * polynomials.dim
        self.terms: dict[Index, Array] = {}
        self.sizes: dict[Index, Array] = {}
        self._nodes = np.empty((polynomials.dim, 0), int)
        self.values = self._surpluses = np.empty((0, 0))
        self.weights = np.empty(0)

    @property
    def count(self) -> int:
        """The number of points."""
        return self._nodes.shape[1]

    @property
    def integral(self) -> Array:
        """The mean of the interpolant."""
        return sum(reversed(self.terms.values()), np.zeros(()))

    @property
    def deviation(self) -> Array:
        """About the standard deviation of the interpolant: the increments are nearly orthogonal."""
        return np.linalg.norm(list(self.sizes.values())[1:], axis=0)

    @property
    def rounding(self) -> Array:
        """The error that float64 leaves in one term."""
        return ROUNDING * np.abs(self.values).max(1)

    def __call__(self, coordinates: Array) -> Array:
        """The interpolant at `polynomials.coordinates(X)`, with shape (rows, n)."""
        nodes, products = self._nodes, np.ones((self.count, coordinates.shape[1]))
        table = self.polynomials.values(coordinates, max(len(a.nodes) for a in self.axes) - 1)
        for axis, numbers, polynomials in zip(self.axes, nodes, table, strict=True):
            used = np.flatnonzero(numbers)
            products[used] *= (axis.basis @ polynomials[: len(axis.nodes)])[numbers[used]]
        return self._surpluses @ products

    def cost(self, index: Index) -> int:
        """The number of points in a block: 0 if an axis has no such level."""
        return math.prod(len(self.axes[j].level(level)) for j, level in enumerate(index) if level)

    def coordinates(self, indices: Sequence[Index]) -> Array:
        """The points of these blocks, with shape (dim, n)."""
        return np.array([a.nodes[i] for a, i in zip(self.axes, self._of(indices), strict=True)])

    def add(self, indices: Sequence[Index], rows: Array) -> None:
        """Take the values at the points of these blocks. All blocks below them must be in."""
        new, first = self._of(indices), not self.count
        self._nodes = np.hstack([self._nodes, new])
        self.values = rows if first else np.hstack([self.values, rows])
        differences, means = np.ones((new.shape[1], self.count)), np.ones(new.shape[1])
        for axis, added, numbers in zip(self.axes, new, self._nodes, strict=True):
            differences *= axis.differences[added][:, numbers]
            means *= axis.basis[added, 0]
        # Differences from the central value, so that a large offset costs no digits.
        surpluses = (self.values - self.values[:, :1]) @ differences.T
        if first:
            surpluses[:, 0] = rows[:, 0]
        self._surpluses = surpluses if first else np.hstack([self._surpluses, surpluses])
        self.weights = np.pad(self.weights, (0, len(means))) + means @ differences
        ends = itertools.accumulate(map(self.cost, indices), initial=0)
        for index, (start, end) in zip(indices, itertools.pairwise(ends), strict=True):
            self.terms[index] = surpluses[:, start:end] @ means[start:end]
            self.sizes[index] = np.linalg.norm(surpluses[:, start:end], axis=1)

    def section(self, axis: int) -> Array:
        """The coefficients of φ_1, φ_2, ... along an axis through the centre, for each row."""
        numbers = self._nodes[axis]
        on = np.flatnonzero((numbers > 0) & (np.count_nonzero(self._nodes, axis=0) == 1))
        return self._surpluses[:, on] @ self.axes[axis].basis[numbers[on], 1 : len(on) + 1]

    def _of(self, indices: Sequence[Index]) -> Array:
        """The numbers of these blocks' nodes on each axis."""
        blocks = (itertools.product(*map(Axis.level, self.axes, index)) for index in indices)
        return np.array(list(itertools.chain(*blocks))).T


def _levels(polynomials: Polynomials, axis: int) -> list[Array]:
    jacobi = polynomials.jacobi(axis)
    most = min(len(jacobi) + 1, MOST_NODES)
    if atoms := polynomials.atoms(axis):
        return leja_levels([], *atoms, most)
    if polynomials.normal[axis]:
        return kronrod_levels(jacobi, -FARTHEST_NODE, FARTHEST_NODE, most)
    # A skewed law soon has no extension within its range. It goes on among Gauss' nodes.
    nodes, vectors = np.linalg.eigh(jacobi)
    levels = kronrod_levels(jacobi, *polynomials.support(axis), most - 1)
    return leja_levels(levels, nodes, vectors[0] ** 2, most - 1)
