"""Importance sampling of the model itself. A surface may propose the runs, and cannot bias them."""

from collections.abc import Callable

import numpy as np

from riesz.checks import Array
from riesz.runtime.threads import serial_blas
from riesz.study.designs.proposal import clipped
from riesz.study.rare import shifts
from riesz.study.rare.draws import ENOUGH_HITS, Draws
from riesz.study.rare.event import Event
from riesz.study.rare.shifts import Shifts

MOST_PILOTS = 6  # batches that only adapt the mixture

# Runs the model at rows of scores. It returns their rows in the table, and sign · output.
Run = Callable[[Array], tuple[Array, Array]]


class Importance:
    """Each batch comes from a mixture that is fitted to the runs beyond the limit before it.

    The first proposal always keeps a share, so that no region that it knew can be lost. Making
    this runs a pilot on at most a third of the budget, until the mixture fits.

    Attributes
    ----------
    first, cost
        The trials of the first batch, and the runs to allow for each.
    """

    first, cost = 512, 1.0

    def __init__(
        self, run: Run, event: Event, start: Shifts, budget: int, rng: np.random.Generator
    ) -> None:
        self._run, self._event, self._rng = run, event, rng
        self._start = self._mixture = start
        self._hits, self._shares = np.empty((0, start.centres.shape[1])), np.empty(0)
        for _ in range(min(MOST_PILOTS, budget // (3 * self.first))):
            before = self._shares.sum()
            self.draw(self.first, budget)
            if self._shares.sum() - before >= ENOUGH_HITS / 2:
                break

    def draw(self, count: int, budget: int) -> Draws:
        """So many trials, which must fit in this budget of runs at their `cost`."""
        with serial_blas():
            Z, weights = self._mixture.draw(count, self._rng)
        rows, values = self._run(Z)
        if (hit := (values > self._event.limit) & (weights > 0)).any():
            self._adapt(Z[hit], weights[hit])
        # The runs reach about a deviation short of the limit before they thin out.
        floor = float(np.fmin(np.sort(values)[count // 4], self._event.limit))
        return Draws("importance", *self._event, floor, count, rows, weights, np.arange(count))

    @serial_blas()
    def _adapt(self, Z: Array, weights: Array) -> None:
        """A batch counts by its effective size. If that is small, its largest weights are cut."""
        effective = shifts.effective_size(weights)
        shares = clipped(np.log(weights)) if effective < ENOUGH_HITS else weights / weights.sum()
        self._hits = np.r_[self._hits, Z]
        self._shares = np.r_[self._shares, effective * shares]
        fitted = shifts.guarded(shifts.fitted(self._hits, self._shares, self._shares.sum()))
        self._mixture = shifts.blended((2, fitted), (1, self._start))
