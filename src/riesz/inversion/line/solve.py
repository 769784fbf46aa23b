"""Inversion on a line: weigh the kernels on a fine enough grid, and filter."""

from dataclasses import replace
from functools import partial

import numpy as np

from riesz.checks import Array
from riesz.gaussian.grid_search import NEGLIGIBLE_EVIDENCE
from riesz.gaussian.mixture import Candidate, Component, Mixture
from riesz.gaussian.request import Request
from riesz.gaussian.spectral_posterior import SpectralPosterior
from riesz.inversion.bands import Allowances, Bands, NonNegativeBands, SignedBands
from riesz.inversion.counts import Total
from riesz.inversion.design import Design, Estimate
from riesz.inversion.line import averaging, nonnegative, priors
from riesz.inversion.line.atoms.blend import Blend
from riesz.inversion.line.atoms.rival import Rival
from riesz.inversion.line.atoms.stack import Stack
from riesz.inversion.line.candidates import Basis
from riesz.inversion.line.counts import keeping
from riesz.inversion.line.design import LineDesign
from riesz.inversion.line.noise_level import NoiseLevel, noise_level
from riesz.inversion.line.refinement import FIRST_NODES, LineFit
from riesz.inversion.line.smooth import smooth_fit
from riesz.inversion.problem import Options, Problem
from riesz.inversion.refinement import refined
from riesz.inversion.solution import Solution


def solve_line(problem: Problem, options: Options) -> Solution:
    """Fit all curves on a grid that is refined until its error is small beside the band."""
    operator, kernel, signed = problem.operator, options.kernel, not options.nonnegative
    grid = operator.grid(options.nodes or FIRST_NODES, degree=3 if signed else 1)
    families = [[kernel]] if kernel else priors.families(grid.axes[0], signed)
    margin = NEGLIGIBLE_EVIDENCE if signed else nonnegative.SAMPLED_MARGIN
    fit = refined(LineFit(LineDesign(problem, grid), families, margin), options)
    if fit.stride > 1:
        fit = refined(fit.again(fit.design), options)
    level = None if signed else noise_level(fit.design.model, fit.mixture)
    if level and problem.sigma is None:
        fit = fit.again(fit.design.with_sigma(level.sigma))
    design, known, total = fit.design, problem.sigma is not None, Total.of(fit.design)
    mixture = keeping(total, fit.mixture)
    found = _solution(design, mixture, options.in_units(design.unit), level, known, total)
    smooth = partial(smooth_fit, design, mixture, found.effective_dimension)
    return replace(found, remarks=fit.remarks, smooth=smooth)


def _solution(
    design: LineDesign,
    mixture: Mixture[Basis],
    options: Options,
    level: NoiseLevel | None,
    known: bool,
    total: Total,
) -> Solution:
    """Filter, and attach the uncertainty. With a `level` the problem holds σ, `known` or not."""
    best = mixture.best if options.averaged else averaging.typical(mixture)
    request = Request(options.filter, options.regularization, rng=options.seed)
    filtered, move = SpectralPosterior(best.spectrum, request), 0 * mixture.sigma
    if not options.averaged:
        values, dimension = _alone(best, filtered, options), filtered.effective_dimension
    else:
        values, dimension = (
            averaging.posterior_mean(mixture),
            averaging.effective_dimension(mixture),
        )
        if options.nonnegative:
            values, move = nonnegative.weightiest_modes(mixture)

    first = Allowances.of(Estimate(design, values), options, mixture.sigma, best.spectrum.freedom)
    rival = Rival.of(first, mixture, dimension, move, known)
    stack = Stack.of(design, rival, not options.nonnegative, total)
    if level:
        first = replace(first, freedom=level.freedom)
        dimension = np.minimum(dimension, level.dimension)
    stationary = _stationary(first, mixture, stack.shares < 1)
    estimated, values = design.problem.sigma is None, stationary.allowances.estimate.values
    sigma = mixture.sigma * (_misfit_ratio(design, mixture, options, values) if estimated else 1)
    bands: Bands = Blend.of(stationary, stack, sigma, known) if stack.posteriors else stationary
    found = Solution.of(
        bands,
        kernel=best.prior.kernel,
        regularization=filtered.regularization,
        sigma=sigma if known else stack.blended(sigma, "sigma"),
        effective_dimension=stack.blended(dimension, "dimension"),
        score=mixture.score + np.maximum(stack.gains - move / 2, 0),  # of the best prior
        misfit_ratio=_misfit_ratio(design, mixture, options, bands.allowances.estimate.values),
        path=lambda: filtered.path,
    )
    return replace(found, proven_ratio=level.proven_ratio) if level and options.averaged else found


def _stationary(
    allowances: Allowances, mixture: Mixture[Basis], wanted: Array
) -> SignedBands | NonNegativeBands:
    """Return the bands of the stationary kernels, for the curves where they are wanted."""
    design, options = allowances.estimate.design, allowances.options
    if not options.nonnegative:
        return SignedBands(allowances, averaging.Averaged(mixture, allowances))
    if options.averaged and wanted.any():
        values = allowances.estimate.values.copy()
        for curve in np.flatnonzero(wanted).tolist():
            values[:, curve] = nonnegative.mean_of_modes(mixture, curve)
        allowances = replace(allowances, estimate=Estimate(design, values))
    widen = allowances.widen
    if design.problem.sigma is None:  # Then what only a negative f could fit is noise too.
        widen = widen * _misfit_ratio(design, mixture, options, allowances.estimate.values)
    widen = np.maximum(widen, allowances.narrowness(mixture.sigma))
    return NonNegativeBands(allowances, nonnegative.Constrained(mixture, allowances, widen, wanted))


def _misfit_ratio(
    design: Design, mixture: Mixture[Basis], options: Options, values: Array
) -> Array:
    """Return the factor by which f ≥ 0 has raised each curve's residuals."""
    if not (options.nonnegative and options.averaged):
        return np.ones(design.problem.curves)
    # A signed fit that passes through the data still leaves the noise of one of them.
    signed = np.maximum(design.misfit(averaging.posterior_mean(mixture)), mixture.sigma**2)
    return np.sqrt(np.maximum(design.misfit(values) / signed, 1))


def _alone(candidate: Candidate[Basis], filtered: SpectralPosterior, options: Options) -> Array:
    """Return one kernel's filtered fit, or the f ≥ 0 nearest to it in Tikhonov's objective."""
    values = candidate.prior.fitted(filtered)
    if options.nonnegative:
        tikhonov = filtered.assuming(filtered.regularization)
        part = Component(candidate, tikhonov, np.ones(values.shape[1]))
        for curve in range(values.shape[1]):
            centre = values[:, [curve]]
            values[:, [curve]] = nonnegative.constrained(part, curve, centre).mode()[0]
    return values
