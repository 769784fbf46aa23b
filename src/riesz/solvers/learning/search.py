"""Choose a kernel and λ for a table.

The evidence gives the direction of each step, and the leave-one-out error of some rows says how
long to go on. The evidence alone can rise while predictions get worse, as when most targets are
equal and it dwells on those.
"""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from riesz.checks import Array
from riesz.engines.devices import namespace, to_host
from riesz.engines.threads import serial_blas
from riesz.kernels import Kernel, Matern
from riesz.solvers.learning.ascent import WARM_UP, Ascent
from riesz.solvers.learning.blocks import MOST_WHOLE
from riesz.solvers.learning.family import Family, centres_and_units
from riesz.solvers.learning.parameters import Values

# The search reads a random sample of at most this many rows, and this many entries.
MOST_ROWS, MOST_ENTRIES, FEWEST_ROWS = 2**16, 2**22, 1500
# Steps between two checks of the leave-one-out error.
CHECK_EVERY = 10
# Steps at the full rate: the fewest for a table of one block and for a larger one, and the most.
FEWEST_STEPS_WHOLE, FEWEST_STEPS, MOST_STEPS = 30, 60, 160
# They go on while the last two checks gain this factor on all before them.
PROGRESS = 1.02
# The rate then falls to zero over this many times the steps taken, which averages out their noise.
COOLING_WHOLE, COOLING = 0.7, 1.4
# An earlier kernel, or a leap, is taken if its error is this many times smaller.
CLEARLY_BETTER = 1.05
# With p parameters determined by n rows, errors on new rows of small real tables were about
# 1 + OPTIMISM · p/n times the leave-one-out errors.
OPTIMISM, MOST_OPTIMISM = 0.8, 1.5


@dataclass(frozen=True)
class Learned:
    """A kernel and the λ that goes with it.

    Errors on new rows are `optimism` times the leave-one-out errors of the rows that chose it.
    """

    kernel: Kernel
    regularization: float
    optimism: float


@serial_blas()
def learn_kernel(
    X: Array,
    y: Array,
    weights: Array,
    rng: np.random.Generator,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Learned:
    """Learn a kernel for rows X (n, d) without repeats, targets y (n, r) and positive weights."""
    total, xp = len(X), namespace(X)
    X, y, weights = _sample(X, y, weights / weights.mean(), rng)
    columns, y = np.flatnonzero(np.ptp(X, axis=0)), y[:, np.ptp(y, axis=0) > 0]
    if not columns.size or not y.size:
        return Learned(Matern(1.5, float(np.ptp(X, axis=0).max()) or 1.0), 1.0, 1.0)
    centres, units = centres_and_units(y)
    family = Family(X[:, columns], weights, xp)
    ascent = Ascent(family, xp.asarray((y - centres) / units), rng)
    best = _climb(ascent, family, rng.permutation(len(X)), progress)
    kernel, noise = family.kernel(best.values, columns)
    return Learned(kernel, noise / total, best.optimism)


@dataclass(frozen=True, eq=False)
class _Check:
    error: float
    values: Values
    optimism: float


def _climb(
    ascent: Ascent, family: Family, rows: Array, progress: Callable[[int, int], None]
) -> _Check:
    parameters, count, rows = ascent.parameters, len(rows), rows[:MOST_WHOLE]

    def check(values: Values) -> _Check:
        squares = to_host(ascent.evidence(values, rows).residuals ** 2).mean(axis=0)
        error = np.exp(np.log(squares + np.finfo(float).tiny).mean() / 2)
        optimism = min(1 + OPTIMISM * parameters.effective_number / count, MOST_OPTIMISM)
        return _Check(error, deepcopy(values), optimism)

    fewest, ratio = (FEWEST_STEPS_WHOLE, COOLING_WHOLE) if ascent.whole else (FEWEST_STEPS, COOLING)
    checks = [check(parameters.values)]
    while parameters.steps < fewest or (parameters.steps < MOST_STEPS and _gaining(checks)):
        for _ in range(CHECK_EVERY):
            ascent.step(1)
            progress(parameters.steps, round((1 + ratio) * max(parameters.steps, fewest)))
        checks.append(check(parameters.values))
        if parameters.steps == WARM_UP:
            leap = _best(checks[-1], map(check, family.leaps(parameters.values)), CLEARLY_BETTER)
            parameters.move_to(leap.values)
    cooling = round(ratio * parameters.steps)
    for left in range(cooling, 0, -1):
        ascent.step(left / cooling)
        progress(parameters.steps, parameters.steps + left - 1)
    # A kernel that suits many rows may do badly on the few that are checked, so it gets more slack.
    margin = CLEARLY_BETTER ** max(1, np.log(count / len(rows)))
    return _best(check(parameters.values), checks, margin)


def _gaining(checks: list[_Check]) -> bool:
    errors = [check.error for check in checks]
    return PROGRESS * min(errors[-2:]) < min(errors[:-2], default=np.inf)


def _best(favourite: _Check, others: Iterable[_Check], margin: float) -> _Check:
    """The favourite, unless another should do better on new rows by this factor."""
    return min(
        (favourite, *others),
        key=lambda check: check.error * check.optimism * (1 if check is favourite else margin),
    )


def _sample(X: Array, y: Array, weights: Array, rng: np.random.Generator) -> list[Array]:
    """The rows to learn from, on the host, sorted so that the table's own order hardly counts."""
    arrays = [X, y, weights]
    size = min(MOST_ROWS, max(MOST_ENTRIES // X.shape[1], FEWEST_ROWS))
    if len(X) > size:
        rows = namespace(X).asarray(rng.choice(len(X), size, replace=False))
        arrays = [array[rows] for array in arrays]
    X, y, weights = map(to_host, arrays)
    order = np.lexsort([y[:, 0], X[:, -1], X[:, 0]])
    return [X[order], y[order], weights[order]]
