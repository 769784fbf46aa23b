"""Inversion on a line: weigh the kernels, refine the grid, and filter."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from riesz import factors
from riesz.checks import Array
from riesz.gaussian.request import Request
from riesz.gaussian.spectral_posterior import SpectralPosterior
from riesz.inversion import priors
from riesz.inversion.blindness import blindness, unseen_root
from riesz.inversion.candidates import Candidate, simplest
from riesz.inversion.constrained import (
    PICKED_DROP,
    Constrained,
    average_fit,
    first_estimate,
    searched_again,
)
from riesz.inversion.design import Design
from riesz.inversion.diagnostics import widening
from riesz.inversion.fit import Fit
from riesz.inversion.mixture import Component, Mixture, search
from riesz.inversion.narrow_peaks import grid_misfit
from riesz.inversion.noise import ConeNoise, cone_noise
from riesz.inversion.problem import Options, Problem
from riesz.inversion.refinement import FIRST_NODES, USUAL_NODES, nodes_needed, remarks
from riesz.inversion.search import DROP
from riesz.inversion.spread import Spread, Symmetric
from riesz.inversion.tailored import tailored

# Known noise has no degrees of freedom to speak of; this many make Student's law the normal.
CERTAIN = 1e9
SAMPLED_CURVES = 32
# Noise below this share of the data is rounding.
ROUNDING = 1e-10


def fit_line(problem: Problem, options: Options) -> Fit:
    """Fit all curves on a grid that is refined until its error is small beside the band."""
    operator, degree = problem.operator, 1 if options.nonnegative else 3
    design = Design(problem, operator.grid(options.nodes or FIRST_NODES, degree))
    (axis,), kernel, starts = design.grid.axes, options.kernel, None
    ladders = [[kernel]] if kernel else priors.ladders(axis, operator.even, options.nonnegative)
    # A large stack of curves settles its grid and its families of kernels on a sample.
    stride = -(-problem.curves // SAMPLED_CURVES)
    drop = PICKED_DROP if options.nonnegative else DROP
    while True:
        stride = stride if design.grid.size < USUAL_NODES else 1
        sample = design.model.outputs(slice(None, None, stride))
        candidates, starts = search(design.grid.axes[0], sample, ladders, starts, drop)
        mixture = Mixture(candidates)
        finer = operator.grid(options.nodes or nodes_needed(design, mixture), degree)
        if finer.size > design.grid.size:
            design = Design(problem, finer)
        elif stride > 1:
            stride = 1
        else:
            break
    if problem.curves == 1 and options.kernel is None and not options.nonnegative:
        mixture = replace(mixture, bold=tailored(design, mixture, ladders[2]))
    cone = cone_noise(design.model, mixture) if options.nonnegative else None
    if cone and problem.noise is None:
        design = design.with_noise(cone.level)
        mixture = Mixture(search(design.grid.axes[0], design.model, ladders, starts, drop)[0])
    elif cone:
        cone = cone._replace(
            freedom=np.full(problem.curves, CERTAIN), excess=np.ones(problem.curves)
        )
    return _fit(design, mixture, options.in_units(design.unit), cone).in_units(design.unit)


def _fit(design: Design, mixture: Mixture, options: Options, cone: ConeNoise | None) -> Fit:
    """Filter, and attach the uncertainty. With a `cone`, the problem holds the noise level."""
    problem, model, grid, nodes = design.problem, design.model, design.grid, design.grid.size
    best = max(mixture.candidates + mixture.bold, key=lambda candidate: candidate.score.sum())
    best = best if options.averaged else mixture.typical()
    solution = SpectralPosterior(
        best.spectrum, Request(options.filter, options.regularization, rng=options.seed)
    )
    if not options.averaged:
        unknowns = _filtered(best, solution, options.nonnegative)
    elif options.nonnegative:
        unknowns = first_estimate(design, mixture, options)
    else:
        unknowns = simplest(mixture.candidates, best, mixture.consensus())

    # Unless the noise is known, what only a negative f could fit is noise too.
    estimated = problem.noise is None
    values, image = unknowns[:nodes], design.image(unknowns[:nodes])
    widen = _strain(design, mixture, options, unknowns) if estimated else np.ones(problem.curves)
    if options.averaged:
        widen *= widening(problem.residuals(image, unknowns[nodes:]), problem.x)
    exact = mixture.noise < ROUNDING * np.abs(problem.y).max(axis=0)
    measure = model.free_columns.remove(model.gram.array).dot
    blind = blindness(measure, grid, values, mixture.noise)
    unseen = partial(unseen_root, grid, blind * (options.kernel is None), values)
    freedom: Array | float = best.spectrum.freedom if estimated else CERTAIN
    dimension = (mixture if options.averaged else solution).effective_dimension
    if cone:
        freedom, dimension = cone.freedom, np.minimum(dimension, cone.dimension)

    def widened() -> Array:
        return widen * np.where(exact, factors.BAND_EXACT_DATA, 1)

    def squared_error(weights: Any) -> Array:
        errors = mixture.squared_error(values, weights) * widened() ** 2
        floor = factors.BAND_FLOOR * np.abs(values).max(axis=0)
        errors += np.outer(weights @ np.ones(nodes), floor) ** 2
        for curve in np.flatnonzero(blind.any(axis=0)).tolist():
            errors[:, curve] += ((weights @ unseen(curve)) ** 2).sum(axis=1)
        return errors

    spread: Spread = Symmetric(values, squared_error, freedom)
    unresolved = np.zeros(problem.curves)
    if options.nonnegative:
        each = np.broadcast_to(freedom, problem.curves)
        first = Constrained(design, mixture, options, values, widened(), unseen, each)
        if searched_again(design, options):
            unknowns = np.hstack([average_fit(first.focused(c)) for c in range(problem.curves)])
            values, image = unknowns[:nodes], design.image(unknowns[:nodes])
        # The nearest f on the grid to the truth has this misfit, and a 95% limit must reach it.
        unresolved = grid_misfit(problem.operator, grid, values, measure)
        least = unresolved / mixture.noise / ndtri(0.975)
        spread = replace(first, values=values, widen=np.maximum(first.widen, least))
    strained = _strain(design, mixture, options, unknowns)
    return Fit(
        operator=problem.operator,
        grid=grid,
        values=values,
        baseline=unknowns[nodes:],
        image=image,
        measure=measure,
        spread=spread,
        kernel=best.kernel,
        regularization=solution.regularization,
        noise=mixture.noise * (strained if estimated else 1),
        effective_dimension=dimension,
        blindness=blind,
        path=lambda: solution.path,
        remarks=remarks(design, mixture),
        strain=strained,
        excess=cone.excess if cone and options.averaged else None,
        unresolved=unresolved,
    )


def _strain(design: Design, mixture: Mixture, options: Options, unknowns: Array) -> Array:
    """Return the factor by which f ≥ 0 has raised each curve's residuals."""
    if not (options.nonnegative and options.averaged):
        return np.ones(design.problem.curves)
    # A signed fit that passes through the data still leaves the noise of one of them.
    signed = np.maximum(design.misfit(mixture.mean), mixture.noise**2)
    return np.sqrt(np.maximum(design.misfit(unknowns) / signed, 1))


def _filtered(candidate: Candidate, solution: SpectralPosterior, nonnegative: bool) -> Array:
    """Return one kernel's filtered fit, or what is nearest to it in Tikhonov's objective."""
    unknowns = candidate.fitted(solution)
    if nonnegative:
        tikhonov = Component(
            candidate, solution.assuming(solution.regularization), np.ones(unknowns.shape[1])
        )
        for curve in range(unknowns.shape[1]):
            unknowns[:, [curve]] = tikhonov.cone(curve, unknowns[:, [curve]]).fit()[0]
    return unknowns
