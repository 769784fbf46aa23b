"""Refining a grid until its error is small beside the band.

The error is Richardson's estimate. Half the nodes make at least four times the error, so a third
of the difference between the two fits is the finer grid's own.
"""

from typing import Protocol, Self, TypeVar

import numpy as np
from scipy.ndimage import uniform_filter

from riesz.checks import Array
from riesz.gaussian.kronecker_gram import kronecker
from riesz.inversion.design import Design
from riesz.inversion.problem import Options
from riesz.operators import Grid, Operator

# The variance at a node is the mean over this many along each axis. At one node alone it may rest
# on few draws, or be zero under a pinned kernel.
WINDOW = 7


class Refinable(Protocol):
    """A fit on one grid."""

    @property
    def design(self) -> Design: ...

    def nodes_needed(self) -> int:
        """Return the nodes along each axis that this fit calls for."""

    def with_nodes(self, nodes: int) -> Self:
        """Fit again on so many, starting from this fit."""


Fit = TypeVar("Fit", bound=Refinable)


def refined(fit: Fit, options: Options) -> Fit:
    """Fit on ever finer grids while the fit calls for them, unless the user gave the nodes."""
    while not options.nodes:
        design, nodes = fit.design, fit.nodes_needed()
        # A `Matrix` keeps its own nodes, however many are asked for.
        if design.problem.operator.grid(nodes, degree=1).size <= design.grid.size:
            break
        fit = fit.with_nodes(nodes)
    return fit


def halved(operator: Operator, nodes: int, degree: int) -> Grid:
    return operator.grid((nodes + 1) // 2, degree)


def grid_error(grid: Grid, values: Array, half: Grid, on_half: Array | None = None) -> Array:
    """Return what the grid adds to f, given the fit on half the nodes.

    A signed fit is nearly the best that its grid can hold, so by default that fit is taken to be
    the least-squares projection of this one.
    """
    maps = [old.basis(new.nodes).toarray() for old, new in zip(half.axes, grid.axes, strict=True)]
    if on_half is None:
        on_half = _along_axes([np.linalg.solve(P.T @ P, P.T) for P in maps], values)
    return (_along_axes(maps, on_half) - values) / 3


def in_deviations(design: Design, error: Array, variance: Array) -> float:
    """Return the root mean square of an error over the deviation of f, for the worst curve."""
    grid = design.grid
    local = uniform_filter(variance.reshape(*grid.shape, -1), (WINDOW,) * len(grid.axes) + (1,))
    local = np.maximum(local.reshape(variance.shape), 1e-9 * variance.mean(axis=0) + 1e-290)
    inside = design.problem.operator.support(grid.nodes)
    return np.sqrt(np.mean((error**2 / local)[inside], axis=0).max())


def _along_axes(maps: list[Array], values: Array) -> Array:
    return maps[0] @ values if len(maps) == 1 else kronecker(maps[0], maps[1], values)
