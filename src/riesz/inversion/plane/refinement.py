"""How fine a grid on a plane must be, and the error that it leaves."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter

from riesz.checks import Array
from riesz.gaussian.kronecker_gram import kronecker
from riesz.inversion.plane.covariance import Covariance
from riesz.inversion.plane.design import PlaneDesign
from riesz.inversion.plane.fit import PlaneFit, most_probable
from riesz.inversion.plane.nonnegative import nonnegative_fit
from riesz.inversion.plane.posterior import PlanePosterior
from riesz.inversion.problem import Options, Problem
from riesz.operators import Grid
from riesz.runtime import memory

# An image starts with about a node for each pixel, up to this many along an axis.
MOST_FIRST_NODES = 256
# Refinement stops here: for a signed table, and for fits that must iterate.
MOST_NODES, MOST_NODES_TO_ITERATE = 512, 256
# The grid's error may be this share of a standard deviation, which widens the band by under 5%.
TOLERATED = 0.3
# The variance at a node is the mean over this many draws and a square this many nodes wide.
DRAWS, WINDOW = 2, 7
# Draws, Lanczos vectors and matrix rows take about this much for each node and measurement.
BYTES_EACH = 8000


class Refined(NamedTuple):
    fit: PlaneFit
    error: Array  # what the grid is thought to add to f
    size: float  # that error in standard deviations


def refined(problem: Problem, options: Options) -> Refined:
    """Double the nodes along each axis until the grid's error is small beside the band."""
    operator, nodes, fit = problem.operator, options.nodes or _first_nodes(problem), None
    grid, count = operator.grid(nodes, degree=1), len(problem.x)
    what = f"A plane of {grid.size:,} nodes with {count:,} measurements"
    memory.require(BYTES_EACH * (grid.size + count), what, "Use fewer of either.")
    while True:
        fit = most_probable(problem, operator.grid(nodes, degree=1), options, fit)
        error, size = _grid_error(problem, fit, operator.grid(nodes // 2, degree=1), options)
        direct = fit.design.reduced.separate_under(fit.selection.best.covariance)
        direct = direct and not options.nonnegative
        finer = min(2 * nodes, MOST_NODES if direct else MOST_NODES_TO_ITERATE)
        room = finer > nodes and BYTES_EACH * (finer**2 + count) <= memory.available()
        if size <= TOLERATED or options.nodes or not room:
            return Refined(fit, error, size)
        nodes = finer


def _first_nodes(problem: Problem) -> int:
    least = problem.operator.plane_nodes
    if any(axis.log for axis in problem.operator.grid(least, degree=1).axes):
        return least
    return int(np.clip(np.sqrt(len(problem.x)), least, MOST_FIRST_NODES))


def _grid_error(
    problem: Problem, fit: PlaneFit, halved: Grid, options: Options
) -> tuple[Array, float]:
    """Return the grid's error in f, and its size in standard deviations.

    This is Richardson's estimate. Half the nodes make four times the error, so a third of the
    difference is this grid's own.
    """
    design, values, posterior = fit.design, fit.values, fit.posterior
    grid, kernel = design.grid, posterior.prior.kernel
    if halved.shape == grid.shape:  # The operator is a matrix, on nodes of its own.
        return 0 * values, 0.0
    first, second = _interpolation(halved, grid)
    if not options.nonnegative:
        # A signed fit is nearly the best that its grid can hold.
        nearest = (P @ np.linalg.solve(P.T @ P, P.T) for P in (first, second))
        error = (kronecker(next(nearest), next(nearest), values) - values) / 3
        if (errors := fit.selection.errors) is None:
            rng = np.random.default_rng(options.seed)
            errors = posterior.fit(*posterior.perturbed(DRAWS, rng)) - values
        variance = np.mean(errors**2, axis=1).reshape(grid.shape)
        variance = np.maximum(uniform_filter(variance, WINDOW), 1e-9 * variance.mean() + 1e-290)
        inside = problem.operator.support(grid.nodes)
        return error, np.sqrt(np.mean((error[:, 0] ** 2 / variance.ravel())[inside]))
    # A sharp peak is never resolved. What counts is whether the data can tell it from its cells,
    # for then the peak is moved, and with it every mean.
    prior = posterior.prior._replace(covariance=Covariance.of(kernel, halved))
    coarse = PlaneDesign.of(problem, halved, design.unit)
    rough = nonnegative_fit(PlanePosterior(coarse.reduced, prior, posterior.sigma))[0]
    model, moved = design.whole.model, coarse.whole.forward(rough) - design.whole.forward(values)
    moved = model.free_columns.remove(model.noise.whiten(moved)) / 3
    size = np.linalg.norm(moved) / fit.sigma / np.sqrt(fit.dimension + 1)
    return (kronecker(first, second, rough) - values) / 3, size


def _interpolation(source: Grid, target: Grid) -> list[Array]:
    """Return the maps from one grid's nodes to another's, along each axis."""
    return [
        old.basis(new.nodes).toarray() for old, new in zip(source.axes, target.axes, strict=True)
    ]
