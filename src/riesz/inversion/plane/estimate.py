"""The estimate of f on one grid."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.filters import Tikhonov
from riesz.inversion.plane.filtering import filtered
from riesz.inversion.plane.measurement import measure
from riesz.inversion.plane.nonnegative import nonnegative_fit, relieved
from riesz.inversion.plane.posterior import Account, Posterior
from riesz.inversion.plane.search import search
from riesz.inversion.plane.system import System
from riesz.inversion.problem import Options, Problem
from riesz.operators import Grid


class Estimate(NamedTuple):
    system: System
    account: Account
    posterior: Posterior  # at the λ of the estimate
    values: Array
    noise: float
    dimension: float
    relief: float  # by how much λ was lowered to suit f ≥ 0
    settled: bool
    path: Callable[[], Any]
    strain: float = 1.0  # by how much f ≥ 0 has raised the residuals


def most_probable(
    problem: Problem, grid: Grid, options: Options, coarser: Estimate | None = None
) -> Estimate:
    """Return Tikhonov's fit under the most probable kernel and λ, with f ≥ 0 if that is asked."""
    system = measure(problem, grid, coarser and coarser.system.unit)
    account = search(system, problem.noise, options, coarser and coarser.account)
    best, values, noise, settled = account.best, account.values, account.noise, account.settled
    posterior, relief = Posterior(system, best, noise, account.normal), 1.0
    path = cache(lambda: filtered(problem, posterior.gram, posterior.penalty, options)[0].path)
    estimate = Estimate(
        system, account, posterior, values, noise, account.dimension, relief, settled, path
    )
    if not options.nonnegative:
        return estimate
    of_noise = max(system.freedom * noise**2, system.misfit(values))
    values, settled, relief = relieved(posterior, of_noise, coarser.relief if coarser else 1.0)
    strain = np.sqrt(max(system.misfit(values) / of_noise, 1))
    # Unless the noise is known, what only a negative f could fit is noise too.
    noise *= strain if problem.noise is None else 1
    looser = posterior.loosened(relief)
    return estimate._replace(
        posterior=looser, values=values, noise=noise, relief=relief, settled=settled, strain=strain
    )


def refiltered(problem: Problem, estimate: Estimate, options: Options) -> Estimate:
    """Return the fit with the same kernel under the user's filter and rule."""
    account, posterior = estimate.account, estimate.posterior
    penalty = account.noise**2 / account.best.signal
    solution, values, reached = filtered(problem, posterior.gram, penalty, options)
    chosen = solution.regularization[0] * estimate.system.count
    looser, settled = posterior.loosened(chosen / posterior.penalty), True
    if options.nonnegative:
        values, settled = nonnegative_fit(looser, None if options.filter == Tikhonov() else values)
    return estimate._replace(
        posterior=looser,
        values=values,
        dimension=solution.effective_dimension[0] + posterior.gram.free.rank,
        settled=settled and reached,
        path=lambda: solution.path,
    )
