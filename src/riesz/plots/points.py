"""The points and weights of a rule."""

from collections.abc import Sequence

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from riesz.checks import Array
from riesz.plots.canvas import axes_or_new, label

# More markers than this fill the panel with ink, and take seconds to draw.
MOST_POINTS = 20_000
# The area, in square points, that the markers share, and the least that shows.
INK, SMALLEST = 4000, 0.5


def weighted_points(
    points: Array,
    weights: Array,
    *,
    background: Array | None = None,
    names: Sequence[str] | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw the first two coordinates of each point, with an area in proportion to its weight.

    Points on a line are drawn as stems. `background` is a sample that the points stand for.
    """
    ax = axes_or_new(ax)
    count, dim = points.shape
    names = names or ["coordinate 1", "coordinate 2"]
    shown = _at_most(count)
    points, weights = points[shown], weights[shown]
    negative = weights < 0
    colours = np.where(negative, "C3", "C0")
    if dim == 1:
        ax.vlines(points[:, 0], 0, weights, colors=list(colours), linewidth=0.8)
        ax.scatter(points[:, 0], weights, s=8, c=colours)
        ax.axhline(0, color="0.6", linewidth=0.8)
    else:
        if background is not None:
            cloud = background[_at_most(len(background))]
            ax.plot(cloud[:, 0], cloud[:, 1], ".", color="0.85", markersize=2, zorder=0)
        relative = np.abs(weights) / (np.abs(weights).mean() or 1)
        areas = np.clip(INK / len(points), SMALLEST, rcParams["lines.markersize"] ** 2) * relative
        ax.scatter(
            points[:, 0], points[:, 1], s=np.maximum(areas, SMALLEST), c=colours, linewidths=0
        )
    summary = f"{count:,} points in {dim} dimension{'s' if dim > 1 else ''}"
    if len(points) < count:
        summary += f", {len(points):,} shown"
    if negative.any():
        summary += "; red weights are negative"
    label(ax, names[0], "weight" if dim == 1 else names[1], title or summary)
    return ax


def _at_most(count: int) -> Array:
    # Every k-th point of a lattice or a net may lie on a few lines, so choose at random.
    return np.sort(np.random.default_rng(0).choice(count, min(count, MOST_POINTS), replace=False))
