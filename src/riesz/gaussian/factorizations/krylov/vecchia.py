"""Vecchia's approximation (1988): each group of rows is conditioned on its nearest earlier rows.

With S_g = L_g L_gᵀ the covariance of those rows followed by the group's own, the group's rows of
the sparse inverse factor are the last rows of L_g⁻¹.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from riesz.checks import Array, on_device
from riesz.engines import compiled
from riesz.engines.tiling import in_parts
from riesz.gaussian.neighbours import earlier_neighbours, grouped_order
from riesz.gaussian.sites import Sites
from riesz.runtime.devices import namespace, to_host
from riesz.runtime.threads import slices

# A group is given this many times its own number of rows. More save iterations, but a GPU is
# quicker on few large groups.
HOST_NEIGHBOURS, DEVICE_NEIGHBOURS = 5, 2
# Rows in one batched operation: few enough for a core's cache, or enough to fill a GPU.
HOST_BATCH, DEVICE_BATCH = 256, 2**14


@dataclass(frozen=True, eq=False)
class Vecchia:
    """A sparse W for which Wᵀ W is close to the inverse of a covariance.

    Its rows come in groups. Group g holds `blocks[g]`, in the columns `members[g]`.
    """

    members: Array
    blocks: Array

    @classmethod
    def of(
        cls, sites: Sites, root: Array, columns: Array, rank: int, noise: float, span: int
    ) -> tuple[Self, Array]:
        """Whiten the weighted Gram matrix plus noise, less F Fᵀ for the first `rank` columns F.

        Each row of W has `span` entries. Returns W, and W @ columns, which costs little while
        their rows are at hand.
        """
        xp, points = namespace(columns), sites.coordinates()
        group = span // (1 + (HOST_NEIGHBOURS if xp is np else DEVICE_NEIGHBOURS))
        order = grouped_order(to_host(points), group)
        # The last group is filled with the row −1, which stands for no row.
        order = xp.asarray(np.append(order, np.full(-len(order) % group, -1)))
        groups = (points - points.mean(axis=0))[order].reshape(-1, group, points.shape[1])
        centres = groups.mean(axis=1)
        members, blocks = xp.empty((len(groups), span), int), xp.empty((len(groups), group, span))
        whitened, diagonal = xp.empty((len(groups), group, columns.shape[1])), xp.arange(span)

        def build(batch: slice) -> None:
            near = earlier_neighbours(groups, centres, batch, span - group)
            rows = np.hstack([np.where(near < 0, -1, order[near]), order.reshape(-1, group)[batch]])
            present, members[batch] = rows >= 0, np.maximum(rows, 0)
            gathered, scale = columns[rows], present * root[rows]
            gathered[~present] = 0
            covariance = sites.matrices(members[batch])
            covariance *= scale[:, :, None]
            covariance *= scale[:, None]
            covariance -= gathered[..., :rank] @ gathered[..., :rank].transpose(0, 2, 1)
            covariance[:, diagonal, diagonal] += noise
            blocks[batch] = _last_rows_of_inverse_factor(covariance, group) * present[:, None]
            whitened[batch] = blocks[batch] @ gathered

        with compiled():
            size = (DEVICE_BATCH if on_device(columns) else HOST_BATCH) // group
            list(in_parts(build, slices(len(groups), size), columns))
        return cls(members, blocks), whitened.reshape(len(order), -1)

    def times(self, v: Array) -> Array:
        """Return W @ v."""
        return (self.blocks @ v[self.members]).reshape(-1, v.shape[1])

    def transposed_times(self, v: Array) -> Array:
        """Return Wᵀ @ v."""
        shares = v.reshape(len(self.blocks), -1, v.shape[1]).transpose(0, 2, 1) @ self.blocks
        rows = self.members.ravel()
        return np.stack([np.bincount(rows, shares[:, j].ravel()) for j in range(v.shape[1])], 1)


def _last_rows_of_inverse_factor(covariance: Array, count: int) -> Array:
    """Return, for a stack of matrices L Lᵀ, the last rows of each L⁻¹."""
    given, own = slice(-count), slice(-count, None)
    regression = np.linalg.solve(covariance[:, given, given], covariance[:, given, own])
    conditional = covariance[:, own, own] - covariance[:, own, given] @ regression
    inverse = np.linalg.inv(np.linalg.cholesky(conditional))
    return np.concatenate([-inverse @ regression.transpose(0, 2, 1), inverse], axis=2)
