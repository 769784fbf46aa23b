"""Generalised splitting (Botev and Kroese, 2012), which needs no surrogate and suits any dimension.

It is subset simulation with levels and steps that a pilot has fixed. Each draw of the inputs that
passes a level starts a Markov chain above it, whose states are tried against the next. The
descendants of different draws are then independent, so the estimate is unbiased and its variance
can be measured. A run that fails passes every level, since it might have.
"""

import numpy as np

from riesz.checks import Array
from riesz.study.rare import shifts
from riesz.study.rare.draws import Draws
from riesz.study.rare.event import LEAST, Event
from riesz.study.rare.importance import Run

LENGTH = 10  # of each chain, and so one state in this many passes the next level
PILOT_CHAINS = 96  # they set each level's probability to about 10%


class Splitting:
    """With the attributes of `Importance`, and like it a pilot that runs when it is made."""

    def __init__(
        self, run: Run, event: Event, dim: int, budget: int, rng: np.random.Generator
    ) -> None:
        self._run, self._event, self._dim, self._rng = run, event, dim, rng
        self._levels: list[tuple[float, float]] = []
        most = round(np.log(LEAST) / -np.log(LENGTH))
        chains = min(PILOT_CHAINS, budget // (3 * LENGTH * (most + 1)))
        self.first, self.cost, step = max(chains, 1) * LENGTH, 1.0, 1 / 2
        if not chains:
            return
        Z = rng.standard_normal((chains * LENGTH, dim))
        rows, values = self._tried(Z)
        while len(self._levels) < most:
            level = np.sort(values)[-chains - 1]
            if level >= event.limit:
                break
            if not (values > level).any():
                # The top is a plateau, so only reaching it can be split.
                if (values == level).mean() > 1 / 2:
                    break
                level = np.nextafter(level, -np.inf)
            seeds = np.resize(rng.permutation(np.flatnonzero(values > level)), chains)
            self.cost += (LENGTH - 1) * (values > level).mean()
            Z, rows, values, step = self._chains(Z[seeds], rows[seeds], values[seeds], level, step)
            self._levels.append((level, step))
        # The number of descendants is random, so room is left for more than are expected.
        self.cost *= 2 if self._levels else 1

    def draw(self, count: int, budget: int) -> Draws:
        Z, trials = self._rng.standard_normal((count, self._dim)), np.arange(count)
        (rows, values), budget, weight, floor = self._tried(Z), budget - count, 1.0, -np.inf
        for level, step in self._levels:
            seeds = values > level
            budget -= (LENGTH - 1) * seeds.sum()
            # The states so far are a weighted sample too, only a coarser one.
            if budget < 0 or not seeds.any():
                break
            starts = Z[seeds], rows[seeds], values[seeds]
            Z, rows, values, _ = self._chains(*starts, level, step, tune=False)
            trials, weight, floor = np.tile(trials[seeds], LENGTH), weight / LENGTH, level
        weights = np.full(len(rows), weight)
        return Draws("splitting", *self._event, float(floor), count, rows, weights, trials)

    def _tried(self, Z: Array) -> tuple[Array, Array]:
        rows, values = self._run(Z)
        return rows, np.where(np.isnan(values), np.inf, values)

    def _chains(
        self, Z: Array, rows: Array, values: Array, level: float, step: float, *, tune: bool = True
    ) -> tuple[Array, Array, Array, float]:
        """All the states of a chain from each of these, and the step that it ended with."""
        states = [(Z, rows, values)]
        for _ in range(LENGTH - 1):
            moved = shifts.stepped(Z, step, self._rng)
            new_rows, new = self._tried(moved)
            taken = new > level
            Z = np.where(taken[:, None], moved, Z)
            rows, values = np.where(taken, new_rows, rows), np.where(taken, new, values)
            states.append((Z, rows, values))
            step = min(step * np.exp(tune * (taken.mean() - shifts.ACCEPTED)), 1)
        Z, rows, values = map(np.concatenate, zip(*states, strict=True))
        return Z, rows, values, step
