"""Curves with bands, their fit to the data, and maps."""

from collections.abc import Sequence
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
    names: Sequence[str] = (),
    ax: Axes | None = None,
) -> Axes:
    """Draw a curve, or one for each column, with its band. `names` are for the last lines."""
    ax = axes_or_new(ax)
    values, low, high = (real_columns(part) for part in (values, low, high))
    for value, below, above in zip(values.T, low.T, high.T, strict=True):
        (line,) = ax.plot(t, value)
        shade(ax, t, below, above, line.get_color())
    if len(names) > 1:
        for text in ax.legend(ax.lines[-len(names) :], names, frameon=False).get_texts():
            text.set_parse_math(False)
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
    deviations: Array | None = None,
    sets: Array | None = None,
    view: str = "linear",
    data_labels: tuple[str, str] = ("x", "data and fit"),
    log: bool = False,
    ax: Axes | None = None,
    **labels: Any,
) -> Axes:
    """Like `curve`, but a new figure also shows the data, the fit and the residuals.

    Parameters
    ----------
    deviations
        Those of the noise, shaped like y. The residuals are divided by them.
    sets
        The number of each row's set of data, if there are several.
    view : {"linear", "counts", "nyquist"}
        "counts" has a logarithmic axis, and "nyquist" draws −Im y against Re y.
    data_labels
        The names of x and y.
    """
    if ax is None:
        _, panels = plt.subplot_mosaic(
            [["curve", "fit"], ["curve", "residuals"]],
            figsize=(10, 4.5),
            height_ratios=(2, 1),
            layout="constrained",
        )
        ax, on_line = panels["curve"], np.size(x) == len(x)
        x = np.ravel(x) if on_line else np.arange(len(x))
        sets = np.zeros(len(x)) if sets is None else sets
        groups = [np.flatnonzero(sets == each) for each in np.unique(sets)]
        groups = [rows[np.argsort(x[rows])] for rows in groups]
        names = (data_labels[0] if on_line else "row"), data_labels[1]
        if view == "nyquist":
            _nyquist(panels["fit"], y, fitted, groups, names[1])
        else:
            panels["fit"].sharex(panels["residuals"])
            _fit(panels["fit"], x, y, fitted, groups, view, names[1])
        _residuals(panels["residuals"], x, y - fitted, deviations, groups, log, names[0])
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
    scale_label: str = "f",
    ax: Axes | None = None,
) -> Axes:
    """Draw `values[i, j]` at (`first[i]`, `second[j]`) in colour."""
    ax = axes_or_new(ax)
    mesh = ax.pcolormesh(first, second, np.real(values).T, shading="gouraud", rasterized=True)
    ax.figure.colorbar(mesh, ax=ax).set_label(scale_label, parse_math=False)
    ax.set_xscale("log" if log[0] else "linear")
    ax.set_yscale("log" if log[1] else "linear")
    ax.set(xlim=(min(first), max(first)), ylim=(min(second), max(second)))
    label(ax, xlabel, ylabel, title)
    return ax


def _dots(ax: Axes, x: Array, y: Array) -> None:
    ax.plot(x, y, ".", markersize=4 if len(x) < 1000 else 1, rasterized=len(x) >= 1000)


def _fit(
    ax: Axes, x: Array, y: Array, fitted: Array, groups: list[Array], view: str, name: str
) -> None:
    for rows in groups:
        _dots(ax, x[rows], real_columns(y)[rows])
        ax.plot(x[rows], real_columns(fitted)[rows], color="black", linewidth=1)
    if view == "counts":
        ax.set_yscale("symlog", linthresh=1, linscale=0.3)  # so that a count of 0 shows too
        ax.set_ylim(bottom=max(np.min(y.real) / 2, 0))
    ax.tick_params(labelbottom=False)
    label(ax, y=f"{name} (real and imaginary)" if np.iscomplexobj(y) else name)


def _nyquist(ax: Axes, y: Array, fitted: Array, groups: list[Array], name: str) -> None:
    for rows in groups:
        _dots(ax, y[rows].real, -y[rows].imag)
        ax.plot(fitted[rows].real, -fitted[rows].imag, color="black", linewidth=1)
    ax.set_aspect("equal", adjustable="datalim")
    label(ax, f"Re {name}", f"−Im {name}")


def _residuals(
    ax: Axes,
    x: Array,
    residuals: Array,
    deviations: Array | None,
    groups: list[Array],
    log: bool,
    name: str,
) -> None:
    scaled = real_columns(residuals if deviations is None else residuals / deviations)
    for rows in groups:
        _dots(ax, x[rows], scaled[rows])
    if np.iscomplexobj(residuals) and len(ax.lines) == 2:
        ax.legend(["real", "imaginary"], ncols=2, fontsize="small", edgecolor="none")
    ax.axhline(0, color="black", linewidth=1)
    # Evenly spaced data would crowd into the last decade.
    if log and x.min() > 0 and np.median(x) < x.max() / 4:
        ax.set_xscale("log")
    label(ax, name, "residuals" if deviations is None else "residuals / noise")
