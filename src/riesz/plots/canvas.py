"""What every figure shares: new axes, labels and saving."""

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from riesz.checks import Array

# Pale enough for a line to show through, and for several bands to overlap.
BAND_OPACITY = 0.25
# Matplotlib's colour cycle has ten colours, after which curves cannot be told apart.
MOST_CURVES = 10


def axes_or_new(ax: Axes | None) -> Axes:
    """Return the given axes, or those of a new figure."""
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def label(ax: Axes, x: str = "", y: str = "", title: str = "") -> None:
    """Label the axes. A column called `cost ($) in $k` is text, not a formula."""
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    ax.set_title(title, parse_math=False, fontsize="medium")
    ax.spines[["top", "right"]].set_visible(False)


def shade(ax: Axes, t: Array, low: Array, high: Array, colour: Any) -> None:
    """Draw the band of one curve."""
    ax.fill_between(t, low, high, color=colour, alpha=BAND_OPACITY, linewidth=0)


def real_columns(values: Array) -> Array:
    """One column for each real curve (a complex one gives two), with gaps for infinities."""
    columns = np.asarray(values).reshape(len(values), -1)
    if np.iscomplexobj(columns):
        columns = np.stack([columns.real, columns.imag], axis=2).reshape(len(values), -1)
    columns = columns[:, :MOST_CURVES]
    return np.where(np.isfinite(columns), columns, np.nan)


def save(ax: Axes, path: Path) -> None:
    """Write the whole figure that holds these axes, in the format that the suffix names."""
    figure: Any = ax.get_figure()
    figure.savefig(path, dpi=150)
    plt.close(figure)
