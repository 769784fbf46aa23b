"""Signs that a fit should not be trusted, in words that name the cause and the remedy."""

from collections.abc import Callable, Iterator
from itertools import compress

import numpy as np
from scipy.special import chdtrc

from riesz.checks import Array
from riesz.gaussian.noise.residuals import LEAST_FREEDOM
from riesz.gaussian.significance import FALSE_ALARMS
from riesz.inversion.thresholds import (
    EXACT,
    LEAST_CORRELATION,
    LEAST_RATIO,
    significant,
)
from riesz.operators import Grid

# The edge is this share of the domain. Mass piles up there when it holds over twice its share.
EDGE = 0.05


def residual_faults(
    residuals: Array,
    x: Array,
    freedom: float,
    stated: float | None,
    curves: int,
    misfit_ratio: float,
    proven_ratio: float,
    unresolved: float,
) -> Iterator[str]:
    """Yield the signs in one curve's whitened residuals that the model does not suit the data.

    `stated` is the noise level that the user gave, and `misfit_ratio` the factor by which f ≥ 0 has
    raised the residuals. `proven_ratio` is that factor if it is known to be no chance, and
    otherwise 1. A part of the residuals with a norm up to `unresolved` may be the grid's error.
    """
    if freedom < 0 and not stated:
        yield (
            "The fit passes through every point, so nothing shows the noise, and the bands may be "
            'far too narrow. Give noise=, or noise="poisson" for counts.'
        )
    misfit = np.sum(abs(residuals) ** 2)
    level = np.sqrt(misfit / max(freedom, 1))
    if level < EXACT or unresolved**2 > LEAST_CORRELATION * misfit:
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
            "neighbours) beyond what the noise model holds. The model may lack a baseline or a "
            "wider domain. The bands allow for this only roughly."
        )
    if (
        stated
        and level**2 > LEAST_RATIO * stated**2
        and chdtrc(freedom, freedom * (level / stated) ** 2) < FALSE_ALARMS / curves
    ):
        yield (
            f"The residuals are {level / stated:.3g} times the stated noise, so the bands are too "
            "narrow. Check the noise, or leave it out to have it estimated."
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
