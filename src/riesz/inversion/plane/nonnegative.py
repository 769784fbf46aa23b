"""Fits on a plane under f ≥ 0, by splitting the constraint from the prior."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import ndtri

from riesz.checks import Array
from riesz.engines.threads import parallel_map
from riesz.inversion.plane.gram import Gram
from riesz.inversion.plane.posterior import Posterior
from riesz.inversion.plane.prior import Prior
from riesz.inversion.plane.system import Map
from riesz.solvers.nonnegative_splitting import nearest_fit, split

# How closely the splitting's two halves agree, for the estimate and for a draw.
TOLERANCE, DRAW_TOLERANCE = 2e-3, 2e-2
MOST_STEPS = 300
# Within the splitting, each solve starts from the last and needs only a few iterations.
INNER_ITERATIONS = 2
# Clipping converges fastest when nodes are held with this many times their posterior precision.
FIRMNESS = 6
# Its tolerance tightens once the posterior is narrower than f by this factor.
PRECISE = 4
# A row this much weaker than the penalty, in square, has no say in the fit.
FAINT = 1e-3
# Newton's method takes over where one of its steps costs at most this many multiplications.
NEWTON_BUDGET = 2**31
# While the misfit exceeds that of the noise by this share, and it helps, λ is lowered by this factor.
NOTICEABLE, RELIEF = 0.01, 1 / 30


@dataclass(frozen=True, eq=False)
class Nonnegative:
    """A posterior's fits under f ≥ 0. Each comes with whether it met its tolerance."""

    posterior: Posterior

    def best(self, near: Array | None = None) -> tuple[Array, bool]:
        """Return the most probable f ≥ 0, or the nearest to another fit in the same metric."""
        system, prior = self.posterior.system, self.posterior.belief.prior
        if near is None:
            return self._fit(system.targets, np.zeros(prior.variances.shape), TOLERANCE)
        return self._fit(system.forward(near), prior.modes(near), TOLERANCE)

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        return self._fit(*self.posterior.perturbed(count, rng), DRAW_TOLERANCE)[0]

    def relieved(self, of_noise: float) -> tuple[Array, bool, float]:
        """Return the fit, whether it settled, and the factor by which λ was lowered for it.

        The evidence does not know of the constraint, and lets a sharp peak be built from broad
        waves. Without their negative lobes, that peak needs a smaller λ to fit the data.
        """
        system, belief = self.posterior.system, self.posterior.belief
        (values, settled), relief = self.best(), 1.0
        while (misfit := system.misfit(values)) > (1 + NOTICEABLE) * of_noise:
            looser = belief._replace(signal=belief.signal / (relief * RELIEF))
            trial = Nonnegative(replace(self.posterior, belief=looser)).best()
            if system.misfit(trial[0]) > of_noise + (misfit - of_noise) / 2:
                break
            (values, settled), relief = trial, relief * RELIEF
        return values, settled, relief

    def _fit(self, targets: Array, centres: Array, tolerance: float) -> tuple[Array, bool]:
        if self._few_rows is None:
            return self._by_clipping(targets, centres, tolerance)
        fits = parallel_map(
            lambda i: self._by_newton(targets[:, i], centres[:, [i]], tolerance),
            range(targets.shape[1]),
        )
        return np.hstack([fit for fit, _ in fits]), all(settled for _, settled in fits)

    def _by_newton(self, targets: Array, centre: Array, tolerance: float) -> tuple[Array, bool]:
        """Keep the data with the constraint, so that only the prior's conditioning matters."""
        columns, kept, dual = self._few_rows
        held, mean = self._held(centre, self._stiffness)
        penalty = self.posterior.penalty * self._stiffness

        def constrained(v: Array) -> Array:
            nonlocal dual
            f, dual = nearest_fit(columns, targets[kept], v[:, 0], penalty, dual)
            return f[:, None]

        start = np.zeros((len(columns), 1))
        return split(constrained, lambda v: held.images(mean(v)), start, tolerance, MOST_STEPS)

    def _by_clipping(self, targets: Array, centres: Array, tolerance: float) -> tuple[Array, bool]:
        """Keep the data with the prior, which needs only products with the operator."""
        posterior, system = self.posterior, self.posterior.system
        # One draw beside the fit shows the posterior's variance.
        drawn = posterior.perturbed(1, np.random.default_rng(0))
        free = posterior.fit(np.hstack([drawn[0], targets]), np.hstack([drawn[1], centres]))
        variance = (np.median(abs(free[:, 0] - free[:, 1])) / ndtri(0.75)) ** 2 + 1e-290
        # Precise data call for a precise fit.
        tolerance *= min(PRECISE * np.sqrt(variance / (np.mean(free**2) + 1e-290)), 1)
        held, mean = self._held(centres, FIRMNESS * posterior.belief.signal / variance)
        if system.few:
            gram = Gram(system, held)

            def smooth(v: Array) -> Array:
                start = held.images(mean(v))
                return start + gram.fit(targets - system.forward(start), posterior.penalty)

        else:
            smooth = self._follower(held, mean, targets, held.modes(free[:, 1:]))
        return split(lambda v: v.clip(0), smooth, free[:, 1:], tolerance, MOST_STEPS)

    def _follower(self, held: Prior, mean: Map, targets: Array, modes: Array) -> Any:
        """Return a rough fit about mean(v) that starts from its last answer, and so catches up."""
        normal, penalties = self.posterior.normal, self.posterior.penalty * held.precisions
        flatten = normal.preconditioner(penalties)
        slope = normal.slope(targets, modes) - penalties * modes

        def smooth(v: Array) -> Array:
            nonlocal modes, slope
            pull = penalties * mean(v)
            steps = normal.steps(penalties, slope + pull, flatten)
            step, rest, _ = next(islice(steps, INNER_ITERATIONS, None))
            modes, slope = modes + step, rest - pull
            return held.images(modes)

        return smooth

    def _held(self, centres: Array, stiffness: float) -> tuple[Prior, Map]:
        """Return the prior, and its mean's modes, once each node is also held near some value."""
        prior = self.posterior.belief.prior
        held = prior.held(stiffness)
        fixed, pull = centres * held.variances * prior.precisions, stiffness * held.variances
        return held, lambda values: fixed + pull * held.modes(values)

    @cached_property
    def _stiffness(self) -> float:
        """A value in the middle of the prior's precisions, where the splitting is quickest."""
        return float(np.median(1 / self.posterior.belief.prior.variances)) / 4

    @cached_property
    def _few_rows(self) -> Any:
        """The rows that matter as columns, their numbers and a start for Newton; or None."""
        system, penalty = self.posterior.system, self.posterior.penalty
        if (strengths := system.row_norms) is None:
            return None
        kept = np.flatnonzero(strengths**2 >= min(FAINT * penalty, strengths.max() ** 2))
        if len(kept) ** 2 * system.grid.size > NEWTON_BUDGET:
            return None
        columns, dual = np.ascontiguousarray(system.rows(kept)), np.zeros(len(kept))
        for level in np.geomspace(strengths.max() ** 2 / 100, penalty * self._stiffness, 7):
            _, dual = nearest_fit(columns, system.targets[kept, 0], 0 * columns[:, 0], level, dual)
        return columns, kept, dual
