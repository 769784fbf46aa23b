"""Cutting a cloud of points into compact groups."""

import numpy as np

from riesz.checks import Array
from riesz.runtime.devices import namespace
from riesz.runtime.threads import serial_blas

# A group's longest direction is found from about this many of its points, in this many steps.
SAMPLE, POWER_STEPS = 256, 6
# Neighbours are sought among this many times as many points, from the nearest groups.
CANDIDATES = 6


def bisect(points: Array, size: int) -> tuple[Array, Array, Array, float]:
    """Cut across the longest direction, near the middle, after a multiple of `size` points.

    Returns the rows on each side, and the unit normal and offset of the cutting plane.
    """
    sample = points[:: 1 + len(points) // SAMPLE]
    sample = sample - sample.mean(axis=0)
    normal = sample[np.einsum("ij,ij->i", sample, sample).argmax()]
    for _ in range(POWER_STEPS):
        normal = sample.T @ (sample @ normal)
        normal /= np.linalg.norm(normal) or 1
    heights = points @ normal
    cut = -(-len(points) // size) // 2 * size
    order = np.argpartition(heights, cut)
    return order[:cut], order[cut:], normal, float(heights[order[cut]])


@serial_blas()
def grouped_order(points: Array, size: int) -> Array:
    """Return an order of the rows in which each run of `size` rows is a compact group."""
    if len(points) <= size:
        return np.arange(len(points))
    sides = bisect(points, size)[:2]
    return np.concatenate([side[grouped_order(points[side], size)] for side in sides])


def earlier_neighbours(groups: Array, centres: Array, batch: slice, count: int) -> Array:
    """For a batch of groups, (groups, size, d), find the nearest rows of earlier groups.

    Rows are numbered through all groups. Where there are too few, −1 fills the gap.
    """
    xp, size = namespace(groups), groups.shape[1]
    own = xp.arange(batch.start, batch.stop)[:, None]
    gaps = (centres**2).sum(axis=1) - 2 * centres[batch] @ centres.T
    gaps[xp.arange(len(groups)) >= own] = np.inf
    near = np.argsort(gaps, axis=1)[:, : -(-CANDIDATES * count // size)]
    rows = np.where((near < own)[..., None], near[..., None] * size + xp.arange(size), -1)
    rows = rows.reshape(len(own), -1)
    centre = centres[batch, None]
    members = (groups[batch] - centre).astype(np.float32)
    others = (groups[near].reshape(*rows.shape, -1) - centre).astype(np.float32)
    distances = -2 * members @ others.transpose(0, 2, 1)
    distances += (members**2).sum(axis=2)[..., None]
    distances = np.where(rows < 0, np.inf, distances.min(axis=1) + (others**2).sum(axis=2))
    return np.take_along_axis(rows, np.argsort(distances, axis=1)[:, :count], axis=1)
