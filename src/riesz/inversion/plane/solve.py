"""One set of data on a plane, from its problem to its solution."""

from dataclasses import replace

import numpy as np

from riesz.checks import Array
from riesz.gaussian.evidence import log_density
from riesz.inversion.bands import Allowances, NonNegativeBands, SignedBands
from riesz.inversion.counts import BOLDER, Total
from riesz.inversion.design import Estimate
from riesz.inversion.plane.draws import Nuisance, PlaneDraws, signed_draws
from riesz.inversion.plane.fit import refiltered
from riesz.inversion.plane.refinement import CheckedFit
from riesz.inversion.problem import Options, Problem
from riesz.inversion.refinement import refined
from riesz.inversion.solution import Solution
from riesz.inversion.thresholds import EXACT, LEAST_RATIO
from riesz.runtime.threads import serial_blas

UNSETTLED = "The fit did not settle. Try a larger λ, a rougher kernel or fewer nodes."


def solve_plane(problem: Problem, options: Options, nuisance: Nuisance | None = None) -> Solution:
    """Fit one set of data with the most probable kernel, on a grid as fine as they need."""
    checked, bolder, missing = _keeping_counts(problem, options)
    fit = checked.fit if options.averaged else refiltered(checked.fit, options)
    estimate, sigma = Estimate(fit.design, fit.values), np.array([fit.sigma * bolder])
    allowances = Allowances.of(estimate, options, sigma, fit.design.model.freedom)
    error = checked.error
    if missing.any():
        error = missing if error is None else np.copysign(np.hypot(missing, error), missing)
    allowances = replace(allowances, grid_error=error, widen=allowances.widen * bolder)
    if not options.nonnegative:  # The variance is then estimated from draws.
        allowances = replace(allowances, freedom=np.minimum(allowances.freedom, signed_draws(fit)))
    posterior = PlaneDraws(fit, allowances, checked.size, nuisance)
    model, misfit = fit.design.model, np.array([fit.design.reduced.misfit(fit.values)])
    likelihood, _ = log_density(model.freedom, misfit, model.log_determinant, problem.sigma)
    found = Solution.of(
        (NonNegativeBands if options.nonnegative else SignedBands)(allowances, posterior),
        kernel=fit.selection.best.kernel,
        regularization=np.array([fit.posterior.regularization]),
        sigma=sigma,
        effective_dimension=np.array([fit.dimension]),
        score=likelihood - fit.dimension,
        misfit_ratio=np.array([fit.misfit_ratio]),
        path=serial_blas()(fit.path),
    )
    return replace(found, faults=() if fit.settled else (UNSETTLED,), remarks=checked.remarks)


def _keeping_counts(problem: Problem, options: Options) -> tuple[CheckedFit, float, Array]:
    """Return the fit, what its noise level was divided by, and the multiple of f that it lacks."""
    for bolder in (1.0, *BOLDER):
        sigma = None if problem.sigma is None else problem.sigma / bolder
        checked = refined(CheckedFit.first(replace(problem, sigma=sigma), options), options)
        total, values = Total.of(checked.fit.design), checked.fit.values
        if not (options.averaged and total.lost(values) > bolder):
            return checked, bolder, 0 * values
        kept = total.weights @ values
        if (share := (total.measured - kept) / (abs(kept) + EXACT)) < LEAST_RATIO - 1:
            break
    return checked, bolder, share * values
