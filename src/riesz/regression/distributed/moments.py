"""A fit to every row through sufficient statistics: the moments of a low-rank kernel's features."""

from dataclasses import dataclass

import numpy as np

from riesz.checks import Array
from riesz.engines.threads import parallel_stream, serial_blas, slices
from riesz.gram.nystrom import Nystrom
from riesz.gram.rows import BLOCK_ROWS, Rows
from riesz.gram.spectrum import from_rows
from riesz.regression.distributed.pilot import Pilot
from riesz.regression.distributed.table import Part, Table
from riesz.solvers.fitting.direct import low_rank_features, low_rank_mean
from riesz.solvers.fitting.means import Mean
from riesz.solvers.fitting.problem import HELD_ROWS, Fit, Problem
from riesz.solvers.spectral import solve


@dataclass(frozen=True, eq=False)
class Moments:
    """Turns a part of the table into AᵀWA, for A = (free columns, features, targets)."""

    pilot: Pilot
    nystrom: Nystrom | None

    @serial_blas()
    def __call__(self, part: Part) -> Array:
        blocks = (part.take(rows) for rows in slices(len(part.y), BLOCK_ROWS))
        return sum(parallel_stream(self._of_block, blocks))

    def _of_block(self, block: Part) -> Array:
        block = self.pilot.encoded(block)
        sites, targets = self.pilot.sites(block.X), self.pilot.scaled(block.y)
        columns = np.hstack([sites.free, low_rank_features(self.nystrom, sites), targets])
        columns *= np.sqrt(block.weights)[:, None]
        return columns.T @ columns


def fit_moments(table: Table, pilot: Pilot, nystrom: Nystrom | None, sample: Problem) -> Fit:
    """Fit the whole table. The held rows are the sample's first, and so is the probable λ."""
    moments = table.sum(Moments(pilot, nystrom)) * (table.size / table.weight)
    request, free = pilot.request, sample.sample.free.shape[1]
    # Moments cannot leave rows out. With so many rows to a feature, GCV is as good.
    if request in ("loo", "holdout"):
        request = "gcv" if pilot.filter.linear else "auto"
    widths = free, len(moments) - free - sample.y.shape[1]
    with serial_blas():
        spectrum = from_rows(Rows.from_moments(moments, widths, table.size, tuple))
        solution = solve(spectrum, pilot.filter, request, pooled=True)
        mean = low_rank_mean(nystrom, sample.sample, solution)
        dimension = float(solution.effective_dimension.mean())
        held = np.arange(min(HELD_ROWS, len(sample)))
        residuals = left_out_of(mean, dimension / table.size, sample, held)
    level, probable = solution.regularization[0], solution.evidence.regularization[0]
    probable *= table.size / len(sample)
    return Fit(mean, float(level), float(probable), dimension, solution.path, held, residuals)


def left_out_of(mean: Mean, leverage: float, problem: Problem, rows: Array) -> Array:
    """The residuals of rows that were among those summed, which flatters them by their leverage."""
    return (problem.y[rows] - mean(problem.embed(rows))) / (1 - leverage)
