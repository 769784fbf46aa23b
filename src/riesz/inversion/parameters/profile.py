"""Bands and intervals that allow for an operator's parameter which the data hardly fix.

A fit leaves such a parameter free only to first order. That falls short where f can make up for
a large change in it, as mass outside the range of the waits does for an inversion factor.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.gaussian.profile import profile_limit
from riesz.inversion.problem import Options, Problem
from riesz.inversion.solution import Solution, Solver
from riesz.inversion.thresholds import significant
from riesz.inversion.uncertainty import Limits, Uncertainty
from riesz.operators import Operator, Product

# First order is enough if the data rule out a change of this size in the parameter's logarithm.
SMALL = 0.04
# Otherwise the ends of its range are rounded outwards, to steps of a quarter of that.
STEP = SMALL / 4


@dataclass(frozen=True, eq=False)
class ParameterProfile:
    """Limits that reach over a fit, and the fits at the ends of each parameter's profile interval.

    Those are made on first need, and on the same grid.
    """

    fit: Solution
    problem: Problem
    options: Options
    solver: Solver

    def band(self, weights: Any, confidence: float) -> Limits:
        return self._widest(lambda uncertainty: uncertainty.band(weights, confidence))

    def interval(self, above: Array, below: Array | None, confidence: float) -> Limits:
        return self._widest(lambda uncertainty: uncertainty.interval(above, below, confidence))

    def _widest(self, read: Callable[[Uncertainty], Limits]) -> Limits:
        solutions = [self.fit, *self._extremes]
        lows, highs = zip(*(read(each.uncertainty) for each in solutions), strict=True)
        return np.min(lows, axis=0), np.max(highs, axis=0)

    @cached_property
    def _extremes(self) -> list[Solution]:
        asked, fitted = self.problem.operator, self.fit.operator
        if not (isinstance(asked, Product) and isinstance(fitted, Product)):
            return list(self._ends(asked, fitted, lambda operator: operator))
        return [
            *self._ends(asked.first, fitted.first, partial(Product, second=fitted.second)),
            *self._ends(asked.second, fitted.second, partial(Product, fitted.first)),
        ]

    def _ends(
        self, asked: Operator, fitted: Operator, whole: Callable[[Operator], Operator]
    ) -> Iterator[Solution]:
        """Yield the fits at each end of one parameter's range."""
        if not (asked.unknown and fitted.number):
            return
        # The budget gains one for each number that the data fix, since smoothing leaves a misfit
        # even at the true parameter.
        budget = significant() ** 2 + self.fit.effective_dimension[0]
        centre, (least, most) = fitted.number, asked.unknown.bounds

        @cache
        def fit_at(value: float) -> Solution:
            return self._refit(whole(asked.given(value)))

        def changed(by: float) -> float:
            steps = np.sign(by) * np.ceil(abs(by) / STEP)
            return np.exp(np.clip(np.log(centre) + steps * STEP, *np.log([least, most])))

        def tilted(direction: Array, tilt: float) -> tuple[Array, float]:
            """The walk's first trial is the small change."""
            change = direction * SMALL * (tilt / np.sqrt(budget))
            return change, self._akaike(fit_at(changed(change[0]))) - self._least

        for side, bound in [(-1, least), (1, most)]:
            room = side * np.log(bound / centre) > SMALL
            if room and tilted(np.array([side]), np.sqrt(budget))[1] < budget:
                yield fit_at(changed(profile_limit(tilted, _itself, np.zeros(1), side, budget)))

    def _refit(self, operator: Operator) -> Solution:
        # A `Matrix` keeps its own nodes, so the count is that of the axis with the parameter.
        sides = self.problem.operator.factors()
        nodes = self.fit.grid.shape[1 if sides and sides[1].unknown else 0]
        return self.solver(
            replace(self.problem, operator=operator), replace(self.options, nodes=nodes)
        )

    @cached_property
    def _least(self) -> float:
        return self._akaike(self._refit(self.fit.operator))

    def _akaike(self, fit: Solution) -> float:
        residuals = self.problem.residuals(fit.image, fit.baseline) / self.fit.sigma
        return np.sum(abs(residuals) ** 2) + 2 * fit.effective_dimension[0]


def _itself(change: Array) -> tuple[float, Array]:
    return change[0], np.ones(1)
