"""The uncertainty of a fit on a plane, from draws that are made on first need."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import fdtri, stdtrit

from riesz import factors
from riesz.checks import Array
from riesz.inversion.blindness import unseen_root
from riesz.inversion.plane.estimate import Estimate
from riesz.inversion.plane.measurement import measure
from riesz.inversion.plane.newton import Newton
from riesz.inversion.plane.nonnegative import nonnegative_draws
from riesz.inversion.plane.posterior import Belief, Posterior
from riesz.inversion.plane.system import System
from riesz.inversion.problem import Options, Problem
from riesz.inversion.spread import (
    Limits,
    Sampled,
    Spread,
    Symmetric,
    draws_needed,
    possible,
    reader,
)
from riesz.operators import Grid

# Draws behind a signed band: where each needs iterations, and otherwise as many as hold so many
# numbers, up to the most.
FEWEST_DRAWS, MOST_DRAWS, DRAWN_NUMBERS = 32, 256, 2**21

# Maps f to the effects on the data of numbers that were fitted beforehand.
Nuisance = Callable[[Grid, Array], Array]


@dataclass(frozen=True, eq=False)
class Bands:
    """Posterior draws under each plausible kernel and λ, plus what the grid and the data miss."""

    problem: Problem
    options: Options
    estimate: Estimate
    grid_error: Array
    grid_size: float  # of that error, in standard deviations for each number that the data fix
    blind: Array
    widen: float  # for correlated residuals
    nuisance: Nuisance | None

    def band(self, weights: Any, confidence: float) -> Limits:
        if self.options.nonnegative:
            return self._spread.band(weights, confidence)
        # Between nodes the variance is interpolated. That of the interpolant would be smaller
        # there, although f is no better known.
        variance = np.mean((self._draws - self.estimate.values) ** 2, axis=1, keepdims=True)
        return self._symmetric(lambda rows: rows @ variance).band(weights, confidence)

    def interval(self, above: Array, below: Array | None, confidence: float) -> Limits:
        if not (self.options.nonnegative and self._profiles):
            return self._spread.interval(above, below, confidence)

        # Moving draws to f ≥ 0 adds mass wherever f is zero, and that adds up in an integral.
        read = reader(above, below)
        values, rng = self.estimate.values, np.random.default_rng(self.options.seed)
        centre, quantile = read(values[:, 0])[0], stdtrit(self._freedom, (1 + confidence) / 2)
        unknowns = factors.PLANE_PROFILE_FREEDOM
        budget = unknowns * fdtri(unknowns, min(self._freedom, 1e9), confidence)
        # The true f is not on the grid, and the nearest one that is has a misfit of its own.
        budget = (np.sqrt(budget) + self.grid_size * np.sqrt(self.estimate.dimension + 1)) ** 2
        found = [centre, *(end for each in self._profiles for end in each.extremes(read, budget))]
        if np.isnan(found).any():
            return np.array([-np.inf]), np.array([np.inf])
        unseen = self._unseen @ rng.standard_normal((self._unseen.shape[1], MOST_DRAWS // 2))
        blind = Sampled(values, lambda _: np.maximum(values + unseen, 0))
        low, high = blind.interval(above, below, confidence)
        reach = quantile * abs(read((values + self.grid_error)[:, 0])[0] - centre)
        least, most = possible(above, below)
        return (
            np.maximum(np.minimum(min(found), low) - reach, least),
            np.minimum(np.maximum(max(found), high) + reach, most),
        )

    @cached_property
    def _profiles(self) -> list[Newton]:
        """Solvers for the range of a functional over the plausible f ≥ 0, if that is cheap."""
        estimate, best = self.estimate, self._posterior(self.estimate.account.best)
        wider = factors.PLANE_PROFILE_VARIANCE
        loose, looser = (best.loosened(min(wider**-k / estimate.relief, 1)) for k in (1, 2))
        # Where only the prior tells a fitted number from f, it must be given less say still.
        posteriors = [replace(loose, system=estimate.system), looser] if self.nuisance else [loose]
        solvers = [solver for each in posteriors if (solver := Newton.of(each))]
        return solvers if len(solvers) == len(posteriors) else []

    @property
    def _freedom(self) -> float:
        return self.estimate.system.freedom if self.problem.noise is None else np.inf

    @cached_property
    def _spread(self) -> Spread:
        values, draws = self.estimate.values, self._draws
        if self.options.nonnegative:
            return Sampled(values, lambda _: draws)
        return self._symmetric(
            lambda rows: np.mean((rows @ draws - rows @ values) ** 2, axis=1, keepdims=True)
        )

    def _symmetric(self, squared_error: Callable[[Any], Array]) -> Symmetric:
        freedom = min(self._draws.shape[1], self._freedom)
        return Symmetric(self.estimate.values, squared_error, freedom)

    @cached_property
    def _draws(self) -> Array:
        estimate, options, found = self.estimate, self.options, []
        rng, plausible = np.random.default_rng(options.seed), estimate.account.plausible
        afforded = DRAWN_NUMBERS // len(estimate.values) * estimate.posterior.gram.cheap
        count = np.clip(afforded, FEWEST_DRAWS, MOST_DRAWS)
        count = draws_needed(options.confidence, 2) if options.nonnegative else count
        for _, (belief, *repeats) in groupby(plausible, lambda each: (each.kernel, each.signal)):
            posterior, size = self._posterior(belief), count * (1 + len(repeats)) // len(plausible)
            if options.nonnegative:
                found.append(nonnegative_draws(posterior, size, rng))
            else:
                found.append(posterior.fit(*posterior.perturbed(size, rng)))
        draws, root = np.hstack(found), np.hstack([self._unseen, self.grid_error])
        draws += root @ rng.standard_normal((root.shape[1], draws.shape[1]))
        return draws.clip(0) if options.nonnegative else draws

    @cached_property
    def _unseen(self) -> Array:
        """The root of the covariance that the band gains where the data cannot see."""
        estimate, blind = self.estimate, self.blind * (self.options.kernel is None)
        root = unseen_root(estimate.system.grid, blind, estimate.values, 0)
        return root[:, root.any(axis=0)]

    def _posterior(self, belief: Belief) -> Posterior:
        estimate, account = self.estimate, self.estimate.account
        noise, shared = self.widen * estimate.noise, None if self.nuisance else account.normal
        envelope = None if self.options.kernel else _envelope(estimate)
        posterior = Posterior(self._freed, belief, noise, shared, envelope)
        return posterior.loosened(estimate.relief * (account.noise / noise) ** 2)

    @cached_property
    def _freed(self) -> System:
        """The system in which numbers that were fitted beforehand are free again."""
        problem, system = self.problem, self.estimate.system
        if self.nuisance is None:
            return system
        effects = self.nuisance(system.grid, self.estimate.values / system.unit)
        free = np.hstack([problem.free, np.c_[problem.slope] * effects])
        return measure(replace(problem, free=free), system.grid, system.unit)


def _envelope(estimate: Estimate) -> Array:
    """Return by how much f is busier near each node than a stationary kernel has it, or 1.

    The evidence weighs the plane as a whole, but what the data miss lies at its edges and peaks.
    """
    account, shape = estimate.account, estimate.system.grid.shape
    prior = account.best.prior
    impulses = prior.images(prior.modes(account.values) / account.best.root).reshape(shape)
    resolution = np.divide(shape, np.sqrt(account.dimension + 1))
    local = gaussian_filter(impulses**2, factors.PLANE_ROUGHNESS_WINDOW * resolution).reshape(-1, 1)
    return np.sqrt(np.maximum(factors.PLANE_ROUGHNESS * local / (local.mean() + 1e-290), 1))
