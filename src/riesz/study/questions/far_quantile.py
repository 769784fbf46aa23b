"""A quantile so far out that few runs of a design reach it: the limit of a small probability."""

from functools import partial
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.runtime.threads import serial_blas
from riesz.study.analysis import Analysis
from riesz.study.answer import Answer
from riesz.study.experiment import Experiment
from riesz.study.goal import Goal
from riesz.study.questions.base import Interval
from riesz.study.questions.quantile import Quantile
from riesz.study.rare.event import LEAST, Event
from riesz.study.runs.table import CHOSEN
from riesz.study.search import pursuit
from riesz.study.search.assessment import Assessment, assessed, has_surface
from riesz.surrogates.selection import SEPARATE_ROWS

FAR = 0.005  # the greatest probability beyond such a quantile: one run in a design of 200
MOST_STEPS = 6  # towards the limit at which the surface has that probability
LOOSEST = 1 / 3  # the relative error of that probability up to which it stands for the quantile's


class FarQuantile(Quantile):
    """Where no surface fits, or none has been sought, it is an ordinary `Quantile`."""

    def __init__(self, level: Any) -> None:
        super().__init__(level)
        self._goal: Goal | None = None

    def estimate(self, analysis: Analysis) -> Interval:
        # With only discrete inputs, an error in the surface need not change any probability.
        sought = (
            analysis.table.places == CHOSEN
        ).any() and not analysis.measure.discrete_axes.all()
        each = [self._of(analysis, *entry) for entry in self._entries(analysis) if sought]
        found = [ends for ends in each if ends is not None]
        if not each or len(found) < len(each):
            return super().estimate(analysis)
        value, low, high = np.transpose(found).reshape(3, *self.levels.shape, -1)
        return Interval(value, low, high, "surface")

    def judge(self, analysis: Analysis, goal: Goal) -> Answer:
        self._goal = None if goal.fixed_budget else goal
        return super().judge(analysis, goal)

    def next_points(self, analysis: Analysis, count: int, goal: Goal) -> Array | None:
        """Only for runs that are made elsewhere: `pursue` has had its turn with the surface."""
        for entry in self._entries(analysis) if self._goal is not goal else ():
            found, allowed = self._aim(*entry, analysis)
            if not pursuit.ending(found, allowed):
                return found.next_points(count, allowed(found.rough))
        return None

    def pursue(self, experiment: Experiment, goal: Goal) -> Answer:
        self._goal = goal
        if self._is_far:
            pursuit.start(experiment, goal.max_evals)
            for entry in self._entries(experiment.analysis):
                pursuit.fit_surface(experiment, partial(self._aim, *entry), goal.max_evals)
        return super().pursue(experiment, goal)

    @property
    def _is_far(self) -> bool:
        masses = np.minimum(self.levels, 1 - self.levels)
        return bool(((masses >= LEAST) & (masses <= FAR)).all())

    def _entries(self, analysis: Analysis) -> list[tuple[float, int]]:
        """Each level with each output, or nothing if surfaces do not suit them."""
        entries = [(level, row) for level in self.levels.flat for row in range(len(analysis.rows))]
        suits = self._is_far and len(entries) <= SEPARATE_ROWS and not analysis.flat.any()
        return entries if suits and has_surface(analysis) else []

    @serial_blas()
    def _aim(
        self, level: float, output: int, analysis: Analysis
    ) -> tuple[Assessment, pursuit.Tolerance]:
        """The event beyond the surface's quantile, and what the goal allows its probability."""
        sign, mass = (1, 1 - level) if level > 1 / 2 else (-1, level)
        limit, share = float(np.nanquantile(sign * analysis.rows[output], 3 / 4)), LOOSEST
        for _ in range(MOST_STEPS):
            found = assessed(analysis, Event(output, sign, limit))
            if not found.state or abs(found.rough / mass - 1) < LOOSEST:
                break
            limit = found.state.level(mass)
        if found.state and self._goal:
            width = found.state.level(mass * (1 - LOOSEST)) - found.state.level(mass)
            wanted = float(self._goal.tolerance(np.array(limit)))
            share = LOOSEST * (wanted / width if wanted < width else 1)
        return found, lambda probability: share * probability

    @serial_blas()
    def _of(self, analysis: Analysis, level: float, output: int) -> Array | None:
        """The quantile and its ends: where the surface has the probability, as far as it errs."""
        found, allowed = self._aim(level, output, analysis)
        if not found.state or found.is_drawn or not found.is_checked:
            return None
        value, low, high, *_ = found.bounds(allowed(found.rough))
        if not 0 < value * (1 - 2 * LOOSEST) <= low <= high <= value / (1 - 2 * LOOSEST):
            return None
        mass, sign = min(level, 1 - level), found.event.sign
        ends = [found.state.level(mass * value / end) for end in (value, low, high)]
        return sign * np.array(ends)[[0, 1, 2] if sign > 0 else [0, 2, 1]]
