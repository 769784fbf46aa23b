"""The fit on one grid of a plane, the error that the grid leaves, and how fine it must be."""

from typing import NamedTuple, Self

import numpy as np

from riesz.checks import Array
from riesz.inversion.plane.covariance import Covariance
from riesz.inversion.plane.design import PlaneDesign
from riesz.inversion.plane.fit import PlaneFit, most_probable
from riesz.inversion.plane.learning import FEWEST_SIMULATIONS
from riesz.inversion.plane.nonnegative import nonnegative_fit
from riesz.inversion.plane.posterior import PlanePosterior
from riesz.inversion.problem import MOST_NODES, Options, Problem
from riesz.inversion.refinement import grid_error, halved, in_deviations
from riesz.inversion.thresholds import NEGLIGIBLE_ERROR
from riesz.operators import Grid
from riesz.runtime import memory

# An image starts with about a node for each pixel, up to this many along an axis. Only a signed
# table, which needs no iterations, is refined further.
MOST_NODES_TO_ITERATE = 256
# Draws, Lanczos vectors and matrix rows take about this much for each node and measurement.
BYTES_EACH = 8000
COARSE = "On {} × {} nodes the grid's error is {:.1f} standard deviations, which the bands include."


class CheckedFit(NamedTuple):
    fit: PlaneFit
    options: Options
    nodes: int  # that were asked for along each axis
    error: Array  # what the grid is thought to add to f
    size: float  # that error in standard deviations

    @classmethod
    def first(cls, problem: Problem, options: Options) -> Self:
        nodes, count = options.nodes or _first_nodes(problem), len(problem.x)
        size = problem.operator.grid(nodes, degree=1).size
        what = f"A plane of {size:,} nodes with {count:,} measurements"
        memory.require(BYTES_EACH * (size + count), what, "Use fewer of either.")
        return cls.of(problem, options, nodes, None)

    @classmethod
    def of(cls, problem: Problem, options: Options, nodes: int, coarser: PlaneFit | None) -> Self:
        fit = most_probable(problem, problem.operator.grid(nodes, degree=1), options, coarser)
        half = halved(problem.operator, nodes, degree=1)
        if half.shape == fit.design.grid.shape:  # The operator is a matrix, on nodes of its own.
            return cls(fit, options, nodes, 0 * fit.values, 0.0)
        if options.nonnegative:
            return cls(fit, options, nodes, *_nonnegative_error(fit, half))
        return cls(fit, options, nodes, *_signed_error(fit, half, options.seed))

    @property
    def design(self) -> PlaneDesign:
        return self.fit.design

    @property
    def remarks(self) -> tuple[str, ...]:
        coarse = self.size > NEGLIGIBLE_ERROR
        return (COARSE.format(*self.design.grid.shape, self.size),) if coarse else ()

    def with_nodes(self, nodes: int) -> Self:
        return self.of(self.design.problem, self.options, nodes, self.fit)

    def nodes_needed(self) -> int:
        table = self.design.reduced.separate_under(self.fit.selection.best.covariance)
        most = MOST_NODES[2] if table and not self.options.nonnegative else MOST_NODES_TO_ITERATE
        finer = min(2 * self.nodes, most)
        room = BYTES_EACH * (finer**2 + len(self.design.problem.x)) <= memory.available()
        return finer if self.size > NEGLIGIBLE_ERROR and room else self.nodes


def _first_nodes(problem: Problem) -> int:
    least = problem.operator.plane_nodes
    if any(axis.log for axis in problem.operator.grid(least, degree=1).axes):
        return least
    return int(np.clip(np.sqrt(len(problem.x)), least, MOST_NODES_TO_ITERATE))


def _signed_error(fit: PlaneFit, half: Grid, seed: int) -> tuple[Array, float]:
    error, posterior = grid_error(fit.design.grid, fit.values, half), fit.posterior
    if (errors := fit.selection.errors) is None:
        rng = np.random.default_rng(seed)
        errors = posterior.fit(*posterior.perturbed(FEWEST_SIMULATIONS, rng)) - fit.values
    return error, in_deviations(fit.design, error, np.mean(errors**2, axis=1, keepdims=True))


def _nonnegative_error(fit: PlaneFit, half: Grid) -> tuple[Array, float]:
    """A sharp peak is never resolved, so the size is that of the error in the data.

    If they can tell the peak from its cells then it is moved, and with it every mean.
    """
    design, posterior = fit.design, fit.posterior
    prior = posterior.prior._replace(covariance=Covariance.of(posterior.prior.kernel, half))
    coarse = PlaneDesign.of(design.problem, half, design.unit)
    rough = nonnegative_fit(PlanePosterior(coarse.reduced, prior, posterior.sigma))[0]
    model, moved = (
        design.whole.model,
        coarse.whole.forward(rough) - design.whole.forward(fit.values),
    )
    moved = model.free_columns.remove(model.noise.whiten(moved)) / 3
    size = np.linalg.norm(moved) / fit.sigma / np.sqrt(fit.dimension + 1)
    return grid_error(design.grid, fit.values, half, rough), size
