"""Inversion on a line: weigh the kernels on a fine enough grid, and filter."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from riesz import factors
from riesz.checks import Array
from riesz.gaussian.grid_search import NEGLIGIBLE_EVIDENCE
from riesz.gaussian.mixture import Candidate, Component, Mixture
from riesz.gaussian.request import Request
from riesz.gaussian.spectral_posterior import SpectralPosterior
from riesz.inversion.blindness import blindness, unseen_root
from riesz.inversion.diagnostics import widening
from riesz.inversion.line import averaging, nonnegative, priors
from riesz.inversion.line.adapted import adapted
from riesz.inversion.line.candidates import Basis, search
from riesz.inversion.line.design import Design
from riesz.inversion.line.noise_level import NoiseLevel, noise_level
from riesz.inversion.line.refinement import FIRST_NODES, refined, remarks
from riesz.inversion.narrow_peaks import grid_misfit
from riesz.inversion.problem import Options, Problem
from riesz.inversion.solution import Solution
from riesz.inversion.uncertainty import CERTAIN, Student, Uncertainty

# Noise below this share of the data is rounding.
ROUNDING = 1e-10


def solve_line(problem: Problem, options: Options) -> Solution:
    """Fit all curves on a grid that is refined until its error is small beside the band."""
    operator, kernel, signed = problem.operator, options.kernel, not options.nonnegative
    grid = operator.grid(options.nodes or FIRST_NODES, degree=3 if signed else 1)
    families = [[kernel]] if kernel else priors.families(grid.axes[0], operator.even, signed)
    margin = NEGLIGIBLE_EVIDENCE if signed else nonnegative.SAMPLED_MARGIN
    design, mixture, starts = refined(Design(problem, grid), families, margin, options.nodes)
    (axis,), level = design.grid.axes, None
    if signed and problem.curves == 1 and not kernel:
        mixture = replace(mixture, adapted=adapted(design, mixture, families[2]))
    if not signed and (level := noise_level(design.model, mixture)) and problem.sigma is None:
        design = design.with_sigma(level.sigma)
        mixture = Mixture(search(axis, design.model, families, starts, margin)[0])
    return _solution(design, mixture, options.in_units(design.unit), level).in_units(design.unit)


def _solution(
    design: Design, mixture: Mixture[Basis], options: Options, level: NoiseLevel | None
) -> Solution:
    """Filter, and attach the uncertainty. With a `level`, the problem holds σ."""
    problem, model, grid, nodes = design.problem, design.model, design.grid, design.grid.size
    best = mixture.best if options.averaged else averaging.typical(mixture)
    request = Request(options.filter, options.regularization, rng=options.seed)
    filtered = SpectralPosterior(best.spectrum, request)
    if not options.averaged:
        unknowns, dimension = _alone(best, filtered, options), filtered.effective_dimension
    else:
        dimension = averaging.effective_dimension(mixture)
        if options.nonnegative:
            unknowns = nonnegative.first_estimate(design, mixture, options)
        else:
            unknowns = averaging.posterior_mean(mixture)

    # Unless the noise is known, what only a negative f could fit is noise too.
    estimated, ones = problem.sigma is None, np.ones(problem.curves)
    values, image = unknowns[:nodes], design.image(unknowns[:nodes])
    widen = _misfit_ratio(design, mixture, options, unknowns) if estimated else ones
    if options.averaged:
        widen = widen * widening(problem.residuals(image, unknowns[nodes:]), problem.x)
    measure = model.free_columns.remove(model.gram.array).dot
    blind = blindness(measure, grid, values, mixture.sigma)
    unseen = partial(unseen_root, grid, blind * (options.kernel is None), values)
    freedom = ones * (best.spectrum.freedom if estimated else CERTAIN)
    if level:
        freedom, dimension = level.freedom, np.minimum(dimension, level.dimension)

    uncertainty: Uncertainty
    unresolved = 0 * ones
    if options.nonnegative:
        first = nonnegative.NonNegativeUncertainty(
            design, mixture, options, values, widen, unseen, freedom
        )
        if nonnegative.is_reweighted(design, options):
            samples = map(first.reweighted, range(problem.curves))
            unknowns = np.hstack([nonnegative.mean_of_modes(sample) for sample in samples])
            values, image = unknowns[:nodes], design.image(unknowns[:nodes])
        # The nearest f on the grid to the truth has this misfit, and a 95% limit must reach it.
        unresolved = grid_misfit(problem.operator, grid, values, measure)
        least = unresolved / mixture.sigma / ndtri(0.975)
        uncertainty = replace(first, values=values, widen=np.maximum(widen, least))
    else:
        blind_curves = np.flatnonzero(blind.any(axis=0)).tolist()
        exact = mixture.sigma < ROUNDING * np.abs(problem.y).max(axis=0)
        errors = partial(_squared_error, mixture, values, widen, exact, unseen, blind_curves)
        uncertainty = Student(values, errors, freedom)
    ratio = _misfit_ratio(design, mixture, options, unknowns)
    return Solution(
        operator=problem.operator,
        grid=grid,
        values=values,
        baseline=unknowns[nodes:],
        image=image,
        measure=measure,
        uncertainty=uncertainty,
        kernel=best.prior.kernel,
        regularization=filtered.regularization,
        sigma=mixture.sigma * (ratio if estimated else 1),
        effective_dimension=dimension,
        blindness=blind,
        path=lambda: filtered.path,
        remarks=remarks(design, mixture),
        misfit_ratio=ratio,
        proven_ratio=level.proven_ratio if level and options.averaged else None,
        unresolved=unresolved,
    )


def _squared_error(
    mixture: Mixture[Basis],
    values: Array,
    widen: Array,
    exact: Array,
    unseen: Callable[[int], Array],
    blind_curves: list[int],
    weights: Any,
) -> Array:
    """Add to the posterior's squared error what the grid leaves, and what the data cannot see."""
    widen = widen * np.where(exact, factors.BAND_EXACT_DATA, 1)
    errors = averaging.squared_error(mixture, values, weights) * widen**2
    floor = factors.BAND_FLOOR * np.abs(values).max(axis=0)
    errors += np.outer(weights @ np.ones(len(values)), floor) ** 2
    for curve in blind_curves:
        errors[:, curve] += ((weights @ unseen(curve)) ** 2).sum(axis=1)
    return errors


def _misfit_ratio(
    design: Design, mixture: Mixture[Basis], options: Options, unknowns: Array
) -> Array:
    """Return the factor by which f ≥ 0 has raised each curve's residuals."""
    if not (options.nonnegative and options.averaged):
        return np.ones(design.problem.curves)
    # A signed fit that passes through the data still leaves the noise of one of them.
    signed = np.maximum(design.misfit(averaging.posterior_mean(mixture)), mixture.sigma**2)
    return np.sqrt(np.maximum(design.misfit(unknowns) / signed, 1))


def _alone(candidate: Candidate[Basis], filtered: SpectralPosterior, options: Options) -> Array:
    """Return one kernel's filtered fit, or the f ≥ 0 nearest to it in Tikhonov's objective."""
    unknowns = candidate.prior.fitted(filtered)
    if options.nonnegative:
        tikhonov = filtered.assuming(filtered.regularization)
        part = Component(candidate, tikhonov, np.ones(unknowns.shape[1]))
        for curve in range(unknowns.shape[1]):
            centre = unknowns[:, [curve]]
            unknowns[:, [curve]] = nonnegative.constrained(part, curve, centre).mode()[0]
    return unknowns
