"""Fits along the profile of one parameter."""

from dataclasses import dataclass, field

import numpy as np

from riesz.checks import Array
from riesz.gaussian.profile import profile_limit
from riesz.inversion.parameters.jointly import Jointly
from riesz.inversion.problem import Problem
from riesz.inversion.solution import Solution

# A parameter is moved in whole steps of this share of its range, rounded outwards.
STEP = 1 / 80


@dataclass(frozen=True, eq=False)
class Walk:
    """Each change `by` is from the value in `fit`, in shares of the range."""

    jointly: Jointly
    fit: Solution
    name: str
    refitted: list[str]  # the parameters that follow
    least: float  # Akaike's criterion without a change
    guide: "Walk | None" = None  # a quicker walk, whose fits are the starts
    fits: dict[float, Solution] = field(default_factory=dict)

    def fit_at(self, by: float) -> Solution:
        unknown, value = self.jointly.forward.unknowns[self.name], self.fit.parameters[self.name]
        if by:
            moved = unknown.moved(value, np.sign(by) * np.ceil(min(abs(by), 1) / STEP) * STEP)
            value = float(np.clip(moved, unknown.low, unknown.high))
        if value not in self.fits:
            near = self.guide.fit_at(by) if self.guide else self.fit
            others = [other for other in self.refitted if other != self.name]
            found = self.jointly.fit(near.parameters | {self.name: value}, others, near.start)
            self.fits[value] = found.fit
        return self.fits[value]

    def cost(self, by: float) -> float:
        return akaike(self.jointly.problem, self.fit_at(by), self.fit.sigma) - self.least

    def end(self, side: int, first: float, budget: float) -> float:
        """Return the change that spends the budget, from a first trial of this size."""

        def tilted(direction: Array, tilt: float) -> tuple[Array, float]:
            change = direction * min(first, 1) * tilt / np.sqrt(budget)
            return change, self.cost(change[0])

        return profile_limit(tilted, _itself, np.zeros(1), side, budget)


def akaike(problem: Problem, fit: Solution, sigma: Array) -> float:
    residuals = problem.whiten(problem.y - fit.fitted) / sigma
    return np.sum(abs(residuals) ** 2) + 2 * fit.effective_dimension[0]


def _itself(change: Array) -> tuple[float, Array]:
    return change[0], np.ones(1)
