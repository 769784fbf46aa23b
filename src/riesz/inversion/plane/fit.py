"""The estimate of f on one grid of a plane."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.filters import Tikhonov
from riesz.gaussian.factorizations.base import MOST_SPECTRAL
from riesz.gaussian.factorizations.choice import fit
from riesz.gaussian.path import Path
from riesz.gaussian.posterior import Posterior
from riesz.gaussian.request import Request
from riesz.inversion.plane.design import PlaneDesign
from riesz.inversion.plane.nonnegative import lowered_for_the_constraint, nonnegative_fit
from riesz.inversion.plane.posterior import PlanePosterior, Selection
from riesz.inversion.plane.selection import select
from riesz.inversion.problem import Options, Problem
from riesz.operators import Grid


class PlaneFit(NamedTuple):
    design: PlaneDesign
    selection: Selection
    posterior: PlanePosterior  # at the λ of these values
    values: Array
    sigma: float
    dimension: float
    settled: bool
    path: Callable[[], Path]
    lambda_factor: float = 1.0  # by which λ was lowered to suit f ≥ 0
    misfit_ratio: float = 1.0  # by which f ≥ 0 has raised the residuals


def most_probable(
    problem: Problem, grid: Grid, options: Options, coarser: PlaneFit | None = None
) -> PlaneFit:
    """Return Tikhonov's fit under the most probable kernel and λ, with f ≥ 0 if that is asked."""
    design = PlaneDesign.of(problem, grid, coarser and coarser.design.unit)
    rows = design.reduced
    chosen = select(rows, options, coarser and coarser.selection)
    values, sigma = chosen.values, chosen.sigma
    posterior = PlanePosterior(rows, chosen.best, sigma, chosen.normal)
    path = cache(lambda: _filtered(design, chosen, options)[0].path)
    signed = PlaneFit(
        design, chosen, posterior, values, sigma, chosen.dimension, chosen.settled, path
    )
    if not options.nonnegative:
        return signed
    of_noise = max(rows.model.freedom * sigma**2, rows.misfit(values))
    start = coarser.lambda_factor if coarser else 1.0
    values, settled, factor = lowered_for_the_constraint(posterior, of_noise, start)
    ratio = np.sqrt(max(rows.misfit(values) / of_noise, 1))
    return signed._replace(
        posterior=posterior.with_penalty_times(factor),
        values=values,
        # Unless the noise is known, what only a negative f could fit is noise too.
        sigma=sigma * (ratio if problem.sigma is None else 1),
        settled=settled,
        lambda_factor=factor,
        misfit_ratio=ratio,
    )


def refiltered(first: PlaneFit, options: Options) -> PlaneFit:
    """Return the fit with the same kernel under the user's filter and rule."""
    filtered, values = _filtered(first.design, first.selection, options)
    factor = filtered.regularization[0] / first.posterior.regularization
    posterior, settled = first.posterior.with_penalty_times(factor), True
    if options.nonnegative:
        near = None if options.filter == Tikhonov() else values
        values, settled = nonnegative_fit(posterior, near)
    return first._replace(
        posterior=posterior,
        values=values,
        dimension=filtered.effective_dimension[0] + posterior.prior.covariance.null.shape[1],
        settled=bool(settled and filtered.unsolved <= 1),
        path=lambda: filtered.path,
    )


def _filtered(design: PlaneDesign, chosen: Selection, options: Options) -> tuple[Posterior, Array]:
    """Return the posterior under the user's filter and rule, and its f."""
    covariance, rows, options = (
        chosen.best.covariance,
        design.reduced,
        options.in_units(design.unit),
    )
    # Rules leave measurements out. Reduced rows can stand for those only in a listed spectrum.
    listed = len(rows.model) < min(len(design.whole.model), MOST_SPECTRAL)
    rows = rows if listed and not rows.separate_under(covariance) else design.whole
    hint = chosen.sigma**2 / (chosen.best.amplitude * rows.model.count)
    request = Request(options.filter, options.regularization, hint=hint, rng=options.seed)
    found = fit(rows.under(covariance), request)
    return found, rows.function(covariance, found.coefficients, found.free_coefficients)
