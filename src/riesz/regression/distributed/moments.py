"""A fit to every row through sufficient statistics: the moments of a low-rank kernel's features."""

from dataclasses import dataclass, replace

import numpy as np

from riesz.checks import Array
from riesz.gaussian.cross_validation import LEFT_OUT_ROWS
from riesz.gaussian.factorizations import choice
from riesz.gaussian.nystrom import Nystrom
from riesz.gaussian.reduction import BLOCK_ROWS, from_moments
from riesz.gaussian.request import Request
from riesz.regression.distributed.pilot import Pilot
from riesz.regression.distributed.table import Part, Table
from riesz.regression.solving.kernel_fit import KernelFit, TableModel
from riesz.regression.solving.partitioned import left_out_of
from riesz.regression.solving.whole import low_rank_features, low_rank_mean
from riesz.runtime.threads import parallel_stream, serial_blas, slices


@dataclass(frozen=True, eq=False)
class Moments:
    """Turns a part of the table into AᵀWA, for A = (free columns, features, targets)."""

    pilot: Pilot
    nystrom: Nystrom | None

    @serial_blas()
    def __call__(self, part: Part) -> Array | int:
        part = self.pilot.encoder(part) if len(part.y) else part
        blocks = (part.take(rows) for rows in slices(len(part.y), BLOCK_ROWS))
        return sum(parallel_stream(self._of_block, blocks))

    def _of_block(self, block: Part) -> Array:
        sites, targets = self.pilot.sites(block.X), self.pilot.scaled(block.y)
        columns = np.hstack([sites.free, low_rank_features(self.nystrom, sites), targets])
        columns *= np.sqrt(block.weights)[:, None]
        return columns.T @ columns


def fit_moments(
    table: Table, pilot: Pilot, nystrom: Nystrom | None, sample: TableModel
) -> KernelFit:
    """Fit the whole table. The held rows are the sample's first."""
    moments = table.sum(Moments(pilot, nystrom))
    # Copies add weight but no evidence, so the rules for λ are told of the distinct rows only.
    size = max(round(pilot.distinct), len(moments))
    rule, free = pilot.regularization, sample.free.shape[1]
    # Moments cannot leave rows out. With so many rows to a feature, GCV is as good.
    if rule in ("loo", "holdout"):
        rule = "gcv" if pilot.filter.linear else "auto"
    widths = free, len(moments) - free - sample.y.shape[1]
    model = from_moments(moments * (size / table.weight), widths, size, size)
    posterior = choice.fit(model, Request(pilot.filter, rule, pooled=True))
    held = np.arange(min(LEFT_OUT_ROWS, len(sample)))
    fit = KernelFit(
        low_rank_mean(nystrom, sample.gram.sample, posterior),
        float(posterior.regularization[0]),
        float(posterior.evidence.regularization[0]),
        float(posterior.effective_dimension.mean()),
        posterior.path,
        held,
        sample.y[held],
    )
    return replace(fit, held_residuals=left_out_of(fit, size, sample, held))
