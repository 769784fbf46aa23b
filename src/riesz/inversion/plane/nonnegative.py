"""Fits on a plane under f ≥ 0, by splitting the constraint from the prior."""

from collections import deque
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from riesz.checks import Array
from riesz.gaussian.conjugate_gradients import Map
from riesz.gaussian.nonnegative_splitting import split
from riesz.inversion.plane.covariance import Covariance
from riesz.inversion.plane.newton import DRAW_TOLERANCE, TOLERANCE, DualNewton
from riesz.inversion.plane.posterior import PlanePosterior

# Clipping converges fastest when nodes are held with this many times their posterior precision.
FIRMNESS = 3
# That is a first guess. After each stage of so many steps, it changes by at most this factor.
STAGE, MOST_STAGES, MOST_CHANGE = 20, 30, 5
# Its tolerance tightens once the posterior is narrower than f by this factor.
PRECISE = 4
# While the misfit exceeds that of the noise by this share, and it helps, λ is lowered so far.
NOTICEABLE, LOWERING = 0.01, 1 / 30


def nonnegative_fit(posterior: PlanePosterior, near: Array | None = None) -> tuple[Array, bool]:
    """Return the most probable f ≥ 0, or the nearest to another fit, and whether it settled."""
    rows, covariance = posterior.rows, posterior.prior.covariance
    targets, centres = rows.model.y, np.zeros(covariance.variances.shape)
    if near is not None:
        targets, centres = rows.forward(near), covariance.modes(near)
    return _fits(posterior, targets, centres, TOLERANCE)


def nonnegative_draws(posterior: PlanePosterior, count: int, rng: np.random.Generator) -> Array:
    return _fits(posterior, *posterior.perturbed(count, rng), DRAW_TOLERANCE)[0]


def lowered_for_the_constraint(
    posterior: PlanePosterior, of_noise: float, factor: float
) -> tuple[Array, bool, float]:
    """Return the fit, whether it settled, and the factor on λ, which is at most `factor`.

    The evidence does not know of the constraint, and lets a sharp peak be built from broad
    waves. Without their negative lobes, that peak needs a smaller λ to fit the data.
    """
    rows, (values, settled) = posterior.rows, nonnegative_fit(posterior.with_penalty_times(factor))
    while (misfit := rows.misfit(values)) > (1 + NOTICEABLE) * of_noise:
        trial = nonnegative_fit(posterior.with_penalty_times(factor * LOWERING))
        if rows.misfit(trial[0]) > of_noise + (misfit - of_noise) / 2:
            break
        (values, settled), factor = trial, factor * LOWERING
    return values, settled, factor


def _fits(
    posterior: PlanePosterior, targets: Array, centres: Array, tolerance: float
) -> tuple[Array, bool]:
    if newton := DualNewton.of(posterior):
        return newton.fits(targets, centres, tolerance)
    return _by_clipping(posterior, targets, centres, tolerance)


def _by_clipping(
    posterior: PlanePosterior, targets: Array, centres: Array, tolerance: float
) -> tuple[Array, bool]:
    """Keep the data with the prior, which needs only products with the operator."""
    covariance = posterior.prior.covariance
    # One draw beside the fit shows the posterior's variance.
    drawn = posterior.perturbed(1, np.random.default_rng(0))
    free = posterior.fit(np.hstack([drawn[0], targets]), np.hstack([drawn[1], centres]))
    variance = (np.median(abs(free[:, 0] - free[:, 1])) / ndtri(0.75)) ** 2 + 1e-290
    tolerance *= min(PRECISE * np.sqrt(variance / (np.mean(free**2) + 1e-290)), 1)
    stiffness, states = FIRMNESS * posterior.prior.amplitude / variance, deque([free[:, 1:]], 2)

    def clipped(state: Array) -> Array:
        states.append(state)
        return state.clip(0)

    for _ in range(MOST_STAGES):
        held, mean = covariance.held(stiffness, centres * covariance.precisions)
        smooth = _follower(posterior, held, mean, targets, held.modes(states[-1].clip(0)))
        values, settled = split(clipped, smooth, states[-1], tolerance, STAGE)
        if settled:
            break
        # A state is f where positive, and elsewhere the constraint's force over the stiffness.
        # The splitting is quickest when both parts move alike: this is residual balancing.
        moved = values - states[0].clip(0)
        imbalance = np.linalg.norm(states[1] - states[0] - moved) / (np.linalg.norm(moved) + 1e-290)
        factor = np.clip(imbalance, 1 / MOST_CHANGE, MOST_CHANGE)
        stiffness *= factor
        states.append(values + (states[1] - values) / factor)
    return values, settled


def _follower(
    posterior: PlanePosterior, held: Covariance, mean: Map, targets: Array, modes: Array
) -> Map:
    """Return the fit about mean(v). With many rows it starts from the last, and so catches up."""
    if posterior.rows.few:
        exact = replace(posterior, prior=posterior.prior._replace(covariance=held))
        return lambda v: exact.fit(targets, mean(v))
    follow = posterior.normal.follower(targets, posterior.penalty * held.precisions, modes)
    return lambda v: held.images(follow(mean(v)))
