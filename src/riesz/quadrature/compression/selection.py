"""Greedy selection and exchange of points, keeping the best weights throughout."""

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.kernels.base import Kernel

# As shares of the kernel's mean diagonal: a constant added to the kernel, which holds the sum of
# the weights near 1, and a ridge, which spreads the weight once the error is near 1e-5.
_CONSTANT, _RIDGE = 10.0, 1e-8
# Candidates in one round, whose kernel values stay in cache, and the most rounds.
_CANDIDATES, _ROUNDS = 2**12, 4
# Kernel values that all rounds may read, which takes a few seconds.
_BUDGET = 4e9
# The best few candidates are tried in turn for one that leaves all weights positive.
_SHORTLIST = 16
# The share of an equal weight that a point gets when the others leave nothing to improve.
_SPARE_WEIGHT = 1e-9


def select(kernel: Kernel, pool: Array, means: Array, n: int) -> tuple[Array, Array]:
    """Return n of the pool's rows and positive weights for them, given the kernel means there.

    Each round offers to exchange every chosen row once, for one of a fresh part of the pool.
    """
    size = min(max(_CANDIDATES, 2 * n), len(pool))
    chosen = np.empty(0, int)
    for turn in range(int(np.clip(_BUDGET / (n * n * size), 1, _ROUNDS))):
        fresh = (turn * size + np.arange(size)) % len(pool)
        offered = np.r_[chosen, np.setdiff1d(fresh, chosen)]
        state = _Selection(kernel, pool[offered], means[offered], n)
        state.take_first(len(chosen))
        state.fill()
        if n * n * size < _BUDGET:
            for slot in np.flatnonzero(state.chosen >= 0).tolist():
                state.exchange(slot)
        filled = state.chosen >= 0
        chosen, weights = offered[state.chosen[filled]], state.weights[filled]
    spare = np.setdiff1d(np.arange(len(pool)), chosen)[: n - len(chosen)]
    weights = np.maximum(np.r_[weights, np.zeros(len(spare))], _SPARE_WEIGHT / n)
    return np.r_[chosen, spare], weights / weights.sum()


class _Selection:
    """n slots that hold points of the pool, and what each candidate would add to them.

    `basis` has a column for each filled slot. Those columns are the coefficients, on the chosen
    points, of orthonormal functions. For each candidate, `residual` is the error of the rule's
    kernel mean, and `power` the squared distance from that span. Adding it would lower the squared
    worst-case error by residual² / power.
    """

    def __init__(self, kernel: Kernel, pool: Array, means: Array, n: int) -> None:
        diagonal = kernel.diagonal(pool)
        size = diagonal.mean() or 1.0
        self.kernel, self.pool = kernel, np.asfortranarray(pool)
        self.constant, self.ridge = _CONSTANT * size, _RIDGE * size
        self.means, self.diagonal = means + self.constant, diagonal + self.constant + self.ridge
        self.chosen, self.weights = np.full(n, -1), np.zeros(n)
        self.rows, self.basis = np.zeros((n, len(pool))), np.zeros((n, n))
        self.residual, self.power = self.means.copy(), self.diagonal.copy()
        self.used = 0  # No slot from here on was ever filled.

    def take_first(self, count: int) -> None:
        """Fill slots with the first points of the pool, less any that get a negative weight."""
        if not count:
            return
        self.used, slots = count, np.arange(count)
        self.chosen[:count] = slots
        self.rows[:count] = self.kernel.matrix(self.pool[:count], self.pool) + self.constant
        self.rows[slots, slots] += self.ridge
        factor = linalg.cholesky(self.rows[:count, :count])
        self.basis[:count, :count] = linalg.solve_triangular(factor, np.eye(count)).T
        self.weights[:count] = linalg.cho_solve(factor, self.means[:count])
        self.residual -= self.weights @ self.rows
        values = linalg.matmul(self.basis.T, self.rows)
        self.power -= np.einsum("ij,ij->j", values, values)
        while self.weights.min() < 0:
            self._remove(int(np.argmin(self.weights)))

    def fill(self) -> None:
        """Add points to the empty slots, dropping any whose weight a new one drives to zero."""
        for _ in range(2 * len(self.chosen)):
            slot = int(np.argmin(self.chosen))
            if self.chosen[slot] >= 0:
                return
            self.used = max(self.used, slot + 1)
            shortlist = self._shortlist(self.residual, self.power)
            if not len(shortlist):
                return
            before = self.weights.copy()
            positive = self._keeps_positive(
                shortlist, self.residual, self.power, self.basis, before
            )
            self._add(slot, shortlist[np.argmax(positive)])
            while (negative := np.flatnonzero(self.weights < 0)).size:
                # Walk from the old weights to the new as far as the first that reaches zero.
                steps = before[negative] / (before[negative] - self.weights[negative])
                before = (before + steps.min() * (self.weights - before)).clip(0)
                self._remove(negative[np.argmin(steps)])

    def exchange(self, slot: int) -> None:
        """Replace a point by the best candidate that is better and leaves all weights positive."""
        weights, basis, residual, power, loss = self._without(slot)
        current, self.chosen[slot] = self.chosen[slot], -1
        shortlist = self._shortlist(residual, power, above=loss * (1 + 1e-6))
        shortlist = shortlist[shortlist != current]
        positive = self._keeps_positive(shortlist, residual, power, basis, weights)
        self.chosen[slot] = current
        if positive.any():
            self.weights, self.basis, self.residual, self.power = weights, basis, residual, power
            self._add(slot, shortlist[np.argmax(positive)])

    def _shortlist(self, residual: Array, power: Array, above: float = 0.0) -> Array:
        gains = residual * np.abs(residual) / np.maximum(power, self.ridge)
        gains[self.chosen[self.chosen >= 0]] = 0
        best = np.flatnonzero(gains > above)
        if len(best) > _SHORTLIST:
            best = best[np.argpartition(gains[best], -_SHORTLIST)[-_SHORTLIST:]]
        return best[np.argsort(-gains[best])]

    def _keeps_positive(
        self, candidates: Array, residual: Array, power: Array, basis: Array, weights: Array
    ) -> Array:
        own = residual[candidates] / np.maximum(power[candidates], self.ridge)
        displaced = basis @ (basis.T @ self.rows[:, candidates]) * own
        return np.all(displaced <= weights[:, None], axis=0)

    def _add(self, slot: int, candidate: int) -> None:
        direction = -self.basis @ (self.basis.T @ self.rows[:, candidate])
        row = self.kernel.matrix(self.pool[candidate : candidate + 1], self.pool)[0]
        self.chosen[slot], self.rows[slot], direction[slot] = candidate, row + self.constant, 1
        self.rows[slot, candidate] += self.ridge
        values = direction[: self.used] @ self.rows[: self.used]
        norm = np.sqrt(max(values[candidate], self.ridge))
        values /= norm
        step = self.residual[candidate] / norm
        self.basis[:, slot] = direction / norm
        self.weights += step / norm * direction
        self.residual -= step * values
        self.power -= values**2

    def _remove(self, slot: int) -> None:
        self.weights, self.basis, self.residual, self.power, _ = self._without(slot)
        self.chosen[slot] = -1

    def _without(self, slot: int) -> tuple[Array, Array, Array, Array, float]:
        """Return the weights, basis, residual and power without one point, and what that costs."""
        length = np.linalg.norm(self.basis[slot])
        unit = self.basis[slot] / length
        direction, step = self.basis @ unit, self.weights[slot] / length
        values = direction[: self.used] @ self.rows[: self.used]
        # A reflection turns the one function that needs this point into the slot's own column.
        unit[slot] += np.copysign(1, unit[slot])
        basis = self.basis - np.outer(self.basis @ unit, unit / abs(unit[slot]))
        weights = self.weights - step * direction
        basis[slot] = basis[:, slot] = weights[slot] = 0
        return weights, basis, self.residual + step * values, self.power + values**2, step**2
