"""Tikhonov fits on a plane to many right-hand sides, with or without f ≥ 0."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.engines.threads import parallel_map, slices
from riesz.inversion.plane_prior import PlanePrior
from riesz.inversion.plane_spectrum import ACCURACY, apply_inverse
from riesz.inversion.plane_system import BATCH, System
from riesz.solvers.nonnegative_splitting import nearest_fit, split

MOST_ITERATIONS = 1000
# Iterations are preconditioned on this many modes, which costs less than a product with rays.
FLATTENED = 384
# Iterations cannot resolve a penalty below this share of the largest eigenvalue, so it is raised.
RESOLVED = 1e-13
# Within the splitting, each solve starts from the last and needs only a few iterations.
INNER_ITERATIONS = 10
MOST_SPLITTING_STEPS = 300
# Clipping converges fastest when nodes are held with this many times their posterior precision.
FIRMNESS = 10
# A row this much weaker than the penalty, in square, has no say in the fit.
FAINT = 1e-3
# Newton's method takes over where one of its steps costs at most this many multiplications.
NEWTON_BUDGET = 2**31


@dataclass(frozen=True, eq=False)
class PlanePosterior:
    """Minimises ‖forward(f) − targets‖² + penalty · (f − centre)ᵀK⁻¹(f − centre).

    Centres are given as modes of the prior.
    """

    system: System
    prior: PlanePrior
    penalty: float
    noise: float

    def perturbed(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return targets and centres whose fits are draws from the posterior."""
        noise = self.noise * rng.standard_normal((len(self.system.targets), count))
        modes = rng.standard_normal((len(self.prior.variances), count))
        scale = self.noise * np.sqrt(self.prior.variances / self.penalty)
        return self.system.targets + noise, scale * modes

    def fit(self, targets: Array, centres: Array) -> Array:
        start = self.prior.images(centres)
        misfit = targets - self.system.forward(start)
        if self.system.factors:
            duals = apply_inverse(self.system, self.prior, self.penalty, misfit)
        else:
            duals = self._solver(self.prior, MOST_ITERATIONS)(misfit)
        return start + self.prior.times(self.system.adjoint(duals))

    def fit_nonnegative(
        self, targets: Array, centres: Array, tolerance: float
    ) -> tuple[Array, bool]:
        """Return the fits under f ≥ 0, and whether all met the tolerance."""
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
        stiffness = self._stiffness
        _, mean = self._held(centre, stiffness)

        def constrained(v: Array) -> Array:
            nonlocal dual
            f, dual = nearest_fit(columns, targets[kept], v[:, 0], self.penalty * stiffness, dual)
            return f[:, None]

        start = np.zeros((len(columns), 1))
        return split(constrained, mean, start, tolerance, MOST_SPLITTING_STEPS)

    def _by_clipping(self, targets: Array, centres: Array, tolerance: float) -> tuple[Array, bool]:
        """Keep the data with the prior, which needs only products with the operator."""
        # One draw beside the fit shows the posterior's variance.
        targets_drawn, centres_drawn = self.perturbed(1, np.random.default_rng(0))
        free = self.fit(np.hstack([targets_drawn, targets]), np.hstack([centres_drawn, centres]))
        stiffness = (
            FIRMNESS * self.noise**2 / self.penalty / np.mean((free[:, 0] - free[:, 1]) ** 2)
        )
        system, (held, mean) = self.system, self._held(centres, stiffness)
        solve = self._solver(held, INNER_ITERATIONS)

        def smooth(v: Array) -> Array:
            start = mean(v)
            return start + held.times(system.adjoint(solve(targets - system.forward(start))))

        return split(lambda v: v.clip(0), smooth, free[:, 1:], tolerance / 4, MOST_SPLITTING_STEPS)

    def _held(
        self, centres: Array, stiffness: float
    ) -> tuple[PlanePrior, Callable[[Array], Array]]:
        """Return the prior, and its mean, once every node is also held near given values."""
        held = self.prior.held(stiffness)
        fixed, pull = centres * held.variances / self.prior.variances, stiffness * held.variances
        return held, lambda values: held.images(fixed + pull * held.modes(values))

    @cached_property
    def _stiffness(self) -> float:
        """A value in the middle of the prior's precisions, where the splitting is quickest."""
        return float(np.median(1 / self.prior.variances)) / 4

    @cached_property
    def _few_rows(self) -> Any:
        """The rows that matter as columns, their numbers and a start for Newton; or None."""
        system, nodes = self.system, len(self.prior.vectors[0]) * len(self.prior.vectors[1])
        strengths = system.row_norms()
        if strengths is None:
            return None
        kept = np.flatnonzero(strengths**2 >= min(FAINT * self.penalty, strengths.max() ** 2))
        if len(kept) ** 2 * nodes > NEWTON_BUDGET:
            return None
        columns, dual = system.rows(kept).T.copy(), np.zeros(len(kept))
        for penalty in np.geomspace(strengths.max() ** 2 / 100, self.penalty * self._stiffness, 7):
            _, dual = nearest_fit(columns, system.targets[kept, 0], np.zeros(nodes), penalty, dual)
        return columns, kept, dual

    def _solver(self, prior: PlanePrior, iterations: int) -> Callable[[Array], Array]:
        """Return a function that applies (G + penalty)⁻¹, starting from its previous answer."""
        system, size = self.system, len(self.system.targets)
        if system.dense:
            values, vectors = linalg.eigh(system.gram(prior))
            gains = 1 / (values.clip(0)[:, None] + self.penalty)
            return lambda data: vectors @ (gains * (vectors.T @ data))

        (flatten, penalty), answer = self._preconditioner(prior), None

        def product(duals: Array) -> Array:
            return system.gram_times(prior, duals) + penalty * duals

        def solve(data: Array) -> Array:
            # Plain conjugate gradients: the filter of that name keeps all of its directions,
            # which here would cost more than the products.
            nonlocal answer
            first = answer is None
            answer, rest = (0 * data, data) if first else (answer, data - product(answer))
            direction, previous = 0 * data, np.inf
            for _ in range(MOST_ITERATIONS if first else iterations):
                flat = flatten(rest)
                energy = (rest * flat).sum(axis=0) + 1e-290
                direction = flat + energy / previous * direction
                image, previous = product(direction), energy
                length = energy / ((direction * image).sum(axis=0) + 1e-290)
                answer, rest = answer + length * direction, rest - length * image
                if np.linalg.norm(rest, axis=0).max() <= ACCURACY * self.noise * np.sqrt(size):
                    break
            return answer

        return solve

    def _preconditioner(self, prior: PlanePrior) -> tuple[Callable[[Array], Array], float]:
        """Return P and a penalty for which P (G + penalty) is flat on the broadest modes."""
        broadest = np.argsort(-prior.variances[:, 0], kind="stable")[:FLATTENED]

        def responses(part: slice) -> Array:
            units = np.arange(len(prior.variances))[:, None] == broadest[part]
            return self.system.forward(prior.images(units * np.sqrt(prior.variances)))

        root = np.hstack(parallel_map(responses, slices(len(broadest), BATCH)))
        values, mixes = linalg.eigh(linalg.gram(root))
        level = max(self.penalty, RESOLVED * values[-1])
        root = linalg.matmul(root, mixes / np.sqrt(level + values.clip(0)))
        return lambda v: v - root @ (root.T @ v), level
