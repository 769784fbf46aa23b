"""One set of data on a plane, from its problem to its solution."""

from dataclasses import replace

import numpy as np

from riesz.gaussian.evidence import log_density
from riesz.inversion.bands import Allowances, NonNegativeBands, SignedBands
from riesz.inversion.design import Estimate
from riesz.inversion.plane.draws import Nuisance, PlaneDraws, signed_draws
from riesz.inversion.plane.fit import refiltered
from riesz.inversion.plane.refinement import CheckedFit
from riesz.inversion.problem import Options, Problem
from riesz.inversion.refinement import refined
from riesz.inversion.solution import Solution
from riesz.runtime.threads import serial_blas

UNSETTLED = "The fit did not settle. Try a larger λ, a rougher kernel or fewer nodes."


def solve_plane(problem: Problem, options: Options, nuisance: Nuisance | None = None) -> Solution:
    """Fit one set of data with the most probable kernel, on a grid as fine as they need."""
    checked = refined(CheckedFit.first(problem, options), options)
    fit = checked.fit if options.averaged else refiltered(checked.fit, options)
    estimate, sigma = Estimate(fit.design, fit.values), np.array([fit.sigma])
    allowances = Allowances.of(estimate, options, sigma, fit.design.model.freedom)
    allowances = replace(allowances, grid_error=checked.error)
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
