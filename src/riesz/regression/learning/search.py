"""Choose a kernel and λ for a table."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from riesz.checks import Array
from riesz.kernels import Kernel, Linear, Matern, Warped
from riesz.kernels.warps import AxisWarp
from riesz.regression.learning.ascent import Ascent
from riesz.regression.learning.climb import climb
from riesz.regression.learning.family import Family, centres_and_units
from riesz.regression.learning.target import Targets, TargetWarp
from riesz.runtime.devices import namespace, to_host
from riesz.runtime.threads import serial_blas

# The search reads a random sample of at most this many rows, and this many entries.
MOST_ROWS, MOST_ENTRIES, FEWEST_ROWS = 2**16, 2**22, 1500
# A larger constant feature would round away the rest of the kernel.
LARGEST_CONSTANT = 1e3


@dataclass(frozen=True)
class Learned:
    """A kernel, and the λ and the warp of the targets that go with it.

    `determined` is the number of its parameters that the rows determined, over the number of rows.
    """

    kernel: Kernel
    regularization: float
    determined: float
    warp: TargetWarp = field(default_factory=TargetWarp)


@serial_blas()
def learn_kernel(
    X: Array,
    y: Array,
    weights: Array,
    rng: np.random.Generator,
    progress: Callable[[int, int], None] = lambda done, total: None,
    *,
    indicators: bool = False,
    intercept: bool = True,
    warped: bool = False,
    vet: Callable[[Kernel], None] = lambda kernel: None,
) -> Learned:
    """Learn a kernel for rows X (n, d) without repeats, targets y (n, r) and positive weights.

    `indicators` says that y marks classes, so that only the errors that could change a class count.
    If the fit will have no `intercept`, the kernel gets a constant term in its place.
    With `warped`, a single output is to be fitted through the warp that is returned.
    `vet` is shown a kernel of the final form before the search, so that it can refuse at once.
    """
    total, xp = len(X), namespace(X)
    X, y, weights = _sample(X, y, weights / weights.mean(), rng)
    columns, y = np.flatnonzero(np.ptp(X, axis=0)), y[:, np.ptp(y, axis=0) > 0]
    if not columns.size or not y.size:
        return Learned(Matern(1.5, float(np.ptp(X, axis=0).max()) or 1.0), 1.0, 0.0)
    centres, units = centres_and_units(y)
    family = Family(X[:, columns], weights, xp)
    targets = Targets((y - centres) / units, warped)
    ascent = Ascent(family, targets, rng)
    vet(family.kernel(ascent.parameters.values, columns)[0])
    best = climb(ascent, rng.permutation(len(X)), indicators, progress)
    kernel, noise = family.kernel(best.values, columns)
    if not intercept:
        level = np.full((1, 2), min(np.abs(centres / units).max(), LARGEST_CONSTANT))
        kernel += Warped(Linear(), AxisWarp(columns[:1], np.array([[0.0, 1.0]]), level))
    warp = TargetWarp()
    if targets.warped:
        warp = targets.warp(best.values, float(centres[0]), float(units[0]))
    return Learned(kernel, noise / total, best.determined, warp)


def _sample(X: Array, y: Array, weights: Array, rng: np.random.Generator) -> list[Array]:
    """The rows to learn from, on the host, sorted so that the table's own order hardly counts."""
    arrays = [X, y, weights]
    size = min(MOST_ROWS, max(MOST_ENTRIES // X.shape[1], FEWEST_ROWS))
    if len(X) > size:
        rows = rng.choice(len(X), size, replace=False)
        arrays = [array[namespace(array).asarray(rows)] for array in arrays]
    X, y, weights = map(to_host, arrays)
    order = np.lexsort([y[:, 0], X[:, -1], X[:, 0]])
    return [X[order], y[order], weights[order]]
