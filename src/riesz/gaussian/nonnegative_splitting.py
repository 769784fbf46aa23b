"""Non-negative minima of quadratics that are too large for an active-set method."""

from collections.abc import Callable

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg

# Over-relaxation by nearly 2 about halves the number of steps.
RELAXATION = 1.7
# Newton's method needs a handful of steps from a nearby start, and rarely over 20 from afar.
MOST_NEWTON_STEPS = 50


def split(
    constrained: Callable[[Array], Array],
    smooth: Callable[[Array], Array],
    state: Array,
    tolerance: float,
    most_steps: int,
) -> tuple[Array, bool]:
    """Minimise p(f) + q(f) by Douglas–Rachford splitting, for each column.

    `constrained(v)` minimises p(f) + ρ‖f − v‖², and `smooth(v)` does so for q with the same ρ.
    It ends when the two agree to this relative tolerance.

    Returns
    -------
    The answer of `constrained`, and whether the tolerance was met.

    Examples
    --------
    >>> centre = np.array([-1.0, 2.0])
    >>> f, _ = split(lambda v: v.clip(0), lambda v: (v + centre) / 2, 0 * centre, 1e-12, 99)
    >>> f.round(9)
    array([0., 2.])
    """
    for _ in range(most_steps):
        answer = constrained(state)
        gap = smooth(2 * answer - state) - answer
        state = state + RELAXATION * gap
        # The answer may be zero, and then the state sets the scale.
        scale = max(np.linalg.norm(answer), tolerance * np.linalg.norm(state))
        if np.linalg.norm(gap) <= tolerance * scale:
            return answer, True
    return answer, False


def nearest_fit(
    columns: Array,
    y: Array,
    v: Array,
    penalty: float,
    dual: Array,
    times: Callable[[Array], Array] | None = None,
) -> tuple[Array, Array]:
    """Minimise ‖columnsᵀ f − y‖² + penalty·‖f − v‖² over f ≥ 0, for few measurements of many f.

    The answer is max(0, v + columns @ α), and Newton's method finds α from the start `dual`, as
    in Butler, Reeds and Dawson's method. Returns f and α. `times` is a quicker `columns.dot`.

    Examples
    --------
    >>> f, _ = nearest_fit(np.ones((2, 1)), np.ones(1), np.array([3.0, 0.0]), 1.0, np.zeros(1))
    >>> f.round(9)
    array([2., 0.])
    """
    times = times or columns.dot
    level = v + times(dual)
    for _ in range(MOST_NEWTON_STEPS):
        free = level > 0
        active = columns[free]
        rest = penalty * dual - y
        hessian = active.T @ active
        hessian.flat[:: len(y) + 1] += penalty + 1e-14 * hessian.trace()
        step = -linalg.cho_solve(linalg.cholesky(hessian), level[free] @ active + rest)
        change = times(step)
        exact = np.array_equal(level + change > 0, free)
        length = (
            1.0
            if exact
            else _line_minimum(level, change, float(rest @ step), float(penalty * step @ step))
        )
        dual, level = dual + length * step, level + length * change
        if exact:
            break
    return np.maximum(level, 0), dual


def _line_minimum(level: Array, change: Array, slope: float, curvature: float) -> float:
    """Return the s ≤ 1 that minimises ½‖max(0, level + s·change)‖² + slope·s + ½curvature·s²."""
    # Entries that are negative at both ends take no part, and they are usually most.
    matters = (level > 0) | (level + change > 0)
    level, change, length = level[matters], change[matters], 1.0
    for _ in range(20):
        on = change * (level + length * change > 0)
        better = min(-(on @ level + slope) / (on @ change + curvature), 1.0)
        if abs(better - length) <= 1e-3 * length:
            break
        length = better if better > 0 else length / 4
    return length
