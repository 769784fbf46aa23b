"""What every worker takes from a model that was fitted to a sample of the table."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from riesz.checks import Array
from riesz.filters import Filter, Steps, as_filter
from riesz.gram.sites import Sites
from riesz.regression.distributed.table import Part, Table
from riesz.regression.inputs import Inputs
from riesz.regression.repeats import merge_repeats
from riesz.solvers.fitting.entry import Units
from riesz.solvers.fitting.problem import Problem
from riesz.solvers.selection import Regularization, as_regularization


@dataclass(frozen=True, eq=False)
class Pilot:
    """The encoding, the kernel and the units, and how λ is to be chosen for the whole table."""

    inputs: Inputs
    units: Units
    filter: Filter
    request: Regularization
    learned: bool  # whether the ridge was learned with the kernel, so that "auto" trusts it
    ridge: float  # the noise over the kernel's amplitude, for a row of mean weight
    level: float  # the sample's λ, which stands for a number of steps once rows are divided
    size: int
    weight: float
    budget: int

    @classmethod
    def of(cls, fitted: Any, asked: Any, table: Table, budget: int) -> Self:
        """From the estimator that was fitted to the sample, and the one that was asked for."""
        fit, request = fitted.expansion_, as_regularization(asked.regularization, asked.filter)
        units = Units(fit.kernel, fit.has_intercept, fit.origin, fit.offset, fit.scale)
        return cls(
            inputs=fitted.inputs_,
            units=units,
            filter=as_filter(asked.filter),
            request=request,
            learned=asked.kernel == "auto",
            ridge=fit.spread.ridge,
            level=fit.regularization,
            size=table.size,
            weight=table.weight,
            budget=budget,
        )

    def encoded(self, part: Part) -> Part:
        """Return the rows as points that the kernel takes, with targets of scale 1."""
        points = self.inputs.convert(part.X, "the model")
        return part._replace(X=points, y=(part.y - self.units.offset) / self.units.scale)

    def sites(self, points: Array) -> Sites:
        return Sites.of(self.units.kernel, points, self.units.has_intercept, self.units.origin)

    def distinct(self, rows: Part, rng: np.random.Generator) -> Part:
        """Merge the copies among encoded rows, and shuffle them."""
        chooses = self.learned or not isinstance(self.request, float | Steps)
        kept, weights = merge_repeats(rows.X, rows.y, rows.weights, near=chooses)
        return rows.take(kept)._replace(weights=weights).take(rng.permutation(len(kept)))

    def problem(self, rows: Part, rng: np.random.Generator, heaviness: float = 1.0) -> Problem:
        """Return encoded rows as a problem whose penalty nλ is that of the whole table.

        `heaviness` is their mean weight over the table's, before any copies were merged.
        """
        request, share = self.request, rows.weights.sum() / self.weight
        if isinstance(request, float | tuple):
            request = as_regularization((np.array(request) / share).tolist(), self.filter)
        return Problem(
            embed=lambda some: self.sites(rows.X[some]),
            y=rows.y,
            weights=rows.weights / rows.weights.mean(),
            filter=self.filter,
            request=request,
            hint=self.ridge / heaviness / len(rows.y) if self.learned else None,
            exact=False,
            budget=self.budget,
            rng=rng,
            report=lambda done: None,
        )
