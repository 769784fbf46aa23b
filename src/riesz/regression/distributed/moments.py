"""A fit to every row through sufficient statistics: the moments of a low-rank kernel's features."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from riesz.checks import Array
from riesz.engines.threads import parallel_stream, serial_blas, slices
from riesz.filters import as_filter
from riesz.gram.nystrom import Nystrom
from riesz.gram.rows import BLOCK_ROWS, Rows
from riesz.gram.sites import Sites
from riesz.gram.spectrum import from_rows
from riesz.kernels import Kernel
from riesz.regression.distributed.table import Part, Table
from riesz.regression.inputs import Inputs
from riesz.solvers.fitting import Expansion
from riesz.solvers.fitting.local import ENOUGH, MOST_RANK
from riesz.solvers.fitting.means import KernelSum
from riesz.solvers.spectral import solve


@dataclass(frozen=True, eq=False)
class Moments:
    """What a worker needs to turn a part of the table into one small matrix.

    The kernel, the encoding and the units are those of a model that was fitted to a sample.
    """

    inputs: Inputs
    kernel: Kernel
    has_intercept: bool
    origin: Array | None
    offset: Array
    scale: Array
    nowhere: Any = None  # the sites of no rows, which show the widths
    nystrom: Nystrom | None = None
    missed: float = 0.0  # the variance that the low rank leaves out, as a share of the noise

    @classmethod
    def following(cls, model: Any, sample: Part) -> Self:
        """Place landmarks at the first rows of a shuffled sample, as many as the noise needs."""
        fit = model.expansion_
        bare = cls(model.inputs_, fit.kernel, fit.has_intercept, fit.origin, fit.offset, fit.scale)
        first = bare.sites(sample.take(slice(MOST_RANK)))
        bare, candidates = replace(bare, nowhere=first[:0]), first.without_features()
        if not candidates.terms:
            return bare
        nystrom = Nystrom.through(candidates, ENOUGH * fit.spread.ridge)
        return replace(bare, nystrom=nystrom, missed=nystrom.missed / fit.spread.ridge)

    def sites(self, part: Part) -> Sites:
        """Return these rows as the kernel sees them."""
        points = self.inputs.convert(part.X, "SpectralRegressor")
        return Sites.of(self.kernel, points, self.has_intercept, self.origin)

    @serial_blas()
    def __call__(self, part: Part) -> Array:
        """Return AᵀWA for A = (free columns, features, targets), then the weight and the rows."""
        blocks = (part.take(rows) for rows in slices(len(part.y), BLOCK_ROWS))
        total = sum(parallel_stream(self._of_block, blocks))
        return np.append(total, [part.weights.sum(), np.count_nonzero(part.weights)])

    def _of_block(self, block: Part) -> Array:
        sites = self.sites(block)
        low_rank = [self.nystrom.features(sites.without_features())] if self.nystrom else []
        targets = (block.y.reshape(len(sites), -1) - self.offset) / self.scale
        columns = np.hstack([sites.free, *low_rank, sites.features, targets])
        columns *= np.sqrt(block.weights)[:, None]
        return columns.T @ columns

    @serial_blas()
    def fit(self, table: Table, pilot: Expansion, filter: Any, regularization: Any) -> Expansion:
        """Return the pilot with its mean and λ replaced by those for the whole table."""
        sums = table.sum(self)
        weight, size = sums[-2], int(sums[-1])
        rank = self.nystrom.rank if self.nystrom else 0
        widths = self.nowhere.free.shape[1], rank + self.nowhere.width
        moments = sums[:-2].reshape(sum(widths) + len(self.scale), -1) * (size / weight)
        # Moments cannot leave rows out. With so many rows to a feature, GCV is as good.
        if isinstance(regularization, str) and regularization in ("loo", "holdout"):
            regularization = "gcv" if as_filter(filter).linear else "auto"
        spectrum = from_rows(Rows.from_moments(moments, widths, size, tuple))
        solution = solve(spectrum, filter, regularization, pooled=True)
        of_terms, of_features = np.split(solution.coefficients, [rank])
        centres = self.nowhere.without_features()
        if self.nystrom:
            centres, of_terms = self.nystrom.landmarks, self.nystrom.whitener @ of_terms
        path = solution.path
        return replace(
            pilot,
            mean=KernelSum(centres, of_terms, of_features, solution.free_coefficients),
            regularization=float(solution.regularization[0]),
            effective_dimension=float(solution.effective_dimension.mean()),
            path=replace(
                path,
                residual_norm=self.scale * path.residual_norm,
                solution_norm=self.scale * path.solution_norm,
            ),
            solver="distributed",
        )
