"""Bands and intervals that allow for parameters which the data hardly fix.

A fit leaves its parameters free only to first order. That falls short where f can make up for a
large change in one, as mass outside the range of the waits does for an inversion factor, and as a
broader f does for a narrower response. There only the prior on f would seem to fix it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from riesz.checks import Array
from riesz.inversion.parameters.jointly import Jointly, Tangent
from riesz.inversion.parameters.walk import STEP, Walk, akaike
from riesz.inversion.solution import Solution
from riesz.inversion.thresholds import significant
from riesz.inversion.uncertainty import Limits, Uncertainty

# First order can be enough for a standard deviation of up to this share of the range.
SMALL = 4 * STEP


@dataclass(frozen=True, eq=False)
class ParameterProfile:
    """Limits that reach over a fit, and the fits at the ends of each parameter's profile interval.

    Those are made on first need, and on the same grid.
    """

    fit: Solution
    tangent: Tangent
    jointly: Jointly
    refitted: list[str]  # the parameters that follow while another is moved

    def band(self, weights: Any, confidence: float) -> Limits:
        return self._widest(lambda uncertainty: uncertainty.band(weights, confidence))

    def interval(self, above: Array, below: Array | None, confidence: float) -> Limits:
        if below is not None:
            # Where the denominator changes its sign along the profile, a ratio has a pole.
            totals = [below @ each.values for each in [self.fit, *self._extremes]]
            if np.min(totals) < 0 < np.max(totals):
                return np.full(1, -np.inf), np.full(1, np.inf)
        return self._widest(lambda uncertainty: uncertainty.interval(above, below, confidence))

    def limits(self, name: str, confidence: float) -> tuple[float, float]:
        """Return the interval of a parameter."""
        reach = self.jointly.forward.unknowns[name].reach
        reached = [each.parameters[name] for each in [self.fit, *self._extremes]]
        # First order stands only on a side where the profile has not been walked.
        ends = [each.parameters[name] for each in self._profiles.get(name, [])]
        for side, end in zip((-1, 1), np.clip(self._linear(name, confidence), *reach), strict=True):
            if not any(side * (each - reached[0]) > 0 for each in ends):
                reached.append(end)
        return min(reached), max(reached)

    def _widest(self, read: Callable[[Uncertainty], Limits]) -> Limits:
        solutions = [self.fit, *self._extremes]
        lows, highs = zip(*(read(each.uncertainty) for each in solutions), strict=True)
        return np.min(lows, axis=0), np.max(highs, axis=0)

    @cached_property
    def _linear(self) -> Callable[[str, float], tuple[float, float]]:
        return cache(self.tangent.limits)

    @cached_property
    def _profiles(self) -> dict[str, list[Solution]]:
        return {name: list(self._ends(name)) for name in self.tangent.values}

    @cached_property
    def _extremes(self) -> list[Solution]:
        return [end for ends in self._profiles.values() for end in ends]

    def _ends(self, name: str) -> Iterator[Solution]:
        """Yield the fit at each end of a parameter's profile, unless first order is borne out."""
        unknown, value = self.jointly.forward.unknowns[name], self.fit.parameters[name]
        confidence, centre = self.jointly.options.confidence, unknown.share(value)
        quantile = ndtri((1 + confidence) / 2)
        deviation = np.ptp(self._linear(name, confidence)) / 2 / quantile / unknown.width(value)
        held = self.tangent.fit.values is not self.fit.values
        # The budget gains one for each number that the data fix, since smoothing leaves a misfit
        # even at the true parameter. To first order, the first trial spends four times as much.
        budget = significant() ** 2 + self.fit.effective_dimension[0]
        first = 2 * np.sqrt(budget) * deviation
        if first < STEP and not held:
            return

        quick = Walk(self._quick, self.fit, name, self.refitted, self._least)
        for side, room in [(-1, centre), (1, 1 - centre)]:
            if room < STEP:
                continue
            expected = min(max(room / deviation / 2, quantile) ** 2, budget)
            if not (held or deviation > SMALL or quick.cost(side * first) < expected):
                continue
            walk, end = quick, quick.end(side, first, budget)
            if self._quick is not self._whole:
                # Atoms may follow the data further than one kernel can, and so still fit there.
                own = akaike(self.jointly.problem, self.fit, self.fit.sigma)
                walk = Walk(self._whole, self.fit, name, self.refitted, own, quick)
                if walk.cost(end) < significant() ** 2 and abs(end) < room:
                    end = walk.end(side, abs(end), budget)
            yield walk.fit_at(end)

    @cached_property
    def _whole(self) -> Jointly:
        # A `Matrix` keeps its own nodes, so the count is that of an axis that can be refined.
        fit = self.fit
        for nodes in fit.grid.shape:
            if fit.operator.grid(nodes, degree=1).shape == fit.grid.shape:
                break
        options = replace(self.jointly.options, nodes=nodes)
        return replace(self.jointly, options=options, slight=STEP / 4)

    @cached_property
    def _quick(self) -> Jointly:
        """A walk on a line first holds the kernel, where f ≥ 0 and not that bounds a parameter."""
        options = self._whole.options
        if options.kernel or not options.nonnegative or self.fit.operator.dim == 2:
            return self._whole
        return replace(self._whole, options=replace(options, kernel=self.fit.kernel))

    @cached_property
    def _least(self) -> float:
        walk = Walk(self._quick, self.fit, next(iter(self.tangent.values)), self.refitted, 0)
        return walk.cost(0)
