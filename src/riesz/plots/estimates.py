"""How an estimate converged, and how λ was chosen."""

import numpy as np
from matplotlib.axes import Axes

from riesz.checks import Array
from riesz.plots.canvas import axes_or_new, label, real_columns, shade


def convergence(
    n_evals: Array,
    estimates: Array,
    low: Array,
    high: Array,
    *,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw the estimate and its interval against the number of evaluations.

    The estimates and the ends have one row for each stage, and any shape after that. A new figure
    gets a second panel with the half-width on a logarithmic scale, where the rate can be read.
    """
    estimates, low, high = (real_columns(part) for part in (estimates, low, high))
    own_figure = ax is None and len(n_evals) > 1
    ax = axes_or_new(ax)
    for estimate, below, above in zip(estimates.T, low.T, high.T, strict=True):
        (line,) = ax.plot(n_evals, estimate, "o-", markersize=3)
        ax.vlines(n_evals, below, above, color=line.get_color(), linewidth=1)
        shade(ax, n_evals, below, above, line.get_color())
    # A stage without a finite bar must not look like one without error.
    unbounded = np.asarray(n_evals)[np.isnan(high - low).any(axis=1)]
    ax.vlines(unbounded, 0, 1, transform=ax.get_xaxis_transform(), color="0.5", linestyle=":")
    ax.set_xscale("log", base=2)
    label(ax, "" if own_figure else "evaluations", "estimate and interval", title)
    if own_figure:
        grid = ax.figure.add_gridspec(2, 1)
        ax.set_subplotspec(grid[0])
        ax.tick_params(labelbottom=False)
        rate = ax.figure.add_subplot(grid[1], sharex=ax)
        half_width = (high - low) / 2
        rate.plot(n_evals, half_width, "o-", markersize=3)
        if (half_width > 0).any():
            rate.set_yscale("log", nonpositive="mask")
        label(rate, "evaluations", "half-width")
    return ax


def regularization_path(
    regularizations: Array,
    scores: Array,
    chosen: float,
    *,
    xlabel: str = "regularization λ",
    ylabel: str = "score",
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw the score of each λ, or of each number of steps, and mark the one that was chosen."""
    ax = axes_or_new(ax)
    scores = real_columns(scores)
    ax.plot(regularizations, scores, ".-", markersize=3)
    ax.axvline(chosen, color="C1", linestyle="--", label=f"chosen: {chosen:.3g}")
    ax.set_xscale("log")
    # A score that blows up at one end would flatten the minimum on a linear scale.
    if np.nanmax(scores, initial=0) > 100 * np.nanmin(scores, initial=np.inf) > 0:
        ax.set_yscale("log")
    ax.legend(frameon=False)
    label(ax, xlabel, ylabel, title)
    return ax
