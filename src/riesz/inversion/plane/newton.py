"""Fits under f ≥ 0 to data that come down to a few rows, as relaxation data do.

The splitting keeps the data with the constraint, so that only the prior's conditioning matters.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from riesz.checks import Array
from riesz.gaussian.nonnegative_splitting import nearest_fit, split
from riesz.inversion.plane.posterior import Posterior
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
# A walk to the end of an interval takes at most this many steps.
MOST_TILTS = 10


class Solved(NamedTuple):
    values: Array
    settled: bool
    cost: float  # twice the negative log density, less a constant
    state: Array  # this and the next start a like fit
    dual: Array


@dataclass(frozen=True, eq=False)
class Newton:
    posterior: Posterior
    kept: Array  # the numbers of the rows that matter

    @classmethod
    def of(cls, posterior: Posterior) -> Self | None:
        """Return the solver, if the rows are few enough."""
        if (strengths := posterior.system.row_norms) is None:
            return None
        kept = np.flatnonzero(strengths**2 >= min(FAINT * posterior.penalty, strengths.max() ** 2))
        nodes = posterior.system.grid.size
        most = max(FEW_KEPT, min(nodes / NODES_A_ROW, np.sqrt(BUDGET / nodes)))
        return cls(posterior, kept) if len(kept) <= most else None

    def fits(self, targets: Array, centres: Array, tolerance: float) -> tuple[Array, bool]:
        """Return the posterior's fits, and whether all settled."""
        pulls, start = centres * self.posterior.belief.prior.precisions, self._start
        found = parallel_map(
            lambda i: self._solve(targets[:, [i]], pulls[:, [i]], start, tolerance)[:2],
            range(targets.shape[1]),
        )
        return np.hstack([values for values, _ in found]), all(settled for _, settled in found)

    def extremes(self, read: Callable[[Array], tuple[float, Array]], budget: float) -> list[float]:
        """Return the least and the greatest value over all f ≥ 0 within a budget of the least cost.

        `read(f)` gives a functional and the direction in which it rises. The density is tilted
        along that direction until the budget is spent.
        """
        posterior, best = self.posterior, self._best
        system, prior = posterior.system, posterior.belief.prior
        first, direction = read(best.values[:, 0])
        # Without the constraint, this tilt would spend the budget.
        response = posterior.fit(
            0 * system.targets, prior.variances * prior.modes(direction[:, None])
        )
        least = np.sqrt(
            budget * posterior.belief.signal / (abs(direction @ response[:, 0]) + 1e-290)
        )

        def end(side: int) -> float:
            fit, tilt, along, spent, values = best, least, direction, [0.0], [first]
            while spent[-1] < 1 and len(spent) <= MOST_TILTS and np.isfinite(along).all():
                push = side * tilt * along[:, None]
                fit = self._solve(system.targets, 0 * prior.variances, fit, PROFILE_TOLERANCE, push)
                value, along = read(fit.values[:, 0])
                spent.append(max(np.sqrt(max(fit.cost - best.cost, 0) / budget), spent[-1]))
                values.append(value)
                tilt *= np.clip(1.2 / (spent[-1] + 1e-9), 1.5, 5)
            return np.interp(1, spent, values)

        return parallel_map(end, (-1, 1))

    def _solve(
        self,
        targets: Array,
        pull: Array,
        start: Solved,
        tolerance: float,
        tilt: Array | float = 0.0,
    ) -> Solved:
        """Minimise the misfit plus penalty · (mᵀΛm − 2 pull·m − 2 tilt·f), for f with modes m."""
        posterior, prior = self.posterior, self.posterior.belief.prior
        (held, mean), stiffness = prior.held(self._stiffness, pull), self._stiffness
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
        energy = np.sum(prior.precisions * modes**2) / posterior.belief.signal
        cost = posterior.system.misfit(values) / posterior.noise**2 + energy
        return Solved(values, settled, cost, state, dual)

    def _nearest(
        self, targets: Array, v: Array, penalty: float, dual: Array
    ) -> tuple[Array, Array]:
        system, rows = self.posterior.system, np.zeros(targets.shape)

        def by_factors(dual: Array) -> Array:
            rows[self.kept, 0] = dual
            return system.adjoint(rows)[:, 0]

        times = by_factors if system.factors else None
        f, dual = nearest_fit(self._columns, targets[self.kept, 0], v[:, 0], penalty, dual, times)
        return f[:, None], dual

    @cached_property
    def _columns(self) -> Array:
        return np.ascontiguousarray(self.posterior.system.rows(self.kept))

    @cached_property
    def _stiffness(self) -> float:
        """A value in the middle of the prior's precisions, where the splitting is quickest."""
        variances = self.posterior.belief.prior.variances
        return min(np.median(1 / variances) / 4, STIFFEST / variances.max())

    @cached_property
    def _start(self) -> Solved:
        """Newton's method needs a start nearby, so it follows the penalty down."""
        system, last = self.posterior.system, self.posterior.penalty * self._stiffness
        first = max(np.sum(self._columns**2) / STRIDE**2, last)
        state, dual = np.zeros((system.grid.size, 1)), np.zeros(len(self.kept))
        for penalty in np.geomspace(first, last, 2 + int(np.log(first / last) / np.log(STRIDE))):
            values, dual = self._nearest(system.targets, state, penalty, dual)
        return Solved(values, False, np.inf, state, dual)

    @cached_property
    def _best(self) -> Solved:
        pull = np.zeros(self.posterior.belief.prior.variances.shape)
        return self._solve(self.posterior.system.targets, pull, self._start, PROFILE_TOLERANCE)
