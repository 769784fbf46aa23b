"""Curves with bands, their fit to the data, and maps."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from riesz.checks import Array
from riesz.plots.canvas import axes_or_new, label, real_columns, shade


def curve(
    t: Array,
    values: Array,
    low: Array,
    high: Array,
    *,
    log: bool = False,
    xlabel: str = "t",
    ylabel: str = "f",
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw a curve, or one for each column, with its band."""
    ax = axes_or_new(ax)
    values, low, high = (real_columns(part) for part in (values, low, high))
    for value, below, above in zip(values.T, low.T, high.T, strict=True):
        (line,) = ax.plot(t, value)
        shade(ax, t, below, above, line.get_color())
    ax.set_xscale("log" if log else "linear")
    ax.margins(x=0)
    label(ax, xlabel, ylabel, title)
    return ax


def reconstruction(
    t: Array,
    values: Array,
    low: Array,
    high: Array,
    *,
    x: Array,
    y: Array,
    fitted: Array,
    log: bool = False,
    ax: Axes | None = None,
    **labels: str,
) -> Axes:
    """Like `curve`, but a new figure also shows the data, the fit and the residuals."""
    if ax is None:
        ax = _beside_the_fit(x, y, fitted, log)
    return curve(t, values, low, high, log=log, ax=ax, **labels)


def density_map(
    first: Array,
    second: Array,
    values: Array,
    *,
    log: tuple[bool, bool] = (False, False),
    xlabel: str = "t₁",
    ylabel: str = "t₂",
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw `values[i, j]` at (`first[i]`, `second[j]`) in colour."""
    ax = axes_or_new(ax)
    mesh = ax.pcolormesh(first, second, np.real(values).T, shading="gouraud", rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label="f")
    ax.set_xscale("log" if log[0] else "linear")
    ax.set_yscale("log" if log[1] else "linear")
    ax.set(xlim=(min(first), max(first)), ylim=(min(second), max(second)))
    label(ax, xlabel, ylabel, title)
    return ax


def _beside_the_fit(x: Array, y: Array, fitted: Array, log: bool) -> Axes:
    """Make a figure with the fit and the residuals on the right, and return its empty left half."""
    _, panels = plt.subplot_mosaic(
        [["curve", "fit"], ["curve", "residuals"]],
        figsize=(10, 4.5),
        height_ratios=(2, 1),
        layout="constrained",
    )
    fit, residuals = panels["fit"], panels["residuals"]
    residuals.sharex(fit)
    on_line = np.size(x) == len(x)
    x = np.ravel(x) if on_line else np.arange(len(x))
    order = np.argsort(x)
    x = x[order]
    dots: dict[str, Any] = {"marker": ".", "linestyle": "", "markersize": 4 if len(x) < 1000 else 1}
    for data, model in zip(real_columns(y)[order].T, real_columns(fitted)[order].T, strict=True):
        (line,) = fit.plot(x, data, rasterized=True, **dots)
        fit.plot(x, model, color="black", linewidth=1)
        residuals.plot(x, data - model, color=line.get_color(), rasterized=True, **dots)
    residuals.axhline(0, color="black", linewidth=1)
    if log and x[0] > 0:
        fit.set_xscale("log")
    fit.tick_params(labelbottom=False)
    label(fit, y="data and fit (real and imaginary)" if np.iscomplexobj(y) else "data and fit")
    label(residuals, "x" if on_line else "row", "residuals")
    return panels["curve"]
