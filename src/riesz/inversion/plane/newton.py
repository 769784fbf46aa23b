"""Fits under f ≥ 0 to data that come down to a few rows, as relaxation data do.

The splitting keeps the data with the constraint, so that only the prior's conditioning matters.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from riesz.checks import Array
from riesz.gaussian.nonnegative_splitting import nearest_fit, split
from riesz.gaussian.profile import Functional, profile_limit
from riesz.inversion.plane.posterior import PlanePosterior
from riesz.runtime.threads import parallel_map

# How closely a splitting's two halves agree, for an estimate, a draw and the cost of a fit.
TOLERANCE, DRAW_TOLERANCE, PROFILE_TOLERANCE = 2e-3, 2e-2, 5e-4
MOST_STEPS = 300
# A row this much weaker than the penalty, in square, has no say in the fit.
FAINT = 1e-3
# Newton's method beats clipping on this many rows, and on more if there are so many nodes for each
# row and a step takes at most so many multiplications.
FEW_KEPT, NODES_A_ROW, BUDGET = 250, 8, 2**31
# The first fit is approached through penalties this far apart.
STRIDE = 30.0
# Nodes are held with at most this many times the broadest mode's precision. Under a smooth prior,
# more would make the steps so short that they pass for convergence.
STIFFEST = 1e3


class Solved(NamedTuple):
    values: Array
    settled: bool
    cost: float  # twice the negative log density, less a constant
    state: Array  # this and the next start a like fit
    dual: Array


@dataclass(frozen=True, eq=False)
class DualNewton:
    """Douglas–Rachford splitting, whose constrained half is Newton's method on the dual."""

    posterior: PlanePosterior
    kept: Array  # the numbers of the rows that matter

    @classmethod
    def of(cls, posterior: PlanePosterior) -> Self | None:
        """Return the solver, if the rows are few enough."""
        if (strengths := posterior.rows.row_norms) is None:
            return None
        kept = np.flatnonzero(strengths**2 >= min(FAINT * posterior.penalty, strengths.max() ** 2))
        nodes = posterior.rows.grid.size
        most = max(FEW_KEPT, min(nodes / NODES_A_ROW, np.sqrt(BUDGET / nodes)))
        return cls(posterior, kept) if len(kept) <= most else None

    def fits(self, targets: Array, centres: Array, tolerance: float) -> tuple[Array, bool]:
        """Return the posterior's fits, and whether all settled."""
        pulls, start = centres * self.posterior.prior.covariance.precisions, self._start
        found = parallel_map(
            lambda i: self._solve(targets[:, [i]], pulls[:, [i]], start, tolerance)[:2],
            range(targets.shape[1]),
        )
        return np.hstack([values for values, _ in found]), all(settled for _, settled in found)

    def profile_interval(self, functional: Functional, budget: float) -> list[float]:
        """Return the range of a functional over all f ≥ 0 within a budget of the least cost."""
        posterior, best = self.posterior, self._best
        targets, (_, covariance, amplitude) = posterior.rows.model.y, posterior.prior
        gradient = functional(best.values[:, 0])[1]
        response = posterior.fit(
            0 * targets, covariance.variances * covariance.modes(gradient[:, None])
        )
        # Without the constraint, a tilt of this size moves the functional by one deviation.
        unit = np.sqrt(amplitude / (abs(gradient @ response[:, 0]) + 1e-290))

        def limit(side: int) -> float:
            last = best

            def tilted(direction: Array, tilt: float) -> tuple[Array, float]:
                nonlocal last
                push = tilt * unit * direction[:, None]
                last = self._solve(targets, 0 * covariance.variances, last, PROFILE_TOLERANCE, push)
                return last.values[:, 0], last.cost - best.cost

            # Each trial is dear, so the first that goes too far is the last.
            return profile_limit(tilted, functional, best.values[:, 0], side, budget, np.inf)

        return parallel_map(limit, (-1, 1))

    def _solve(
        self,
        targets: Array,
        pull: Array,
        start: Solved,
        tolerance: float,
        tilt: Array | float = 0.0,
    ) -> Solved:
        """Minimise the misfit plus penalty · (mᵀΛm − 2 pull·m − 2 tilt·f), for f with modes m."""
        posterior, covariance = self.posterior, self.posterior.prior.covariance
        (held, mean), stiffness = covariance.held(self._stiffness, pull), self._stiffness
        state, dual, modes = start.state, start.dual, pull

        def constrained(v: Array) -> Array:
            nonlocal dual, state
            state, penalty = v, posterior.penalty * stiffness
            values, dual = self._nearest(targets, v + tilt / stiffness, penalty, dual)
            return values

        def smooth(v: Array) -> Array:
            nonlocal modes
            return held.images(modes := mean(v))

        values, settled = split(constrained, smooth, state, tolerance, MOST_STEPS)
        energy = np.sum(covariance.precisions * modes**2) / posterior.prior.amplitude
        cost = posterior.rows.misfit(values) / posterior.sigma**2 + energy
        return Solved(values, settled, cost, state, dual)

    def _nearest(
        self, targets: Array, v: Array, penalty: float, dual: Array
    ) -> tuple[Array, Array]:
        rows, padded = self.posterior.rows, np.zeros(targets.shape)

        def by_factors(dual: Array) -> Array:
            padded[self.kept, 0] = dual
            return rows.adjoint(padded)[:, 0]

        times = by_factors if rows.table else None
        f, dual = nearest_fit(self._columns, targets[self.kept, 0], v[:, 0], penalty, dual, times)
        return f[:, None], dual

    @cached_property
    def _columns(self) -> Array:
        return np.ascontiguousarray(self.posterior.rows.rows(self.kept))

    @cached_property
    def _stiffness(self) -> float:
        """A value in the middle of the prior's precisions, where the splitting is quickest."""
        variances = self.posterior.prior.covariance.variances
        return min(np.median(1 / variances) / 4, STIFFEST / variances.max())

    @cached_property
    def _start(self) -> Solved:
        """Newton's method needs a start nearby, so it follows the penalty down."""
        rows, last = self.posterior.rows, self.posterior.penalty * self._stiffness
        first = max(np.sum(self._columns**2) / STRIDE**2, last)
        state, dual = np.zeros((rows.grid.size, 1)), np.zeros(len(self.kept))
        for penalty in np.geomspace(first, last, 2 + int(np.log(first / last) / np.log(STRIDE))):
            values, dual = self._nearest(rows.model.y, state, penalty, dual)
        return Solved(values, False, np.inf, state, dual)

    @cached_property
    def _best(self) -> Solved:
        pull = np.zeros(self.posterior.prior.covariance.variances.shape)
        return self._solve(self.posterior.rows.model.y, pull, self._start, PROFILE_TOLERANCE)
