"""What every worker takes from a model that was fitted to a sample of the table."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from riesz.checks import Array
from riesz.filters import Filter
from riesz.gaussian.cross_validation import LEFT_OUT_ROWS
from riesz.gaussian.noise import Independent
from riesz.gaussian.regularization.choice import Regularization
from riesz.gaussian.request import Request
from riesz.gaussian.sites import Sites
from riesz.regression.distributed.encoder import Encoder
from riesz.regression.distributed.schedule import budget_on
from riesz.regression.distributed.table import Part, Table
from riesz.regression.learning.target import TargetWarp
from riesz.regression.options import Options
from riesz.regression.rows import Prior
from riesz.regression.solving.entry import Units
from riesz.regression.solving.kernel_fit import TableModel, table_model
from riesz.regression.training import solve
from riesz.runtime.progress import Bar


@dataclass(frozen=True, eq=False)
class Pilot:
    """The encoding, the kernel and the units, and how λ is to be chosen for the whole table."""

    encoder: Encoder
    warp: TargetWarp
    units: Units
    filter: Filter
    regularization: Regularization
    learned: bool  # whether the ridge was learned with the kernel, so that "auto" trusts it
    chooses: bool
    ridge: float  # the noise over the kernel's amplitude, for a row of mean weight
    level: float  # the sample's λ, which stands for a number of steps once rows are divided
    size: int
    distinct: float  # the rows that are no copies, as the sample suggests
    weight: float
    budget: int

    @classmethod
    def of(
        cls,
        options: Options,
        prior: Prior,
        encoder: Encoder,
        table: Table,
        sample: Part,
        distinct: float,
        rng: np.random.Generator,
        bar: Bar,
    ) -> Self:
        """Fit some of the shuffled sample that gave the prior, to see the units."""
        some, hint = sample, prior.regularization
        if hint is not None:
            # With a learned λ, a few rows suffice to show the location and scale of the targets.
            some = sample.take(slice(LEFT_OUT_ROWS))
            prior = prior._replace(regularization=hint * len(sample.y) / len(some.y))
        scaled = _on_share(options.regularization, some.weights.sum() / table.weight)
        fit = solve(replace(options, regularization=scaled), prior, some.rows, rng, bar)
        return cls(
            encoder=encoder,
            warp=prior.warp,
            units=Units(fit.kernel, fit.has_intercept, fit.origin, fit.offset, fit.scale),
            filter=options.filter,
            regularization=options.regularization,
            learned=hint is not None,
            chooses=options.chooses,
            ridge=fit.spread.ridge,
            level=fit.regularization,
            size=table.size,
            distinct=distinct,
            weight=table.weight,
            budget=budget_on(table.schedule.client, options.max_memory),
        )

    def scaled(self, y: Array) -> Array:
        return (self.warp(y) - self.units.offset) / self.units.scale

    def sites(self, points: Array) -> Sites:
        return Sites.of(self.units.kernel, points, self.units.has_intercept, self.units.origin)

    def model(self, rows: Part) -> TableModel:
        """Return the model of some encoded rows."""
        noise = Independent(rows.weights / rows.weights.mean())
        return table_model(lambda some: self.sites(rows.X[some]), self.scaled(rows.y), noise)

    def request(self, rows: Part, rng: np.random.Generator, heaviness: float = 1.0) -> Request:
        """Ask for a fit to these rows whose penalty nλ is that of the whole table.

        `heaviness` is their mean weight over the table's, before any copies were merged.
        """
        return Request(
            self.filter,
            _on_share(self.regularization, rows.weights.sum() / self.weight),
            pooled=True,
            hint=self.ridge / heaviness / len(rows.y) if self.learned else None,
            budget=self.budget,
            rng=rng,
        )


def _on_share(request: Regularization, share: float) -> Regularization:
    """Return what puts the table's penalty on rows that have this share of its weight."""
    if isinstance(request, tuple):
        return tuple(level / float(share) for level in request)
    return request / float(share) if isinstance(request, float) else request
