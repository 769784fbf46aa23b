"""Bands and intervals that allow for an operator's parameter which the data hardly fix.

A fit leaves such a parameter free only to first order. That falls short where f can make up for
a large change in it, as mass outside the range of the waits does for an inversion factor.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.inversion.problem import Options, Problem
from riesz.inversion.solution import Solution, Solver
from riesz.inversion.uncertainty import Limits, Uncertainty
from riesz.operators import Operator, Product

# It lies between these shares of its start: from imperfect saturation to perfect inversion.
POSSIBLE = (0.45, 1.0)
# First order is enough if the data rule out a change of this size in the parameter's logarithm.
SMALL = 0.04
# Otherwise the end of its range is found to this accuracy.
ACCURACY = 0.015
# A value is ruled out if it adds this to Akaike's criterion, which is three standard deviations,
# and one more for each number that the data fix: smoothing leaves a misfit even at the true one.
RULED_OUT = 9.0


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
        """Yield the fits at each end of one parameter's range, or just beyond, by bisection."""
        if not (asked.unknown and fitted.number):
            return

        def attempt(log: float) -> Solution:
            return self._refit(whole(asked.given(np.exp(log))))

        centre, ends = np.log(fitted.number), np.log(np.multiply(POSSIBLE, asked.unknown))
        for side, outer in zip((-1, 1), ends, strict=True):
            inner = centre + side * SMALL
            if side * (outer - inner) <= 0 or self._ruled_out(attempt(inner)):
                continue
            if self._ruled_out(beyond := attempt(outer)):
                while abs(outer - inner) > ACCURACY:
                    middle = (inner + outer) / 2
                    if self._ruled_out(trial := attempt(middle)):
                        outer, beyond = middle, trial
                    else:
                        inner = middle
            yield beyond

    def _refit(self, operator: Operator) -> Solution:
        # A `Matrix` keeps its own nodes, so the count is that of the axis with the parameter.
        sides = self.problem.operator.factors()
        nodes = self.fit.grid.shape[1 if sides and sides[1].unknown else 0]
        return self.solver(
            replace(self.problem, operator=operator), replace(self.options, nodes=nodes)
        )

    def _ruled_out(self, fit: Solution) -> bool:
        return self._akaike(fit) > self._least + RULED_OUT + self.fit.effective_dimension[0]

    @cached_property
    def _least(self) -> float:
        return self._akaike(self._refit(self.fit.operator))

    def _akaike(self, fit: Solution) -> float:
        residuals = self.problem.residuals(fit.image, fit.baseline) / self.fit.sigma
        return np.sum(abs(residuals) ** 2) + 2 * fit.effective_dimension[0]


def with_profile(fit: Solution, problem: Problem, options: Options, solver: Solver) -> Solution:
    """Return the fit of one curve, whose parameters `solver` can hold at other values."""
    return replace(fit, uncertainty=ParameterProfile(fit, problem, options, solver))
