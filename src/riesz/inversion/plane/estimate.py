"""The estimate of f on one grid."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.filters import Tikhonov
from riesz.inversion.plane.filtering import filtered
from riesz.inversion.plane.nonnegative import Nonnegative
from riesz.inversion.plane.posterior import Account, Posterior
from riesz.inversion.plane.search import search
from riesz.inversion.plane.system import System, measure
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


def most_probable(
    problem: Problem, grid: Grid, options: Options, coarser: Estimate | None = None
) -> Estimate:
    """Return Tikhonov's fit under the most probable kernel and λ, with f ≥ 0 if that is asked."""
    system = measure(problem, grid)
    problem.require_response(system.adjoint(np.random.default_rng(0).random(system.targets.shape)))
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
    values, settled, relief = Nonnegative(posterior).relieved(of_noise)
    if problem.noise is None:
        # What only a negative f could fit is noise too.
        noise = max(noise, np.sqrt(system.misfit(values) / system.freedom))
    looser = replace(posterior, belief=best._replace(signal=best.signal / relief))
    return estimate._replace(
        posterior=looser, values=values, noise=noise, relief=relief, settled=settled
    )


def refiltered(problem: Problem, estimate: Estimate, options: Options) -> Estimate:
    """Return the fit with the same kernel under the user's filter and rule."""
    account, posterior = estimate.account, estimate.posterior
    penalty = account.noise**2 / account.best.signal
    solution, values = filtered(problem, posterior.gram, penalty, options)
    signal = account.noise**2 / (solution.regularization[0] * estimate.system.count)
    posterior, settled = replace(posterior, belief=account.best._replace(signal=signal)), True
    if options.nonnegative:
        values, settled = Nonnegative(posterior).best(
            None if options.filter == Tikhonov() else values
        )
    return estimate._replace(
        posterior=posterior,
        values=values,
        dimension=solution.effective_dimension[0] + posterior.gram.free.rank,
        settled=settled,
        path=lambda: solution.path,
    )
