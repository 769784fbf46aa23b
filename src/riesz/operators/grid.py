"""Functions held by their values at nodes, with a polynomial between each two of them."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy import sparse

from riesz.checks import Array, as_finite
from riesz.errors import InputError

# A point may overshoot the domain by this share of its width, as exp(log(t)) does.
SLACK = 1e-9


@cache
def gauss_rule(order: int) -> tuple[Array, Array]:
    """Return the Gauss–Legendre nodes and weights on (0, 1)."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return (nodes + 1) / 2, weights / 2


@dataclass(frozen=True, eq=False)
class Axis:
    """The nodes along one coordinate.

    Attributes
    ----------
    knots
        The nodes in the variable of integration: t itself, or ln t where `log` is true.
    degree
        1 joins neighbours by lines, which keeps a function's sign. 3 uses the cubic through
        the four nearest nodes, and needs even spacing.
    """

    knots: Array
    degree: int = 1
    log: bool = False

    @classmethod
    def even(
        cls, ends: tuple[float, float] | Array, size: int, degree: int, log: bool = False
    ) -> "Axis":
        """Return `size` nodes, evenly spaced in the variable of integration."""
        lower, upper = np.log(ends) if log else ends
        return cls(np.linspace(lower, upper, size), degree, log)

    def __len__(self) -> int:
        return len(self.knots)

    @property
    def nodes(self) -> Array:
        """The nodes in the user's units."""
        return self.to_points(self.knots)

    @property
    def span(self) -> float:
        """The width of the domain in the variable of integration."""
        return float(self.knots[-1] - self.knots[0])

    @cached_property
    def widths(self) -> Array:
        """The width of each cell between two nodes."""
        return np.diff(self.knots)

    def to_points(self, u: Array) -> Array:
        """Map the variable of integration to the user's units."""
        return np.exp(u) if self.log else u

    def inside_cells(self, fractions: Array) -> Array:
        """Return the points at these fractions of every cell, shape (cells, fractions)."""
        return self.to_points(self.knots[:-1, None] + self.widths[:, None] * fractions)

    def powers(self, fractions: Array) -> Array:
        """Return 1, s, …, s^degree along a new last axis."""
        return np.polynomial.polynomial.polyvander(fractions, self.degree)

    @cached_property
    def _lagrange(self) -> tuple[Array, Array]:
        """For each cell, the map from its nearest nodes to its coefficients of s^k; those nodes."""
        cells, terms = np.arange(len(self) - 1), self.degree + 1
        first = np.clip(cells - self.degree // 2, 0, len(self) - terms)
        nodes = first[:, None] + np.arange(terms)
        return np.linalg.inv(self.powers((nodes - cells[:, None]).astype(float))), nodes

    def from_moments(self, moments: Array) -> Array:
        """Turn integrals of a(x, ·)·s^k over cells, (n, cells, degree + 1), into matrix rows."""
        (blocks, nodes), terms = self._lagrange, self.degree + 1
        spread = sparse_rows(blocks.reshape(-1, terms), nodes.repeat(terms, axis=0), len(self))
        return moments.reshape(len(moments), -1) @ spread

    def locate(self, u: Array) -> tuple[Array, Array]:
        """Return the cell that holds each u, and how far through that cell it lies."""
        cells = np.clip(np.searchsorted(self.knots, u, side="right") - 1, 0, len(self) - 2)
        return cells, np.clip((u - self.knots[cells]) / self.widths[cells], 0, 1)

    def basis(self, t: Array) -> Any:
        """Return the sparse map from values at nodes to values at the points t."""
        return sparse_rows(*self.stencils(t), len(self))

    def stencils(self, t: Array) -> tuple[Array, Array]:
        """Return the weights that interpolate at each point t, and the nodes that they weigh."""
        with np.errstate(divide="ignore", invalid="ignore"):
            u = np.log(t) if self.log else t
        slack = SLACK * self.span
        outside = ~((u >= self.knots[0] - slack) & (u <= self.knots[-1] + slack))
        if outside.any():
            raise InputError(
                f"t = {t[outside][0]:g} lies outside the domain ({self.nodes[0]:g}, "
                f"{self.nodes[-1]:g}). Stay inside it, or give the operator a wider one."
            )
        cells, fractions = self.locate(u)
        blocks, nodes = self._lagrange
        return np.einsum("pk,pkj->pj", self.powers(fractions), blocks[cells]), nodes[cells]

    def quadrature(self, order: int) -> tuple[Array, Any]:
        """Return Gauss points t and the sparse W for which ∫ w f = w(t) @ W @ values."""
        fractions, weights = gauss_rule(order)
        points = self.inside_cells(fractions).ravel()
        return points, sparse.diags_array(np.outer(self.widths, weights).ravel()) @ self.basis(
            points
        )


@dataclass(frozen=True, eq=False)
class Grid:
    """One axis or two. Values at the nodes are flat, with the last axis running fastest."""

    axes: tuple[Axis, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of nodes along each axis."""
        return tuple(map(len, self.axes))

    @property
    def size(self) -> int:
        """The number of nodes."""
        return math.prod(self.shape)

    @property
    def nodes(self) -> Array:
        """The nodes, shape (size,) on a line and (size, 2) on a plane."""
        return all_pairs(*(axis.nodes for axis in self.axes))

    def as_points(self, t: Any) -> tuple[Array, tuple[int, ...]]:
        """Return t as a list of points, and the shape in which one value for each belongs."""
        points = as_finite(t, "t")
        if len(self.axes) == 1:
            return points.ravel(), points.shape
        if points.shape[-1:] != (2,):
            raise InputError(f"t has shape {points.shape}. Points on a plane have shape (n, 2).")
        return points.reshape(-1, 2), points.shape[:-1]

    def basis(self, t: Array) -> Any:
        """Return the sparse map from values at nodes to values at the points t."""
        if len(self.axes) == 1:
            return self.axes[0].basis(t)
        (first, rows), (second, columns) = (
            axis.stencils(u) for axis, u in zip(self.axes, t.T, strict=True)
        )
        values = first[:, :, None] * second[:, None, :]
        nodes = rows[:, :, None] * self.shape[1] + columns[:, None, :]
        terms = first.shape[1] * second.shape[1]
        return sparse_rows(values.reshape(-1, terms), nodes, self.size)

    def quadrature(self, order: int) -> tuple[Array, Any]:
        """Return Gauss points t and the sparse W for which ∫ w f = w(t) @ W @ values."""
        points, weights = zip(*(axis.quadrature(order) for axis in self.axes), strict=True)
        return all_pairs(*points), weights[0] if len(weights) == 1 else sparse.kron(*weights)


def all_pairs(first: Array, second: Array | None = None) -> Array:
    """Return every pair as a row, the second running fastest. One list is returned as it is."""
    if second is None:
        return first
    return np.column_stack([first.repeat(len(second)), np.tile(second, len(first))])


def sparse_rows(values: Array, columns: Array, width: int) -> Any:
    """Return the sparse matrix whose row i holds values[i] in columns[i]."""
    starts = np.arange(len(values) + 1) * values.shape[1]
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape=(len(values), width))
