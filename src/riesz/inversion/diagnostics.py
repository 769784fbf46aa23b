"""Signs that a fit should not be trusted, in words that name the cause and the remedy."""

from collections.abc import Callable, Iterator
from itertools import compress

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import chdtrc, fdtrc, ndtri, stdtrit

from riesz.checks import Array
from riesz.inversion.thresholds import EXACT, FALSE_ALARMS, LEAST_RATIO, significant
from riesz.operators import Grid

# A correlation r between neighbours multiplies a mean's variance by (1 + r)/(1 − r).
LEAST_CORRELATION = (LEAST_RATIO - 1) / (LEAST_RATIO + 1)
# A fit is taken to leave a stretch of the data at least this share of its degrees of freedom.
LEAST_SHARE = 0.2
# The edge is this share of the domain. Mass piles up there when it holds over twice its share.
EDGE = 0.05
# Residuals with fewer degrees of freedom than this show no pattern.
LEAST_FREEDOM = 5
ROWS_NAMED, NEIGHBOURS = 5, 31


def residual_faults(
    residuals: Array,
    fitted: Array,
    x: Array,
    rows: Array,
    freedom: float,
    stated: float | None,
    curves: int,
    misfit_ratio: float,
    proven_ratio: float,
    unresolved: float,
) -> Iterator[str]:
    """Yield the ways in which one curve's whitened residuals are not plain noise.

    `rows` numbers them as the user does, `stated` is the noise level that the user gave, and
    `misfit_ratio` the factor by which f ≥ 0 has raised them. `proven_ratio` is that factor if it is
    known to be no chance, and otherwise 1. A part of the residuals with a norm up to `unresolved`
    may be the grid's error.
    """
    size, chance, order = len(residuals), FALSE_ALARMS / curves, _order(x)
    parts = np.stack(
        [residuals.real, residuals.imag] if residuals.dtype.kind == "c" else [residuals]
    )
    level = np.sqrt((parts**2).sum() / max(freedom, 1))
    if level < EXACT:
        return
    if freedom >= LEAST_FREEDOM:
        robust = np.maximum(_robust_level(parts, order, freedom), stated or 0)
        # The median deviation has the precision of a standard deviation from 37% of the points.
        limit = -stdtrit(0.37 * freedom, chance / (2 * parts.size)) * robust + unresolved
        yield from _outliers(abs(parts).max(axis=0), robust, limit, x, rows)
        parts = parts.clip(-limit, limit)
    if unresolved**2 > LEAST_CORRELATION * (parts**2).sum():
        return

    factor = widening(residuals[:, None], x, curves)[0]
    if (raised := max(proven_ratio, misfit_ratio if factor > 1 else 1)) > LEAST_RATIO:
        yield (
            f"No f ≥ 0 fits the data: the residuals are {raised:.3g} times those of a signed "
            "fit. Check the sign of y, fit a baseline, widen the domain, or leave out "
            "nonnegative=True."
        )
        return
    if freedom < LEAST_FREEDOM:
        return
    if factor > 1:
        yield (
            f"The residuals are correlated ({(factor**2 - 1) / (factor**2 + 1):.2f} between "
            "neighbours): the noise is not independent, or the model lacks a baseline or a wider "
            "domain. The bands allow for this only roughly."
        )

    third = size // 3
    by_signal = parts[:, np.argsort(abs(fitted))]
    for name, sequence in [("the signal", by_signal), ("x", parts[:, order])]:
        start, end = (
            (side**2).sum() + 1e-290 for side in (sequence[:, :third], sequence[:, -third:])
        )
        # The fit may have spent all of its degrees of freedom on the quieter third.
        loud, ratio = len(parts) * third, max(end / start, start / end)
        quiet = max(loud - (parts.size - freedom), LEAST_SHARE * loud)
        ratio *= quiet / loud
        if ratio > LEAST_RATIO**2 and fdtrc(loud, quiet, ratio) < chance / 4:
            yield (
                f"The noise in the residuals {'grows' if end > start else 'falls'} with {name}, by "
                f"a factor of {ratio**0.5:.1f}, so the bands are uneven in quality. Pass noise= "
                "with a standard deviation for each point."
            )
            break

    if (
        stated
        and level**2 > LEAST_RATIO * stated**2
        and chdtrc(freedom, freedom * (level / stated) ** 2) < chance
    ):
        yield (
            f"The residuals are {level / stated:.3g} times the stated noise, so the bands are too "
            "narrow. Check the noise, or leave it out to have it estimated."
        )


def _robust_level(parts: Array, order: Array, freedom: float) -> Array:
    """Return the noise level at each row, as the median residuals have it."""
    overall = max(np.median(abs(parts)) / ndtri(0.75) * np.sqrt(parts.size / freedom), EXACT)
    # Where the noise is larger than usual, a row must stand out from its neighbours.
    # It goes in as a table, since SciPy's code for one axis errs on some series below the window.
    sizes = abs(parts[:, order]).max(axis=0, keepdims=True)
    (local,) = median_filter(sizes, (1, NEIGHBOURS), mode="mirror")
    return np.maximum(overall, 1.2 * local[np.argsort(order)])


def _outliers(extent: Array, robust: Array, limit: Array, x: Array, rows: Array) -> Iterator[str]:
    outliers = np.flatnonzero(extent > limit)
    if len(outliers):
        worst = outliers[np.argsort(-extent[outliers])][:ROWS_NAMED]
        place = ", ".join(f"{value:.6g}" for value in np.ravel(x[worst[0]]))
        others = f" Of {len(outliers)} such rows, the next are {rows[worst[1:]].tolist()}."
        yield (
            f"An outlier: row {rows[worst[0]]} (counting from 0; x = {place}) is "
            f"{(extent / robust)[worst[0]]:.0f} noise levels from the fit."
            f"{others * (len(worst) > 1)} Remove such rows, or give them a larger noise."
        )


def widening(residuals: Array, x: Array, curves: int | None = None) -> Array:
    """Return by how much each column's correlation, if significant, widens a mean's error."""
    ordered = residuals[_order(x)]
    power = (abs(ordered) ** 2).sum(axis=0)
    correlation = (ordered[1:] * ordered[:-1].conj()).real.sum(axis=0) / (power + 1e-290)
    least = max(LEAST_CORRELATION, significant(curves or residuals.shape[1]) / np.sqrt(len(x)))
    correlation *= (correlation > least) & (power > EXACT**2 * len(x))
    return np.sqrt((1 + correlation) / (1 - np.minimum(correlation, 0.99)))


def _order(x: Array) -> Array:
    return np.lexsort(np.atleast_2d(x.T)[::-1])


def edge_faults(
    grid: Grid,
    open_ends: list[tuple[bool, bool]],
    values: Array,
    strength: Callable[[Array], float],
) -> Iterator[str]:
    """Yield the open ends of the domain at which mass piles up."""
    table = abs(values).reshape(grid.shape)
    for along, axis in enumerate(grid.axes):
        profile = np.moveaxis(table, along, 0).reshape(len(axis), -1).sum(axis=1)
        mass = profile * np.gradient(axis.knots)
        for side, name in compress([(0, "lower"), (-1, "upper")], open_ends[along]):
            near = abs(axis.knots - axis.knots[side]) <= EDGE * axis.span
            share = mass[near].sum() / (mass.sum() + 1e-290)
            # A spectrum should die away at its ends. Another function need only not soar there.
            piled = share > EDGE / 2 if axis.log else share > 6 * EDGE
            part = np.moveaxis(np.moveaxis(table, along, -1) * near, -1, along)
            if piled and profile[side] > profile[near].max() / 2 and strength(part) > significant():
                yield (
                    f"Mass piles up at the {name} edge of the domain{_along(grid, along)}: "
                    f"{share:.0%} of it lies near {axis.nodes[side]:.3g}. Widen the domain, or "
                    "fit a baseline."
                )


def blind_regions(grid: Grid, blindness: Array) -> Iterator[str]:
    """Yield the stretches of the domain that the data cannot see."""
    table = blindness.reshape(grid.shape) > 0.5
    for along, axis in enumerate(grid.axes):
        blind = np.moveaxis(table, along, 0).reshape(len(axis), -1).all(axis=1)
        edges = np.flatnonzero(np.diff(blind, prepend=False, append=False)).reshape(-1, 2)
        stretches = [
            f"from {axis.nodes[start]:.3g} to {axis.nodes[stop - 1]:.3g}"
            for start, stop in edges
            if axis.knots[stop - 1] - axis.knots[start] > EDGE / 2 * axis.span
        ]
        if stretches:
            yield (
                f"The data cannot see the domain {' or '.join(stretches)}{_along(grid, along)}, "
                "so the band is wide there. Narrow the domain, or measure at more x."
            )


def _along(grid: Grid, along: int) -> str:
    return f" in the {('first', 'second')[along]} coordinate" if len(grid.axes) == 2 else ""
