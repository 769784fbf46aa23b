"""One set of data on a plane, from its problem to its fit and band."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from riesz.checks import Array
from riesz.engines.threads import serial_blas
from riesz.inversion.blindness import blindness, unseen_root
from riesz.inversion.diagnostics import widening
from riesz.inversion.fit import Fit
from riesz.inversion.plane.estimate import Estimate, refiltered
from riesz.inversion.plane.nonnegative import Nonnegative
from riesz.inversion.plane.posterior import Account, Posterior
from riesz.inversion.plane.refinement import refined
from riesz.inversion.plane.system import System, measure
from riesz.inversion.problem import Options, Problem
from riesz.inversion.spread import Limits, Sampled, Symmetric, draws_needed
from riesz.operators import Grid

# Draws behind a signed band.
DRAWS = 32
# The fit's activity is averaged over this share of its resolution. It understates that of f, which
# it has smoothed, by about this factor.
REACH, UNDERSTATED = 0.7, 1.5
UNSETTLED = "The fit did not settle. Try a rougher kernel, or fewer nodes."
COARSE = "On {} × {} nodes the grid's error is {:.1f} standard deviations, which the bands include."


@dataclass(frozen=True, eq=False)
class Drawn:
    """Student limits from the mean square of some draws' errors, which are made on first need."""

    values: Array
    errors: Callable[[], Array]
    freedom: float

    def band(self, weights: Any, confidence: float) -> Limits:
        # Between nodes the limits are interpolated. The error's own interpolant would be smaller
        # there, although f is no better known.
        variance = np.mean(self.errors() ** 2, axis=1, keepdims=True)
        spread = Symmetric(self.values, lambda rows: rows @ variance, self.freedom)
        return spread.band(weights, confidence)

    def interval(self, above: Array, below: Array | None, confidence: float) -> Limits:
        def squared_error(rows: Array) -> Array:
            return np.mean((rows @ self.errors()) ** 2, axis=1, keepdims=True)

        return Symmetric(self.values, squared_error, self.freedom).interval(
            above, below, confidence
        )


def fit_plane(
    problem: Problem, options: Options, nuisance: Callable[[Grid, Array], Array] | None = None
) -> Fit:
    """Fit one set of data with the most probable kernel. Its band is drawn on first need.

    `nuisance` maps f to the effects on the data of numbers that were fitted beforehand. The draws
    leave those columns free, and so allow for the errors of those numbers.
    """
    estimate, grid_error, excess = refined(problem, options)
    if not options.averaged:
        estimate = refiltered(problem, estimate, options)
    system, values, noise = estimate.system, estimate.values, np.array([estimate.noise])
    grid, image = system.grid, system.image(values)
    blind = blindness(system.forward, grid, values, noise)
    baseline = system.baseline.fit(problem.real(problem.y - np.c_[problem.slope] * image))

    @cache
    @serial_blas()
    def draw(curve: int = 0) -> Array:
        rng, freed, widen = np.random.default_rng(options.seed), system, 1.0
        if options.averaged:
            widen = widening(problem.residuals(image, baseline), problem.x)[0]
        if nuisance:
            freed = measure(replace(problem, free=nuisance(grid, values)), grid)
        draws = _posterior_draws(estimate, freed, widen, options, rng)
        unseen = unseen_root(grid, blind * (options.kernel is None), values, 0)
        root = np.hstack([unseen, grid_error])
        draws += root @ rng.standard_normal((root.shape[1], draws.shape[1]))
        return draws.clip(0) if options.nonnegative else draws

    freedom = min(DRAWS, system.freedom) if problem.noise is None else DRAWS
    return Fit(
        problem.operator,
        grid,
        values,
        baseline,
        image,
        system.forward,
        Sampled(values, draw)
        if options.nonnegative
        else Drawn(values, lambda: draw(0) - values, freedom),
        estimate.account.best.kernel,
        np.array([estimate.posterior.penalty / system.count]),
        noise,
        np.array([estimate.dimension]),
        blind,
        serial_blas()(estimate.path),
        () if estimate.settled else (UNSETTLED,),
        (COARSE.format(*grid.shape, excess),) if excess else (),
    )


def _posterior_draws(
    estimate: Estimate, system: System, widen: float, options: Options, rng: np.random.Generator
) -> Array:
    """Return draws of f, an equal share under each plausible kernel and λ."""
    account, found = estimate.account, []
    count = draws_needed(options.confidence, 2) if options.nonnegative else DRAWS
    shared = account.normal if system is estimate.system else None
    envelope = _envelope(account, system.grid) if options.kernel is None else None
    for _, (belief, *repeats) in groupby(
        account.plausible, lambda each: (each.kernel, each.signal)
    ):
        size = count * (1 + len(repeats)) // len(account.plausible)
        scale = (widen * estimate.noise / account.noise) ** 2 / estimate.relief
        wider = belief._replace(signal=scale * belief.signal)
        posterior = Posterior(system, wider, widen * estimate.noise, shared, envelope)
        if options.nonnegative:
            found.append(Nonnegative(posterior).draws(size, rng))
        else:
            found.append(posterior.fit(*posterior.perturbed(size, rng)))
    return np.hstack(found)


def _envelope(account: Account, grid: Grid) -> Array:
    """Return by how much f is busier near each node than a stationary kernel has it, or 1.

    The evidence weighs the plane as a whole, but what the data miss lies at its edges and peaks.
    """
    prior = account.best.prior
    impulses = prior.images(prior.modes(account.values) / account.best.root).reshape(grid.shape)
    resolution = np.divide(grid.shape, np.sqrt(account.dimension + 1))
    local = gaussian_filter(impulses**2, REACH * resolution).reshape(-1, 1)
    return np.sqrt(np.maximum(UNDERSTATED * local / (local.mean() + 1e-290), 1))
