"""The uncertainty of a fit on a plane, from draws that are made on first need."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import fdtri, stdtrit

from riesz import factors
from riesz.checks import Array
from riesz.inversion.blindness import unseen_root
from riesz.inversion.plane.design import PlaneDesign
from riesz.inversion.plane.fit import PlaneFit
from riesz.inversion.plane.measurements import Measurements
from riesz.inversion.plane.newton import DualNewton
from riesz.inversion.plane.nonnegative import nonnegative_draws
from riesz.inversion.plane.posterior import PlanePosterior, Prior
from riesz.inversion.problem import Options, Problem
from riesz.inversion.uncertainty import (
    CERTAIN,
    Limits,
    Quantiles,
    Student,
    Uncertainty,
    draws_needed,
    functional_of,
    possible,
)
from riesz.operators import Grid

# Draws behind a signed band: where each needs iterations, and otherwise as many as hold so many
# numbers, up to the most.
FEWEST_DRAWS, MOST_DRAWS, DRAWN_NUMBERS = 32, 256, 2**21

# Maps f to the effects on the data of parameters that were fitted beforehand.
Nuisance = Callable[[Grid, Array], Array]


@dataclass(frozen=True, eq=False)
class PlaneUncertainty:
    """Posterior draws under each plausible kernel and λ, plus what the grid and the data miss."""

    problem: Problem
    options: Options
    fit: PlaneFit
    grid_error: Array
    grid_size: float  # of that error, in standard deviations for each number that the data fix
    blind: Array
    widen: float  # for correlated residuals
    nuisance: Nuisance | None

    def band(self, weights: Any, confidence: float) -> Limits:
        if self.options.nonnegative:
            return self._of_draws.band(weights, confidence)
        # Between nodes the variance is interpolated. That of the interpolant would be smaller
        # there, although f is no better known.
        variance = np.mean((self._draws - self.fit.values) ** 2, axis=1, keepdims=True)
        return self._student(lambda rows: rows @ variance).band(weights, confidence)

    def interval(self, above: Array, below: Array | None, confidence: float) -> Limits:
        if not (self.options.nonnegative and self._profiles):
            return self._of_draws.interval(above, below, confidence)

        # Moving draws to f ≥ 0 adds mass wherever f is zero, and that adds up in an integral.
        functional = functional_of(above, below)
        values, rng = self.fit.values, np.random.default_rng(self.options.seed)
        centre, quantile = functional(values[:, 0])[0], stdtrit(self._freedom, (1 + confidence) / 2)
        unknowns = factors.PLANE_PROFILE_FREEDOM
        budget = unknowns * fdtri(unknowns, self._freedom, confidence)
        # The true f is not on the grid, and the nearest one that is has a misfit of its own.
        budget = (np.sqrt(budget) + self.grid_size * np.sqrt(self.fit.dimension + 1)) ** 2
        ends = (end for each in self._profiles for end in each.profile_interval(functional, budget))
        found = [centre, *ends]
        if np.isnan(found).any():
            return np.array([-np.inf]), np.array([np.inf])
        unseen = self._unseen @ rng.standard_normal((self._unseen.shape[1], MOST_DRAWS // 2))
        blind = Quantiles(values, lambda _: np.maximum(values + unseen, 0))
        low, high = blind.interval(above, below, confidence)
        reach = quantile * abs(functional((values + self.grid_error)[:, 0])[0] - centre)
        least, most = possible(above, below)
        return (
            np.maximum(np.minimum(min(found), low) - reach, least),
            np.minimum(np.maximum(max(found), high) + reach, most),
        )

    @cached_property
    def _profiles(self) -> list[DualNewton]:
        """Solvers for the range of a functional over the plausible f ≥ 0, if that is cheap."""
        fit, best = self.fit, self._posterior(self.fit.selection.best)
        wider = factors.PLANE_PROFILE_VARIANCE
        loose, looser = (
            best.with_penalty_times(min(wider**-k / fit.lambda_factor, 1)) for k in (1, 2)
        )
        # Where only the prior tells a fitted parameter from f, it must be given less say still.
        posteriors = [replace(loose, rows=fit.design.reduced), looser] if self.nuisance else [loose]
        solvers = [solver for each in posteriors if (solver := DualNewton.of(each))]
        return solvers if len(solvers) == len(posteriors) else []

    @property
    def _freedom(self) -> float:
        return self.fit.design.reduced.model.freedom if self.problem.sigma is None else CERTAIN

    @cached_property
    def _of_draws(self) -> Uncertainty:
        values, draws = self.fit.values, self._draws
        if self.options.nonnegative:
            return Quantiles(values, lambda _: draws)
        return self._student(
            lambda rows: np.mean((rows @ draws - rows @ values) ** 2, axis=1, keepdims=True)
        )

    def _student(self, squared_error: Callable[[Any], Array]) -> Student:
        freedom = min(self._draws.shape[1], self._freedom)
        return Student(self.fit.values, squared_error, freedom)

    @cached_property
    def _draws(self) -> Array:
        fit, options, found = self.fit, self.options, []
        rng = np.random.default_rng(options.seed)
        afforded = DRAWN_NUMBERS // len(fit.values) * fit.posterior.direct
        count = np.clip(afforded, FEWEST_DRAWS, MOST_DRAWS)
        count = draws_needed(options.confidence, 2) if options.nonnegative else count
        for prior, share in fit.selection.sample:
            posterior, size = self._posterior(prior), round(count * share)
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
        fit, blind = self.fit, self.blind * (self.options.kernel is None)
        root = unseen_root(fit.design.grid, blind, fit.values, 0)
        return root[:, root.any(axis=0)]

    def _posterior(self, prior: Prior) -> PlanePosterior:
        fit, selection = self.fit, self.fit.selection
        sigma, shared = self.widen * fit.sigma, None if self.nuisance else selection.normal
        envelope = None if self.options.kernel else _envelope(fit)
        posterior = PlanePosterior(self._freed, prior, sigma, shared, envelope)
        return posterior.with_penalty_times(fit.lambda_factor * (selection.sigma / sigma) ** 2)

    @cached_property
    def _freed(self) -> Measurements:
        """The rows in which parameters that were fitted beforehand are free again."""
        problem, design = self.problem, self.fit.design
        if self.nuisance is None:
            return design.reduced
        effects = self.nuisance(design.grid, self.fit.values / design.unit)
        free = np.hstack([problem.free, np.c_[problem.slope] * effects])
        return PlaneDesign.of(replace(problem, free=free), design.grid, design.unit).reduced


def _envelope(fit: PlaneFit) -> Array:
    """Return by how much f is busier near each node than a stationary kernel has it, or 1.

    The evidence weighs the plane as a whole, but what the data miss lies at its edges and peaks.
    """
    selection, shape = fit.selection, fit.design.grid.shape
    covariance = selection.best.covariance
    white = covariance.modes(selection.values) / selection.best.root
    impulses = covariance.images(white).reshape(shape)
    resolution = np.divide(shape, np.sqrt(selection.dimension + 1))
    local = gaussian_filter(impulses**2, factors.PLANE_ROUGHNESS_WINDOW * resolution).reshape(-1, 1)
    return np.sqrt(np.maximum(factors.PLANE_ROUGHNESS * local / (local.mean() + 1e-290), 1))
