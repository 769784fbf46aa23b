"""Choose a kernel and λ for a table."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from riesz.checks import Array
from riesz.gaussian.factorizations.base import MOST_DENSE
from riesz.kernels import Kernel, Linear, Matern, Warped
from riesz.kernels.warps import AxisWarp
from riesz.regression.learning.ascent import Ascent
from riesz.regression.learning.blocks import partition
from riesz.regression.learning.climb import Check, climb
from riesz.regression.learning.family import Family, centres_and_units
from riesz.regression.learning.plain import plain_kernels
from riesz.regression.learning.target import Targets, TargetWarp
from riesz.regression.solving.small import SmallFit
from riesz.runtime.devices import namespace, to_host
from riesz.runtime.threads import serial_blas

# The search reads a random sample of at most this many rows, and this many entries.
MOST_ROWS, MOST_ENTRIES, FEWEST_ROWS = 2**16, 2**22, 1500
# A larger constant feature would round away the rest of the kernel.
LARGEST_CONSTANT = 1e3
# Plain kernels compete on up to this many columns, and are learned from this many rows.
MOST_PLAIN_COLUMNS, PLAIN_ROWS = 4, 256


@dataclass(frozen=True)
class Learned:
    """A kernel, and the λ and the warp of the targets that go with it.

    The rows determined so many of its `parameters`, and `determined` is that number for each row.
    """

    kernel: Kernel
    regularization: float
    determined: float
    warp: TargetWarp = field(default_factory=TargetWarp)
    parameters: float = 0.0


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
    flexible: bool = False,
    sigma: float | None = None,
    groups: Array | None = None,
    vet: Callable[[Kernel], None] = lambda kernel: None,
) -> list[Learned]:
    """Learn kernels for rows X (n, d) without repeats, targets y (n, r) and weights of mean 1.

    The most probable comes first. The others may do better on new groups or at later times.

    `indicators` says that y marks classes, so that only the errors that could change a class count.
    If the fit will have no `intercept`, the kernel gets a constant term in its place.
    If `flexible`, a single output is fitted through the warp that is returned, and its noise may
    depend on the inputs.
    `sigma` and `groups` are as for `Family`.
    `vet` is shown a kernel of the final form before the search, so that it can refuse at once.
    """
    total, xp = len(X), namespace(X)
    X, rows = _sample(X, y, rng)
    y, weights, groups = y[rows], weights[rows], None if groups is None else groups[rows]
    columns, y = np.flatnonzero(np.ptp(X, axis=0)), y[:, np.ptp(y, axis=0) > 0]
    if not columns.size or not y.size:
        return [Learned(Matern(1.5, float(np.ptp(X, axis=0).max()) or 1.0), 1.0, 0.0)]
    centres, units = centres_and_units(y)
    known = None if sigma is None else sigma / units
    family = Family(X[:, columns], weights, xp, known, groups, flexible)
    targets = Targets((y - centres) / units, flexible)
    ascent, order = Ascent(family, targets, rng), rng.permutation(len(X))
    vet(family.kernel(ascent.parameters.values, columns)[0])
    best, early = climb(ascent, order, indicators, progress)

    def learned(check: Check) -> Learned:
        kernel, noise = family.kernel(check.values, columns)
        warp = TargetWarp()
        if targets.warped:
            warp = targets.warp(check.values, float(centres[0]), float(units[0]))
        return Learned(kernel, noise / total, check.determined, warp, check.determined * len(X))

    found = [learned(best)]
    if len(columns) <= MOST_PLAIN_COLUMNS and total <= MOST_DENSE and not indicators:
        plain = plain_kernels(X, columns, order[:PLAIN_ROWS], targets.y, weights, known)
        # Its length scales, amplitude and noise are judged by the rows that the fit leaves free.
        count = len(columns) + 2
        found += [
            Learned(kernel, noise / total, count / max(total - dimension, 1), parameters=count)
            for kernel, noise, dimension in plain
        ]
    # Only the family has allowed for the levels of groups.
    if len(found) > 1 and groups is None:
        blocks, z = partition(family.points(best.values)), targets.at(best.values, slice(None))[0]
        score = partial(_score, X, weights, known, blocks)
        found.sort(key=lambda each: -score(each, z if each.warp.rate else targets.y))
    found.append(learned(early))
    if intercept:
        return found
    level = np.full((1, 2), min(np.abs(centres / units).max(), LARGEST_CONSTANT))
    constant = Warped(Linear(), AxisWarp(columns[:1], np.array([[0.0, 1.0]]), level))
    return [replace(each, kernel=each.kernel + constant) for each in found]


def _score(
    X: Array, weights: Array, sigma: Array | None, blocks: list[Array], each: Learned, y: Array
) -> float:
    """The log evidence of the blocks, less the half that each fitted parameter adds by chance."""
    ridge = each.regularization * len(X)
    fits = (SmallFit(each.kernel, X[b], y[b], weights[b], ridge, sigma=sigma) for b in blocks)
    return sum(fit.posterior.evidence.log_evidence.sum() for fit in fits) - each.parameters / 2


def _sample(X: Array, y: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The rows to learn from, on the host, and their numbers.

    They are sorted, so that the table's own order hardly counts.
    """
    rows, size = np.arange(len(X)), min(MOST_ROWS, max(MOST_ENTRIES // X.shape[1], FEWEST_ROWS))
    if len(X) > size:
        rows = rng.choice(len(X), size, replace=False)
        X = X[namespace(X).asarray(rows)]
    X = to_host(X)
    order = np.lexsort([y[rows, 0], X[:, -1], X[:, 0]])
    return X[order], rows[order]
