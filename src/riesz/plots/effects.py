"""The importance of a table's columns, and the main effects of the leading ones."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator, PercentFormatter

from riesz.checks import Array
from riesz.plots.canvas import MOST_CURVES, label
from riesz.plots.studies import MOST_BARS, MOST_EFFECTS

MOST_LETTERS = 24  # of a name beside an axis


def parts() -> tuple[Axes, Axes, FigureBase]:
    """Return two axes, one above the other, and the rest of their new figure."""
    figure = plt.figure(figsize=(12, 6), layout="constrained")
    grid = figure.add_gridspec(2, 2, width_ratios=[1, 2.8])
    above, below = figure.add_subplot(grid[0, 0]), figure.add_subplot(grid[1, 0])
    return above, below, figure.add_subfigure(grid[:, 1])


def importances(ax: Axes, shares: Mapping[str, float]) -> None:
    """Draw a bar for each of the first columns."""
    names = list(shares)[:MOST_BARS]
    ax.barh(range(len(names)), [shares[name] for name in names], alpha=0.8)
    ax.set_yticks(range(len(names)), map(_short, names), parse_math=False)
    ax.invert_yaxis()
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    label(ax, "importance", "", "Which columns matter")


def main_effects(
    figure: FigureBase,
    effects: Mapping[str, Sequence[tuple[Array, Array]]],
    curves: Sequence[str],
    quantity: str,
) -> None:
    """Draw a panel for each column, which has its values and their means for each named curve."""
    rows = 1 + (len(effects) > MOST_EFFECTS // 2)
    axes = figure.subplots(rows, -(-len(effects) // rows), sharey=True, squeeze=False)
    for ax, (name, found) in zip(axes.flat, effects.items(), strict=False):
        for values, means in found[:MOST_CURVES]:
            _draw_curve(ax, values, means)
        label(ax, name, quantity if ax in axes[:, 0] else "")
    for ax in axes.flat[len(effects) :]:
        ax.remove()
    if len(curves) > 1:
        lines, names = axes[0, 0].lines, list(map(_short, curves[:MOST_CURVES]))
        legend = figure.legend(lines, names, loc="outside right upper", frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
    figure.suptitle("The mean prediction at each value of a column", fontsize="medium")


def _draw_curve(ax: Axes, values: Array, means: Array) -> None:
    if values.dtype.kind == "U":
        places = np.arange(len(values))
        ax.plot(places, means, "o")
        ax.set_xticks(places, map(_short, values), parse_math=False, rotation=30, ha="right")
        ax.set_xlim(-0.5, len(values) - 0.5)
    elif values.dtype.kind == "M":
        # A line would zigzag between the days of the week.
        ax.plot(values, means, ".", markersize=4)
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        ax.plot(values, means, ".-", markersize=3)
        ax.xaxis.set_major_locator(MaxNLocator(4))


def _short(name: str) -> str:
    return name if len(name) <= MOST_LETTERS else f"{name[: MOST_LETTERS - 1]}…"
