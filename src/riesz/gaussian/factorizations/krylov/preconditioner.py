"""An approximate inverse of a Gram matrix plus a ridge, in time linear in the rows.

The matrix is split as F Fᵀ + R. The low-rank F holds the trend. What remains is local, so R⁻¹ has
a sparse factor, and Woodbury's identity joins the two (Sang and Huang, 2012). Either half alone
is too weak for a kernel that is smooth and has little noise.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import reduce

import numpy as np
from scipy import sparse

from riesz.checks import Array
from riesz.engines import linalg
from riesz.engines.tiling import in_parts
from riesz.gaussian.factorizations.krylov import single_precision
from riesz.gaussian.factorizations.krylov.anchored import anchored
from riesz.gaussian.factorizations.krylov.vecchia import Vecchia
from riesz.gaussian.kernel_gram import KernelGram
from riesz.gaussian.model import LinearModel
from riesz.gaussian.nystrom import RANK_STEP, Nystrom
from riesz.gaussian.request import Request
from riesz.gaussian.sites import Sites
from riesz.runtime.threads import slices

# Building costs n × size² and an iteration n², so the best rank grows as the root of n, and so does
# the span: the rows of a group together with those that it is given.
RANK_PER_ROOT, SPAN_PER_ROOT = 5, 3.3
LEAST_RANK, MOST_RANK = RANK_STEP, 2048
# A GPU factorises stacks of matrices in one call only up to 256 rows, which are a group's given.
LEAST_SPAN, MOST_SPAN, MOST_DEVICE_SPAN = 96, 672, 384
# Landmarks stop paying once they leave out less variance than this share of the ridge.
ENOUGH = 0.1
# A system is easy if twice the landmarks leave over this share of variance plus ridge, as for a
# rough kernel, or if the ridge is this share of the diagonal. Half the sizes then serve it best.
EASY, AMPLE_RIDGE = 0.7, 1e-4
# Shares of the diagonal that are tried in turn, until one outweighs the rounding in R.
ROUNDING = (1e-10, 1e-8, 1e-5)
# More features than this go through the landmarks like any other kernel.
MOST_FEATURES = 1000
# Memory for each row: the directions kept for a column, then each unit of rank and of span.
COLUMN_BYTES, RANK_BYTES, SPAN_BYTES = 1200, 16, 8
# Kernel products are fused for this many columns, of which one is the probe.
COLUMNS_AT_ONCE = 8
HOST_ROWS, DEVICE_ROWS = 1024, 2**16


def least_bytes_per_row(model: LinearModel[KernelGram]) -> int:
    """The memory of a solve with the smallest useful preconditioner."""
    width, columns = model.gram.sample.width, min(model.y.shape[1] + 1, COLUMNS_AT_ONCE)
    rank = LEAST_RANK + (width if width <= MOST_FEATURES else 0)
    return COLUMN_BYTES * columns + RANK_BYTES * rank + SPAN_BYTES * LEAST_SPAN


def preconditioner(
    model: LinearModel[KernelGram], request: Request, ridge: float
) -> Callable[[Array], Array]:
    """Return the approximate inverse that makes the solve cheapest."""
    # A few features join F as they are. The rest of the kernel goes through landmarks.
    sites, (rank, span) = anchored(model.gram.sites), _sizes(model, request.budget, 1)
    few = sites.width <= MOST_FEATURES and not sparse.issparse(sites.features)
    implicit = sites.without_features() if few else sites
    nystrom = Nystrom.through(implicit[:rank], ENOUGH * ridge)
    hard = request.exact and nystrom.missed > ENOUGH * ridge
    if hard and single_precision.is_safe(model, ridge, request.budget):
        with suppress(np.linalg.LinAlgError):
            return single_precision.SinglePrecision(model, ridge)
    diagonal = float((model.noise.weights * implicit.diagonal()).max())
    if nystrom.last_doubling(ridge) > EASY or ridge > AMPLE_RIDGE * diagonal:
        rank, span = _sizes(model, request.budget, 0.5)
        nystrom = nystrom.truncated(rank)
    for share in ROUNDING[:-1]:
        with suppress(np.linalg.LinAlgError):
            return LowRankAndLocal(model, implicit, nystrom, ridge + share * diagonal, span)
    return LowRankAndLocal(model, implicit, nystrom, ridge + ROUNDING[-1] * diagonal, span)


class LowRankAndLocal:
    """Call it on weighted residuals, (n, c). The result is orthogonal to the free columns."""

    def __init__(
        self,
        model: LinearModel[KernelGram],
        implicit: Sites,
        nystrom: Nystrom,
        noise: float,
        span: int,
    ) -> None:
        self.model, sites, xp = model, model.gram.sites, model.xp
        self.stride = HOST_ROWS if xp is np else DEVICE_ROWS
        root = np.sqrt(model.noise.weights)[:, None]
        explicit = sites.width > implicit.width
        penalised = nystrom.rank + sites.width * explicit
        columns = xp.empty((len(sites), penalised + model.free_columns.rank))

        def fill(rows: slice) -> None:
            columns[rows, : nystrom.rank] = nystrom.features(implicit[rows])
            if explicit:
                columns[rows, nystrom.rank : penalised] = sites.features[rows]
            columns[rows, :penalised] *= root[rows]

        list(in_parts(fill, slices(len(sites), self.stride), columns))
        columns[:, penalised:] = model.free_columns.span
        if sites.spatial and len(sites) > span:
            parts = implicit, root[:, 0], columns, nystrom.rank, noise, span
            self.vecchia, self.columns = Vecchia.of(*parts)
        else:
            scale = (noise + nystrom.missed * root**2) ** -0.5
            self.vecchia = Vecchia(xp.arange(len(sites))[:, None], scale[:, None])
            self.columns = np.multiply(columns, scale, out=columns)
        # The free columns get no prior, which makes the result orthogonal to them.
        capacitance = linalg.gram(self.columns)
        prior = (xp.arange(len(capacitance)) < penalised) + 1e-15 * capacitance.diagonal()
        self.factor = linalg.cholesky(capacitance + np.diag(prior), overwrite=True)

    def __call__(self, residuals: Array) -> Array:
        white, columns = self.vecchia.times(residuals), self.columns
        parts = slices(len(white), 2 * self.stride)
        along = reduce(np.add, in_parts(lambda rows: white[rows].T @ columns[rows], parts, white))
        white -= linalg.matmul(columns, linalg.cho_solve(self.factor, along.T))
        return self.model.free_columns.remove(self.vecchia.transposed_times(white))


def _sizes(model: LinearModel[KernelGram], budget: float, effort: float) -> tuple[int, int]:
    """Return the rank and the span, within the budget."""
    root = effort * math.sqrt(len(model))
    rank = np.clip(RANK_PER_ROOT * root, LEAST_RANK, MOST_RANK) - LEAST_RANK
    most = MOST_SPAN if model.xp is np else MOST_DEVICE_SPAN
    span = np.clip(SPAN_PER_ROOT * root, LEAST_SPAN, most) - LEAST_SPAN
    spare = budget / len(model) - least_bytes_per_row(model)
    share = np.clip(spare / (RANK_BYTES * rank + SPAN_BYTES * span + 1), 0, 1)
    return LEAST_RANK + int(share * rank), LEAST_SPAN + int(share * span) // 48 * 48
