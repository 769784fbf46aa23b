"""The figure of a reconstruction."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator

from riesz import plots
from riesz.checks import Array
from riesz.errors import InputError
from riesz.operators import Impedance
from riesz.operators.base import Labels

# More curves than this are drawn as a map, since their bands would hide one another.
MOST_WITH_BANDS = 8
POINTS_IN_A_CELL = 4


class Measured(NamedTuple):
    """The rows of all the sets, with a column for each curve."""

    x: Array
    y: Array
    fitted: Array
    deviations: Array
    sets: Array
    counts: bool


def draw(f: Any, data: Measured, given: Mapping[str, str], names: Sequence[str], ax: Any) -> Any:
    """Draw a curve with its band and its fit, or a map of a plane or of many curves."""
    axes, t, labels = f.grid.axes, f.grid.nodes, _labels(f.operator, given)
    if len(axes) == 2:
        first, second = axes
        across, up = (side.symbol for side in f.operator.factors() or [f.operator] * 2)
        return plots.density_map(
            first.nodes,
            second.nodes,
            f(t).reshape(*f.grid.shape, -1)[..., 0],
            log=(first.log, second.log),
            xlabel=given.get("t1", f"{across}₁"),
            ylabel=given.get("t2", f"{up}₂"),
            scale_label=labels.f,
            ax=ax,
        )
    if data.y.shape[1] > MOST_WITH_BANDS:
        return _series(t, f(t), axes[0].log, labels, ax)
    is_impedance = isinstance(getattr(f.operator, "parts", [f.operator])[0], Impedance)
    return plots.reconstruction(
        *_smooth(t, [f(t), *f.band(t)]),
        x=data.x,
        y=data.y,
        fitted=data.fitted,
        deviations=data.deviations,
        sets=data.sets,
        view="nyquist" if is_impedance else "counts" if data.counts else "linear",
        data_labels=(labels.x, labels.y),
        log=axes[0].log,
        xlabel=labels.t,
        ylabel=labels.f,
        names=names,
        ax=ax,
    )


def compared(each: Sequence[Any], given: Mapping[str, str], names: Sequence[str]) -> Any:
    """Draw single reconstructions together, each on its own domain."""
    log, labels = each[0].operator.log, _labels(each[0].operator, given)
    if len(each) > MOST_WITH_BANDS:
        ends = np.array([f.operator.domain for f in each])
        t = (np.geomspace if log else np.linspace)(ends.min(), ends.max(), each[0].grid.size)
        values = [np.interp(t, f.grid.nodes, f(f.grid.nodes), np.nan, np.nan) for f in each]
        return _series(t, np.transpose(values), log, labels, None)
    ax, options = None, {"log": log, "xlabel": labels.t, "ylabel": labels.f}
    for count, f in enumerate(each, 1):
        t = f.grid.nodes
        ax = plots.curve(*_smooth(t, [f(t), *f.band(t)]), names=names[:count], ax=ax, **options)
    return ax


def _labels(operator: Any, given: Mapping[str, str]) -> Labels:
    if wrong := set(given) - {*Labels._fields, "t1", "t2"}:
        raise InputError(f"labels has {min(wrong)!r}. Its keys are x, y, t and f, or t1 and t2.")
    labels = operator.labels._replace(t=operator.labels.t or operator.symbol)
    return labels._replace(**{key: given[key] for key in Labels._fields if key in given})


def _series(t: Array, values: Array, log: bool, labels: Labels, ax: Any) -> Any:
    curves = np.arange(values.shape[1])
    return plots.density_map(
        t,
        curves,
        values,
        log=(log, False),
        xlabel=labels.t,
        ylabel="curve",
        scale_label=labels.f,
        ax=ax,
    )


def _smooth(t: Array, curves: Any) -> tuple[Array, Array, Array, Array]:
    """Monotone cubics between the nodes, which add no maximum and cross no zero."""
    places = np.arange(len(t))
    between = np.arange(POINTS_IN_A_CELL * places[-1] + 1) / POINTS_IN_A_CELL
    value, low, high = (
        PchipInterpolator(places, each)(between)
        if np.isfinite(each).all()
        else each[between.astype(int)]
        for each in curves
    )
    return np.interp(between, places, t), value, low, high
