"""The posterior on a plane, as draws and profiles that are made on first need."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import fdtri

from riesz import factors
from riesz.checks import Array
from riesz.inversion.bands import Allowances
from riesz.inversion.plane.design import PlaneDesign
from riesz.inversion.plane.fit import PlaneFit
from riesz.inversion.plane.measurements import Measurements
from riesz.inversion.plane.newton import DualNewton
from riesz.inversion.plane.nonnegative import nonnegative_draws
from riesz.inversion.plane.posterior import PlanePosterior, Prior
from riesz.inversion.uncertainty import Quantiles, draws_needed, functional_of
from riesz.operators import Grid

# Draws behind a signed band: where each needs iterations, and otherwise as many as hold so many
# numbers, up to the most.
FEWEST_DRAWS, MOST_DRAWS, DRAWN_NUMBERS = 32, 256, 2**21

# Maps f to the effects on the data of parameters that were fitted beforehand.
Nuisance = Callable[[Grid, Array], Array]


def signed_draws(fit: PlaneFit) -> int:
    afforded = DRAWN_NUMBERS // len(fit.values) * fit.posterior.direct
    return int(np.clip(afforded, FEWEST_DRAWS, MOST_DRAWS))


@dataclass(frozen=True, eq=False)
class PlaneDraws:
    """It spans each plausible kernel and λ."""

    fit: PlaneFit
    allowances: Allowances
    grid_size: float  # of the grid's error, in deviations for each number that the data fix
    nuisance: Nuisance | None

    def squared_error(self, weights: Any) -> Array:
        return np.mean((weights @ self._errors) ** 2, axis=1, keepdims=True)

    def draws(self, curve: int, rng: np.random.Generator) -> Array:
        options, found = self.allowances.options, []
        count = (
            draws_needed(options.confidence, 2) if options.nonnegative else signed_draws(self.fit)
        )
        for prior, share in self.fit.selection.sample:
            posterior, size = self._posterior(prior), round(count * share)
            if options.nonnegative:
                found.append(nonnegative_draws(posterior, size, rng))
            else:
                found.append(posterior.fit(*posterior.perturbed(size, rng)))
        return np.hstack(found)

    def profile_ends(
        self, above: Array, below: Array | None, curve: int, confidence: float
    ) -> list[float]:
        if not self._profiles:
            return []
        allowances, unknowns = self.allowances, factors.PLANE_PROFILE_FREEDOM
        budget = unknowns * fdtri(unknowns, allowances.freedom[0], confidence)
        # The true f is not on the grid, and the nearest one that is has a misfit of its own.
        budget = (np.sqrt(budget) + self.grid_size * np.sqrt(self.fit.dimension + 1)) ** 2
        functional, values = functional_of(above, below), self.fit.values
        ends = [end for each in self._profiles for end in each.profile_interval(functional, budget)]
        if (root := allowances.unseen(0)).size:
            rng = np.random.default_rng(allowances.options.seed)
            unseen = root @ rng.standard_normal((root.shape[1], MOST_DRAWS // 2))
            blind = Quantiles(values, lambda _: np.maximum(values + unseen, 0))
            ends += np.ravel(blind.interval(above, below, confidence)).tolist()
        return ends

    @cached_property
    def _errors(self) -> Array:
        return self.draws(0, np.random.default_rng(self.allowances.options.seed)) - self.fit.values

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

    def _posterior(self, prior: Prior) -> PlanePosterior:
        fit, selection = self.fit, self.fit.selection
        sigma = self.allowances.widen[0] * fit.sigma
        shared = None if self.nuisance else selection.normal
        envelope = None if self.allowances.options.kernel else _envelope(fit)
        posterior = PlanePosterior(self._freed, prior, sigma, shared, envelope)
        return posterior.with_penalty_times(fit.lambda_factor * (selection.sigma / sigma) ** 2)

    @cached_property
    def _freed(self) -> Measurements:
        """The rows in which parameters that were fitted beforehand are free again."""
        problem, design = self.fit.design.problem, self.fit.design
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
