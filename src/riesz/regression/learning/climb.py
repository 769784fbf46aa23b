"""How long the search goes on, and which of its kernels it keeps.

The evidence gives the direction of each step, and the leave-one-out error of some rows says when to
stop. The evidence alone can rise while predictions get worse, as when most targets are equal and it
dwells on those.
"""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from riesz.checks import Array
from riesz.gaussian.hyperparameters import Values
from riesz.regression.learning.ascent import CHECK_EVERY, WARM_UP, Ascent
from riesz.regression.learning.blocks import MOST_WHOLE

# The most steps at the full rate.
MOST_STEPS = 160
# A leap is taken if its error is this many times smaller.
CLEARLY_BETTER = 1.05
# An indicator's residual counts only beyond this, halfway to where the class would change.
HARMLESS = 0.25


@dataclass(frozen=True)
class Plan:
    """The schedule of a search.

    Attributes
    ----------
    fewest : the fewest steps at the full rate.
    gain : they go on while the last two checks beat all the others by this factor.
    cooling : the rate then falls to zero over this many times the steps taken, to shed their noise.
    margin : an earlier kernel is kept if its error is this many times smaller than the last one's.
    """

    fewest: int
    gain: float
    cooling: float
    margin: float


# By whether the table is one block, and whether the targets are indicators of classes. Most of what
# the evidence finds in indicators moves no boundary, so there the search must prove its worth.
PLANS = {
    (True, False): Plan(30, 1.02, 0.7, CLEARLY_BETTER),
    (False, False): Plan(50, 1.02, 1.2, CLEARLY_BETTER),
    (True, True): Plan(10, 1.1, 0.5, 1 / CLEARLY_BETTER),
    (False, True): Plan(30, 1.04, 0.7, 1 / CLEARLY_BETTER),
}
# Beyond this many rows the solve is the main cost, so real targets get a longer search.
MANY_ROWS, LONG_PLAN = 10_000, Plan(60, 1.02, 1.4, CLEARLY_BETTER)


@dataclass(frozen=True, eq=False)
class Check:
    """Some values, their leave-one-out error, and how many of them each row has determined."""

    values: Values
    error: float
    determined: float

    @property
    def penalised(self) -> float:
        """Akaike's final prediction error, √((n + p)/(n − p)) times as large, to first order."""
        return self.error * (1 + self.determined)


def climb(
    ascent: Ascent, order: Array, indicators: bool, progress: Callable[[int, int], None]
) -> tuple[Check, Check]:
    """Run the ascent, checking the first rows of this random order.

    Returns the best values, and those after its first steps, which are simpler.
    """
    parameters, plan, rows = ascent.parameters, PLANS[ascent.whole, indicators], order[:MOST_WHOLE]
    if len(order) > MANY_ROWS and not indicators:
        plan = LONG_PLAN

    def check(values: Values) -> Check:
        error = _error(*ascent.held_out(values, rows), indicators)
        return Check(deepcopy(values), error, parameters.effective_number / len(order))

    checks = [check(parameters.values)]
    while parameters.steps < (MOST_STEPS if _gain(checks) > plan.gain else plan.fewest):
        for _ in range(CHECK_EVERY):
            ascent.step(1)
            total = (1 + plan.cooling) * max(parameters.steps, plan.fewest)
            progress(parameters.steps, round(total))
        checks.append(check(parameters.values))
        if parameters.steps == WARM_UP:
            leaps = map(check, ascent.family.leaps(parameters.values))
            parameters.move_to(_best(checks[-1], leaps, CLEARLY_BETTER).values)
    ascent.judge_warp()
    cooling = round(plan.cooling * parameters.steps)
    for left in range(cooling, 0, -1):
        ascent.step(left / cooling)
        progress(parameters.steps, parameters.steps + left - 1)

    # A kernel that suits many rows may do badly on a few of them, so it gets more slack.
    margin = plan.margin * CLEARLY_BETTER ** max(0, np.log(len(order) / len(rows)) - 1)
    return _best(check(parameters.values), checks, margin), checks[1]


def _error(y: Array, residuals: Array, indicators: bool) -> float:
    """The root mean square of the residuals that matter, given standardised targets."""
    if indicators:
        # The targets are centred, so a residual of the target's sign points to the wrong side.
        towards_wrong = residuals * np.sign(y) / np.maximum(np.ptp(y, axis=0), 1)
        return float(np.sqrt(np.mean(np.maximum(towards_wrong - HARMLESS, 0) ** 2)))
    squares = (residuals**2).mean(axis=0) + np.finfo(float).tiny
    return float(np.exp(np.log(squares).mean() / 2))


def _gain(checks: list[Check]) -> float:
    errors = [check.penalised for check in checks]
    recent = max(len(errors) - 2, 1)
    return min(errors[:recent]) / max(min(errors[recent:], default=np.inf), np.finfo(float).eps)


def _best(favourite: Check, others: Iterable[Check], margin: float) -> Check:
    """The favourite, unless another should do better on new rows by this factor."""
    return min(
        (favourite, *others),
        key=lambda check: check.penalised * (1 if check is favourite else margin),
    )
