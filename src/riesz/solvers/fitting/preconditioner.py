"""An approximate inverse of a Gram matrix plus a ridge, in time linear in the rows.

The matrix is split as F Fᵀ + R. The low-rank F holds the trend, and what remains is local, so
R⁻¹ ≈ Wᵀ W with a sparse W: each group of rows is whitened given its nearest earlier rows
(Vecchia's approximation). Woodbury's identity joins the two. Either half alone is too weak for
a kernel that is smooth and has little noise.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.engines.devices import to_host
from riesz.engines.threads import parallel_map, slices
from riesz.gram.neighbours import earlier_neighbours, grouped_order
from riesz.gram.nystrom import JITTER, Nystrom
from riesz.gram.sites import Sites
from riesz.solvers.fitting.problem import Problem

# Rows in a group, and the earlier rows that it is whitened with.
GROUP, NEIGHBOURS = 64, 128
# Building costs n × rank² and an iteration n², so the best rank grows as the root of n.
RANK_PER_ROOT = 4
# Landmarks stop paying once they leave out less variance than this many times the ridge.
ENOUGH = 1.0
# More features than this go through the landmarks like any other kernel.
MOST_FEATURES = 1000
# Memory for each row: W and the solver's vectors, then two numbers for each unit of rank.
BYTES_PER_ROW, BYTES_PER_RANK, LEAST_RANK = 3000, 16, 64
# Groups in one batched operation, on the host and on a GPU.
HOST_BATCH, DEVICE_BATCH = 4, 512


def least_bytes_per_row(width: int) -> int:
    """The memory that the smallest useful preconditioner needs, with so many features."""
    return BYTES_PER_ROW + BYTES_PER_RANK * (LEAST_RANK + (width if width <= MOST_FEATURES else 0))


class Preconditioner:
    """Call it on residuals, (n, c). The result is orthogonal to the free columns."""

    def __init__(self, problem: Problem, ridge: float) -> None:
        self.problem, sites, xp = problem, problem.sites, problem.xp
        explicit = sites.width <= MOST_FEATURES and hasattr(sites.features, "tobytes")
        implicit = sites.without_features() if explicit else sites
        spare = problem.budget / len(sites) - least_bytes_per_row(sites.width)
        rank = min(RANK_PER_ROOT * math.sqrt(len(sites)), LEAST_RANK + spare / BYTES_PER_RANK)
        nystrom = Nystrom.through(implicit[: int(max(rank, LEAST_RANK))], ENOUGH * ridge)
        extra = [sites.features] if explicit else []
        penalised = nystrom.rank + sites.width * explicit
        self.batch = HOST_BATCH if xp is np else DEVICE_BATCH

        columns = xp.empty((len(sites), penalised + problem.free.rank))

        def fill(rows: slice) -> None:
            parts = [nystrom.features(implicit[rows]), *(each[rows] for each in extra)]
            columns[rows, :penalised] = np.hstack(parts) * problem.root[rows]

        self._each(fill, slices(len(sites), 2 * self.batch * GROUP))
        columns[:, penalised:] = problem.free.span
        self.members = None
        if sites.spatial and sites.definite and len(sites) > GROUP + NEIGHBOURS:
            self.columns = self._whiten(implicit, columns, nystrom.rank, ridge)
        else:
            self.scale = (ridge + nystrom.missed * problem.root**2) ** -0.5
            self.columns = np.multiply(columns, self.scale, out=columns)
        # The free columns get no prior, which makes the result orthogonal to them.
        capacitance = linalg.gram(self.columns)
        boost = (xp.arange(len(capacitance)) < penalised) + 1e-14 * capacitance.diagonal()
        self.factor = linalg.cholesky(capacitance + np.diag(boost), overwrite=True)

    def __call__(self, residuals: Array) -> Array:
        if self.members is None:
            return self.problem.free.remove(self.scale * self._woodbury(self.scale * residuals))
        width = residuals.shape[1]
        white = self._woodbury((self.whitener @ residuals[self.members]).reshape(-1, width))
        shares = white.reshape(-1, GROUP, width).transpose(0, 2, 1) @ self.whitener
        rows, size = self.members.ravel(), len(residuals)
        sums = [np.bincount(rows, shares[:, j].ravel(), size) for j in range(width)]
        return self.problem.free.remove(np.stack(sums, axis=1))

    def _woodbury(self, white: Array) -> Array:
        parts = slices(len(white), 8 * self.batch * GROUP)
        along = sum(self._each(lambda rows: white[rows].T @ self.columns[rows], parts))
        return white - linalg.matmul(self.columns, linalg.cho_solve(self.factor, along.T))

    def _whiten(self, sites: Sites, columns: Array, rank: int, ridge: float) -> Array:
        """Build W, group by group, and return W @ columns."""
        xp, root = self.problem.xp, self.problem.root[:, 0]
        points = sites.coordinates()
        order = grouped_order(to_host(points), GROUP)
        # The last group is filled with the row −1, which stands for no row.
        order = xp.asarray(np.append(order, np.full(-len(order) % GROUP, -1)))
        groups = points[order].reshape(-1, GROUP, points.shape[1])
        centres = groups.mean(axis=1) - points.mean(axis=0)
        groups -= points.mean(axis=0)
        span = GROUP + min(NEIGHBOURS, len(order))
        self.members = members = xp.empty((len(groups), span), int)
        self.whitener = xp.empty((len(groups), GROUP, span))
        whitened = xp.empty((len(groups), GROUP, columns.shape[1]))
        noise = ridge + JITTER * float((root**2 * sites.diagonal()).max())

        def build(batch: slice) -> None:
            near = earlier_neighbours(groups, centres, batch, NEIGHBOURS)
            rows = np.hstack([np.where(near < 0, -1, order[near]), order.reshape(-1, GROUP)[batch]])
            present, rows = rows >= 0, np.maximum(rows, 0)
            gathered, scale = columns[rows], present * root[rows]
            low_rank = gathered[..., :rank]
            covariance = np.stack([(own := sites[each]).matrix(own) for each in rows])
            covariance *= scale[:, :, None] * scale[:, None]
            covariance -= low_rank @ low_rank.transpose(0, 2, 1)
            covariance *= present[:, :, None] & present[:, None]
            covariance += noise * xp.eye(span)
            members[batch] = rows
            self.whitener[batch] = _last_rows_of_inverse_factor(covariance, xp) * present[:, None]
            whitened[batch] = self.whitener[batch] @ gathered

        self._each(build, slices(len(groups), self.batch))
        return whitened.reshape(len(order), -1)

    def _each(self, function: Callable[[slice], Any], parts: Iterable[slice]) -> list:
        return (parallel_map if self.problem.xp is np else map_list)(function, parts)


def map_list(function: Callable[[slice], Any], parts: Iterable[slice]) -> list:
    return [function(part) for part in parts]


def _last_rows_of_inverse_factor(covariance: Array, xp: Any) -> Array:
    """Return, for a stack of matrices L Lᵀ, the last GROUP rows of each L⁻¹."""
    given, own = slice(-GROUP), slice(-GROUP, None)
    regression = np.linalg.solve(covariance[:, given, given], covariance[:, given, own])
    conditional = covariance[:, own, own] - covariance[:, own, given] @ regression
    inverse = np.linalg.inv(np.linalg.cholesky(conditional))
    return np.concatenate([-inverse @ regression.transpose(0, 2, 1), inverse], axis=2)
