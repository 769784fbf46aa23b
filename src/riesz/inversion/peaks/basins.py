"""The hills of a function on a grid, and the nodes that belong to each."""

import numpy as np
from scipy.ndimage import distance_transform_edt

from riesz.checks import Array

# A ripple that rises by less than this share of its height above the valley beside it is no hill.
LEAST_RISE = 0.05


def summits_of(shape: tuple[int, ...], values: Array, margin: Array) -> Array:
    """Return, for each node of an f ≥ 0, the node at the top of its hill.

    The nodes are flooded from the top down. Where two hills meet, the lower stays one of its own
    only if its summit clears the meeting point by more than the `margin` there.
    """
    padded = np.pad(np.arange(len(values)).reshape(shape), 1, mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3,) * len(shape))
    neighbours = windows.reshape(len(values), -1)
    highest = neighbours[np.arange(len(values)), values[neighbours].argmax(axis=1)].tolist()
    owner, heights = [-1] * len(values), values.tolist()
    parent: dict[int, int] = {}

    def summit(node: int) -> int:
        while parent[node] != node:
            node = parent[node]
        return node

    from_mass = distance_transform_edt(values.reshape(shape) == 0).ravel()
    for node in np.lexsort([from_mass, -values]).tolist():
        hills = {summit(owner[each]) for each in neighbours[node].tolist() if owner[each] >= 0}
        if not hills:
            owner[node] = parent[node] = node
            continue
        tallest, *others = sorted(hills, key=lambda hill: -heights[hill])
        for hill in others:
            if heights[hill] - heights[node] <= max(margin[node], LEAST_RISE * heights[hill]):
                parent[hill] = tallest
        owner[node] = tallest if owner[highest[node]] < 0 else owner[highest[node]]
    return np.array([summit(hill) for hill in owner])
