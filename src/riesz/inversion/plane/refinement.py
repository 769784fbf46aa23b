"""How fine a grid on a plane must be, and the error that it leaves."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter

from riesz.checks import Array
from riesz.inversion.plane.estimate import Estimate, most_probable
from riesz.inversion.plane.measurement import measure
from riesz.inversion.plane.nonnegative import nonnegative_fit
from riesz.inversion.plane.posterior import Posterior
from riesz.inversion.plane.prior import Prior, kronecker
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
    estimate: Estimate
    error: Array  # what the grid is thought to add to f
    size: float  # that error in standard deviations


def refined(problem: Problem, options: Options) -> Refined:
    """Double the nodes along each axis until the grid's error is small beside the band."""
    operator, nodes, estimate = problem.operator, options.nodes or _first_nodes(problem), None
    grid, count = operator.grid(nodes, degree=1), len(problem.x)
    what = f"A plane of {grid.size:,} nodes with {count:,} measurements"
    memory.require(BYTES_EACH * (grid.size + count), what, "Use fewer of either.")
    while True:
        estimate = most_probable(problem, operator.grid(nodes, degree=1), options, estimate)
        error, size = _grid_error(problem, estimate, operator.grid(nodes // 2, degree=1), options)
        direct = estimate.posterior.gram.tabular and not options.nonnegative
        finer = min(2 * nodes, MOST_NODES if direct else MOST_NODES_TO_ITERATE)
        room = finer > nodes and BYTES_EACH * (finer**2 + count) <= memory.available()
        if size <= TOLERATED or options.nodes or not room:
            return Refined(estimate, error, size)
        nodes = finer


def _first_nodes(problem: Problem) -> int:
    least = problem.operator.plane_nodes
    if any(axis.log for axis in problem.operator.grid(least, degree=1).axes):
        return least
    return int(np.clip(np.sqrt(len(problem.x)), least, MOST_FIRST_NODES))


def _grid_error(
    problem: Problem, estimate: Estimate, halved: Grid, options: Options
) -> tuple[Array, float]:
    """Return the grid's error in f, and its size in standard deviations.

    Half the nodes make four times the error, so a third of the difference is this grid's own.
    """
    system, values, posterior = estimate.system, estimate.values, estimate.posterior
    grid, kernel = system.grid, posterior.belief.kernel
    if halved.shape == grid.shape:  # The operator is a matrix, on nodes of its own.
        return 0 * values, 0.0
    first, second = _interpolation(halved, grid)
    if not options.nonnegative:
        # A signed fit is nearly the best that its grid can hold.
        nearest = (P @ np.linalg.solve(P.T @ P, P.T) for P in (first, second))
        error = (kronecker(next(nearest), next(nearest), values) - values) / 3
        if (errors := estimate.account.errors) is None:
            rng = np.random.default_rng(options.seed)
            errors = posterior.fit(*posterior.perturbed(DRAWS, rng)) - values
        variance = np.mean(errors**2, axis=1).reshape(grid.shape)
        variance = np.maximum(uniform_filter(variance, WINDOW), 1e-9 * variance.mean() + 1e-290)
        inside = problem.operator.support(grid.nodes)
        return error, np.sqrt(np.mean((error[:, 0] ** 2 / variance.ravel())[inside]))
    # A sharp peak is never resolved. What counts is whether the data can tell it from its cells,
    # for then the peak is moved, and with it every mean.
    belief = posterior.belief._replace(prior=Prior.of(kernel, halved))
    coarse = Posterior(measure(problem, halved, system.unit), belief, posterior.noise)
    rough = nonnegative_fit(coarse)[0]
    moved = coarse.system.image(rough) - system.image(values)
    moved = system.baseline.remove(problem.real(np.c_[problem.slope] * moved)) / 3
    size = np.linalg.norm(moved) / estimate.noise / np.sqrt(estimate.dimension + 1)
    return (kronecker(first, second, rough) - values) / 3, size


def _interpolation(source: Grid, target: Grid) -> list[Array]:
    """Return the maps from one grid's nodes to another's, along each axis."""
    return [
        old.basis(new.nodes).toarray() for old, new in zip(source.axes, target.axes, strict=True)
    ]
