"""Profile intervals: the range of a functional over all f whose cost is near the least.

The cost is twice the negative log density, and the budget above its least value is the square of a
quantile, as in a likelihood-ratio test. By Lagrange's rule, an end of the range minimises the cost
less a multiple of the functional, the tilt. So the tilt is raised until the budget is spent. For
intervals under f ≥ 0 see Rust and O'Leary, J. Comput. Graph. Stat. 3 (1994).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.gaussian.tolerances import ACCURACY

# A walk ends once it has gone all but this share of the way, which is about two standard errors.
CLOSE_ENOUGH = ACCURACY / 2
MOST_STEPS = 12
# The least and the greatest factor on the tilt in a step outwards.
GROWTH = (1.5, 5.0)

# Maps f to a functional's value, and the direction in which it rises.
Functional = Callable[[Array], tuple[float, Array]]
# Maps a direction and a tilt along it to the best f and the cost that it adds. The tilt is in
# standard deviations, so that without a constraint that cost would be its square.
Tilted = Callable[[Array, float], tuple[Array, float]]


class Trial(NamedTuple):
    tilt: float
    way: float  # the root of the share of the budget that is spent
    value: float


def profile_limit(
    tilted: Tilted,
    functional: Functional,
    mode: Array,
    side: int,
    budget: float,
    overshoot: float = CLOSE_ENOUGH,
) -> float:
    """Return the lower end for side −1, and the upper for +1. It is NaN if there is none.

    The end is interpolated, from a trial that went no further past it than `overshoot`.

    Examples
    --------
    >>> def tilted(direction, tilt):  # a normal law of mean 1 and deviation 3
    ...     return 1 + 3 * tilt * direction, tilt**2
    >>> float(profile_limit(tilted, lambda f: (f[0], np.ones(1)), np.ones(1), -1, budget=4))
    -5.0
    """
    (value, direction), tilt = functional(mode), np.sqrt(budget)
    inside, outside = Trial(0, 0, value), None
    for _ in range(MOST_STEPS):
        if np.isnan(value) or not direction.any():
            return value
        f, cost = tilted(side * direction, tilt)
        value, direction = functional(f)
        trial = Trial(tilt, np.sqrt(max(cost, 0) / budget), value)
        inside, outside = (trial, outside) if trial.way < 1 else (inside, trial)
        if -CLOSE_ENOUGH < trial.way - 1 < overshoot:
            break
        if outside is None:
            tilt *= np.clip(1.2 / (trial.way + 1e-9), *GROWTH)
        else:
            # False position, kept off the ends of the bracket so that it shrinks from both.
            share = np.clip(_share(inside, outside), 0.15, 0.85)
            tilt = inside.tilt + share * (outside.tilt - inside.tilt)
    if outside is None:
        return inside.value
    return inside.value + _share(inside, outside) * (outside.value - inside.value)


def _share(inside: Trial, outside: Trial) -> float:
    return (1 - inside.way) / (outside.way - inside.way)
