"""The peaks of a function on a grid."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt

from riesz.checks import Array
from riesz.inversion.thresholds import significant
from riesz.operators import Grid

# A peak with less than this share of the area is not listed.
LEAST_AREA = 0.005
# Nor is a ripple that rises by less than this share of its height above the valley beside it.
LEAST_RISE = 0.05


class Peak(NamedTuple):
    """Where f is highest, the integral of f between the valleys around it, and its height."""

    position: Any
    area: float
    height: float


def find_peaks(
    grid: Grid, values: Array, margin: Array, strength: Callable[[Array], float], places: float
) -> list[Peak]:
    """Return the peaks in order of position.

    The nodes are flooded from the top down. Where two hills meet, the lower stays a peak of its
    own only if its summit clears the meeting point by more than the `margin` there. `strength`
    says by how many noise levels a part of f moves the data. That must be significant, given
    that noise could have raised a peak in any of so many `places`.
    """
    # Ringing above zero joins the peak beside it, so ringing below zero must count as well.
    signed, values = values * (values >= -margin), np.maximum(values, 0)
    if not values.any():
        return []
    owner = np.full(grid.size, -1)
    parent: dict[int, int] = {}
    padded = np.pad(np.arange(grid.size).reshape(grid.shape), 1, mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3,) * len(grid.axes))
    neighbours = windows.reshape(grid.size, -1)

    def summit(node: int) -> int:
        while parent[node] != node:
            node = parent[node]
        return node

    from_mass = distance_transform_edt(values.reshape(grid.shape) == 0).ravel()
    for node in np.lexsort([from_mass, -values]).tolist():
        hills = {summit(hill) for hill in owner[neighbours[node]].tolist() if hill >= 0}
        if not hills:
            owner[node] = parent[node] = node
            continue
        highest, *others = sorted(hills, key=lambda hill: -values[hill])
        for hill in others:
            if values[hill] - values[node] <= max(margin[node], LEAST_RISE * values[hill]):
                parent[hill] = highest
        owner[node] = owner[neighbours[node][values[neighbours[node]].argmax()]]
        owner[node] = highest if owner[node] < 0 else owner[node]

    hill_of = np.array([summit(hill) for hill in owner])
    areas = np.bincount(hill_of, grid.quadrature(2)[1].sum(axis=0) * signed)
    large = np.flatnonzero(areas > LEAST_AREA * areas.clip(0).sum()).tolist()
    least = significant(places)
    listed = [hill for hill in large if strength(values * (hill_of == hill)) > least]
    return [Peak(_vertex(grid, values, n), float(areas[n]), float(values[n])) for n in listed]


def _vertex(grid: Grid, values: Array, node: int) -> Any:
    """Return the top of the parabola through a node and its neighbours along each axis."""
    table, index, position = values.reshape(grid.shape), np.unravel_index(node, grid.shape), []
    for along, (axis, i) in enumerate(zip(grid.axes, index, strict=True)):
        shift = 0.0
        if 0 < i < len(axis) - 1:
            around: list[np.intp | slice] = list(index)
            around[along] = slice(i - 1, i + 2)
            before, at, after = table[tuple(around)]
            shift = (after - before) / (2 * (2 * at - before - after) or np.inf)
        knot = np.interp(i + shift, np.arange(len(axis)), axis.knots)
        position.append(float(axis.to_points(np.asarray(knot))))
    return position[0] if len(position) == 1 else tuple(position)
