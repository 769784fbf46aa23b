"""The figure of a reconstruction."""

from typing import Any

import numpy as np

from riesz import plots
from riesz.checks import Array

# More curves than this are drawn as a map, since their bands would hide one another.
MOST_WITH_BANDS = 8


def draw(f: Any, x: Array, y: Array, fitted: Array, ax: Any) -> Any:
    """Draw a curve with its band and its fit, or a map of a plane or of many curves."""
    axes, t = f.grid.axes, f.grid.nodes
    labels: dict[str, Any] = {"title": f.operator.name, "xlabel": f.operator.symbol, "ax": ax}
    if len(axes) == 2:
        values = f(t).reshape(*f.grid.shape, -1)[..., 0]
        first, second = axes
        across, up = (side.symbol for side in f.operator.factors() or [f.operator] * 2)
        labels |= {"xlabel": f"{across}₁", "ylabel": f"{up}₂", "log": (first.log, second.log)}
        return plots.density_map(first.nodes, second.nodes, values, **labels)
    (axis,) = axes
    if y.shape[1] > MOST_WITH_BANDS:
        labels |= {"ylabel": "curve", "log": (axis.log, False)}
        return plots.density_map(t, np.arange(y.shape[1]), f(t), **labels)
    return plots.reconstruction(
        t, f(t), *f.band(t), x=x, y=y, fitted=fitted, log=axis.log, **labels
    )
