"""Inversion on a line: weigh the kernels on a fine enough grid, and filter."""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp, ndtri

from riesz.checks import Array
from riesz.gaussian.grid_search import NEGLIGIBLE_EVIDENCE
from riesz.gaussian.mixture import Candidate, Component, Mixture
from riesz.gaussian.request import Request
from riesz.gaussian.spectral_posterior import SpectralPosterior
from riesz.inversion.bands import Allowances, NonNegativeBands, SignedBands
from riesz.inversion.design import Estimate
from riesz.inversion.line import averaging, nonnegative, priors
from riesz.inversion.line.adapted import adapted
from riesz.inversion.line.candidates import Basis
from riesz.inversion.line.design import LineDesign
from riesz.inversion.line.noise_level import NoiseLevel, noise_level
from riesz.inversion.line.refinement import FIRST_NODES, LineFit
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
    design, mixture = fit.design, fit.mixture
    if signed and problem.curves == 1 and not kernel:
        mixture = replace(mixture, adapted=adapted(design, mixture, families[2]))
    found = _solution(design, mixture, options.in_units(design.unit), level)
    return replace(found, remarks=fit.remarks)


def _solution(
    design: LineDesign, mixture: Mixture[Basis], options: Options, level: NoiseLevel | None
) -> Solution:
    """Filter, and attach the uncertainty. With a `level`, the problem holds σ."""
    best = mixture.best if options.averaged else averaging.typical(mixture)
    request = Request(options.filter, options.regularization, rng=options.seed)
    filtered = SpectralPosterior(best.spectrum, request)
    if not options.averaged:
        values, dimension = _alone(best, filtered, options), filtered.effective_dimension
    else:
        dimension = averaging.effective_dimension(mixture)
        if options.nonnegative:
            values = nonnegative.first_estimate(design, mixture, options)
        else:
            values = averaging.posterior_mean(mixture)

    estimate, estimated = Estimate(design, values), design.problem.sigma is None
    allowances = Allowances.of(estimate, options, mixture.sigma, best.spectrum.freedom)
    if estimated:  # Then what only a negative f could fit is noise too.
        widen = allowances.widen * _misfit_ratio(design, mixture, options, values)
        allowances = replace(allowances, widen=widen)
    if level:
        allowances = replace(allowances, freedom=level.freedom)
        dimension = np.minimum(dimension, level.dimension)
    bands: SignedBands | NonNegativeBands
    if options.nonnegative:
        bands = _reweighted(design, mixture, allowances)
    else:
        bands = SignedBands(allowances, averaging.Averaged(mixture, allowances))
    ratio = _misfit_ratio(design, mixture, options, bands.allowances.estimate.values)
    found = Solution.of(
        bands,
        kernel=best.prior.kernel,
        regularization=filtered.regularization,
        sigma=mixture.sigma * (ratio if estimated else 1),
        effective_dimension=dimension,
        score=logsumexp([each.score for each in mixture.candidates + mixture.adapted], axis=0),
        misfit_ratio=ratio,
        path=lambda: filtered.path,
    )
    return replace(found, proven_ratio=level.proven_ratio) if level and options.averaged else found


def _reweighted(design: LineDesign, mixture: Mixture[Basis], first: Allowances) -> NonNegativeBands:
    """Return the bands about the estimate of the second search, where there is one."""
    searches, allowances = nonnegative.Searches(design, mixture, first.options, first.widen), first
    if nonnegative.is_reweighted(design, first.options):
        samples = map(searches.second, range(design.problem.curves))
        values = np.hstack([nonnegative.mean_of_modes(sample) for sample in samples])
        allowances = replace(first, estimate=Estimate(design, values))
    # The nearest f on the grid to the truth has this misfit, and a 95% limit must reach it.
    widen = np.maximum(first.widen, allowances.unresolved / mixture.sigma / ndtri(0.975))
    return NonNegativeBands(allowances, nonnegative.Constrained(searches, allowances, widen))


def _misfit_ratio(
    design: LineDesign, mixture: Mixture[Basis], options: Options, values: Array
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
