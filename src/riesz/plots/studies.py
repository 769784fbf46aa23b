"""The panels of a study: an output's distribution, what drives it, and the surrogate's check.

Each draws on a figure, or on a part of one.
"""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator, PercentFormatter

from riesz.checks import Array
from riesz.plots.canvas import MOST_CURVES, label, shade

BINS = 40
SHOWN_TAIL = 1e-3  # the probability that a histogram leaves out at each end
MOST_BARS, MOST_EFFECTS = 12, 6  # inputs that fit a panel


def distribution(
    figure: FigureBase, values: Array, weights: Array, marks: dict[str, float], name: str
) -> None:
    """Draw a histogram of weighted values, or a bar at each of a few, and name each mark."""
    ax = figure.subplots()
    bins = min(BINS, round(2 * len(values) ** (1 / 3)))  # Rice's rule
    levels, which = np.unique(values, return_inverse=True)
    if len(levels) <= min(BINS, len(values) / 2):
        heights = np.bincount(which, weights)
        ax.vlines(levels, 0, heights, color="C0", alpha=0.6, linewidth=6)
        ax.set_ylim(bottom=0)
    else:
        tails = [SHOWN_TAIL, 1 - SHOWN_TAIL]
        ends = np.quantile(values, tails, weights=weights, method="inverted_cdf")
        ax.hist(values, bins, range=tuple(ends), weights=weights, color="C0", alpha=0.6)
    for place, (text, value) in enumerate(marks.items(), start=1):
        ax.axvline(value, color=f"C{place}", linestyle="--", label=text)
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    ax.xaxis.set_major_locator(MaxNLocator(6))
    ax.legend(edgecolor="none", framealpha=0.9)
    label(ax, name, "probability", "How the result varies")


def shares(figure: FigureBase, names: Sequence[str], kinds: dict[str, Array], name: str) -> None:
    """Draw bars for the inputs that rank highest in the last kind of share.

    Each kind has three rows: the estimates, and the low and high ends of their intervals.
    """
    ax, height = figure.subplots(), 0.8 / len(kinds)
    ranked = np.argsort(-[*kinds.values()][-1][0], kind="stable")[:MOST_BARS]
    rows = np.arange(len(ranked))
    for place, (kind, found) in enumerate(kinds.items()):
        value, low, high = found[:, ranked]
        centres = rows + height * (place - (len(kinds) - 1) / 2)
        ax.barh(centres, value, height, label=kind, alpha=0.8)
        ax.hlines(centres, low, high, color="black", linewidth=1)
    ax.set_yticks(rows, [names[row] for row in ranked], parse_math=False)
    ax.invert_yaxis()
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower right", edgecolor="none", framealpha=0.9)
    label(ax, f"share of the variance of {name}", "", "Which inputs matter")


def main_effects(
    figure: FigureBase, effects: dict[str, tuple[Array, Array, Array]], name: str
) -> None:
    """Draw a panel for each of the first inputs.

    Each has some of its values, the mean output given those, and its values in the failed runs.
    """
    shown = list(effects.items())[:MOST_EFFECTS]
    rows = 1 + (len(shown) > MOST_EFFECTS // 2)
    axes = figure.subplots(rows, -(-len(shown) // rows), sharey=True, squeeze=False)
    for ax, (input_name, (at, means, failed)) in zip(axes.flat, shown, strict=False):
        ax.plot(at, means, ".-", markersize=2)
        ax.plot(failed, 0 * failed + 0.04, "|C3", transform=ax.get_xaxis_transform())
        ax.xaxis.set_major_locator(MaxNLocator(3))
        label(ax, input_name, name if ax in axes[:, 0] else "")
    for ax in axes.flat[len(shown) :]:
        ax.remove()
    note = "; ticks mark failed runs" if len(shown[0][1][2]) else ""
    figure.suptitle(f"The mean at each value of an input{note}", fontsize="medium")


def left_out(figure: FigureBase, values: Array, predictions: Array, name: str) -> None:
    """Draw each run's value against what the surrogate predicts without that run."""
    ax = figure.subplots()
    ax.plot(values, predictions, ".", markersize=4, rasterized=True)
    ax.axline((values[0], values[0]), slope=1, color="0.4", linewidth=1, zorder=1)
    ax.xaxis.set_major_locator(MaxNLocator(6))
    label(ax, f"{name}, as run", "predicted without that run", "How well the surrogate predicts")


def band(figure: FigureBase, t: Array, mean: Array, bands: dict[str, Array], name: str) -> None:
    """Draw the mean of a series, within named bands that are given from the widest."""
    ax = figure.subplots()
    for place, (text, (low, high)) in enumerate(bands.items()):
        colour = colormaps["Blues"]((place + 1) / (len(bands) + 2))
        ax.fill_between(t, low, high, color=colour, linewidth=0, label=text)
    ax.plot(t, mean, color="black", label="mean")
    ax.legend(frameon=False)
    label(ax, name, "result", "How the result varies")


def shares_along(
    figure: FigureBase, t: Array, names: Sequence[str], found: Array, kind: str, name: str
) -> None:
    """Draw the leading inputs' shares along a series. `found` has shape (3, inputs, len(t))."""
    ax = figure.subplots()
    ranked = np.argsort(-np.nansum(found[0], axis=1), kind="stable")[:MOST_CURVES]
    lines = [ax.plot(t, found[0, row])[0] for row in ranked]
    for line, row in zip(lines, ranked, strict=True):
        shade(ax, t, found[1, row], found[2, row], line.get_color())
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    for text in ax.legend(lines, [names[row] for row in ranked], frameon=False).get_texts():
        text.set_parse_math(False)
    label(ax, name, f"share of the variance, {kind}", "Which inputs matter")
