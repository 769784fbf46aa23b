"""From the kernel's fit of a warped target to a prediction of the target's mean.

A kernel is at its worst on rare extreme rows and on rules that involve a few columns at a time,
where trees are at their best. So trees get the share of the prediction that held-out rows call for,
which for most tables is none.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.regression.extrapolation import Continuation, Continued
from riesz.regression.forest import FOLDS, Forest
from riesz.regression.learning.target import TargetWarp
from riesz.regression.rows import Rows
from riesz.regression.solving.expansion import Expansion, HeldOut
from riesz.regression.support import EXACT, tied_ends
from riesz.regression.trend import Trend
from riesz.runtime.devices import namespace, to_host

# Trees need this many rows.
FEWEST_ROWS = 32
# The forest sees at most this many rows and entries of the table, and has this many rounds.
MOST_ROWS, MOST_ENTRIES, ROUNDS = 2**15, 2**21, 16
# A cheap trial comes first. For each stage: its rows, its rounds, and the standard errors by which
# the share must exceed 0. A share won by chance hardly moves the error, but roughens a smooth fit.
STAGES = ((4096, 2, 1.0), (MOST_ROWS, ROUNDS, 2.5))
# Each row adds two nodes of 12 bytes to each tree, which are copied once.
BYTES_PER_ROW = 48 * FOLDS * ROUNDS
# Each further output adds 4 bytes to its leaf.
BYTES_PER_OUTPUT = 8 * FOLDS * ROUNDS


@dataclass(frozen=True, eq=False)
class Readout:
    """The prediction `(1 − share) · clip(warp.inverse(output + shift), *limits) + share · forest`.

    The `shift` turns a median of the targets into their mean, and outside the training rows the
    `continuation` takes over. Only models of release 0.2.0 have a `trend`. The defaults change
    nothing.
    """

    warp: TargetWarp = field(default_factory=TargetWarp)
    shift: float = 0.0
    limits: tuple[float, float] = (-np.inf, np.inf)
    forest: Forest | None = None
    share: float = 0.0
    trend: Trend | None = None
    continuation: Continuation | None = None

    def __call__(self, expansion: Expansion, points: Any) -> Array:
        """The prediction at some points, on the host."""
        continued = self.continued(points)
        means = self.of_kernel(
            to_host(expansion.predict(continued.points if continued else points))
        )
        if self.forest:
            means = self.blend(means, self.forest(to_host(points)))
        if self.trend:
            means = np.clip(self.trend.blend(to_host(points), means), *self.limits)
        if continued:
            moved = np.clip(self.warp.inverse(self.warp(means) + continued.shift), *self.limits)
            means = np.where(continued.shift != 0, moved, means)
        return means

    def continued(self, points: Any) -> Continued | None:
        """What the continuation makes of these points, if any is outside the training rows."""
        return self.continuation(to_host(points)) if self.continuation else None

    def of_kernel(self, outputs: Array) -> Array:
        """The kernel's own prediction."""
        return np.clip(self.warp.inverse(outputs + self.shift), *self.limits)

    def blend(self, of_kernel: Array, of_trees: Array) -> Array:
        """The prediction, given those of the kernel and of the trees."""
        return of_kernel + self.share * (of_trees - of_kernel)

    def output_for(self, predictions: Array) -> Array:
        """The warped centre of the targets that have this mean."""
        return self.warp(predictions) - self.shift

    def errors(self, y: Array, residuals: Array) -> Array:
        """The errors in y of predictions that have these residuals in the warped target."""
        if not self.warp.rate:
            return residuals
        return y - self.warp.inverse(self.warp(y) - residuals + self.shift)


def fit_readout(
    table: Rows,
    held: HeldOut,
    warp: TargetWarp,
    optimism: float,
    budget: int,
    rng: np.random.Generator,
    *,
    indicators: bool = False,
) -> tuple[Readout, HeldOut]:
    """The readout for one target or for classes, and its own residuals on the held rows.

    Trees are grown only within the `budget` of memory.
    """
    (X, y, weights), rows = table[:3], to_host(held.rows)
    outputs = warp(y[rows]) - to_host(held.residuals)
    shift = warp.shift_to_mean(y[rows, 0], outputs[:, 0], weights[rows])
    readout = Readout(warp, shift)
    # An indicator's output beyond 0 or 1 still says how sure its class is.
    if not indicators:
        low, high = tied_ends(y, to_host(held.residuals))
        readout = replace(readout, limits=(float(low[0]), float(high[0])))
    means = readout.of_kernel(outputs)
    # The kernel was learned on these rows, which flatters it beside the trees.
    errors = optimism * (y[rows] - means)
    if trees := _helpful_trees(X, y, weights, rows, errors, budget, rng):
        forest, share, guesses = trees
        readout = replace(readout, forest=forest, share=share)
        means = readout.blend(means, guesses)
    return readout, replace(held, residuals=warp(y[rows]) - readout.output_for(means))


def _helpful_trees(
    X: Array,
    y: Array,
    weights: Array,
    held: Array,
    errors: Array,
    budget: int,
    rng: np.random.Generator,
) -> tuple[Forest, float, Array] | None:
    """A forest, its share and its predictions of the held rows, if it would reduce these errors."""
    per_row = BYTES_PER_ROW + BYTES_PER_OUTPUT * (y.shape[1] - 1)
    room = min(budget, MOST_ROWS * BYTES_PER_ROW)
    most = min(len(y), MOST_ENTRIES // X.shape[1], room // per_row)
    unit = np.ptp(y[held])
    if most < max(FEWEST_ROWS, len(held)) or not 0 < EXACT * unit < np.abs(errors).mean():
        return None
    order = np.r_[held, rng.permutation(np.setdiff1d(np.arange(len(y)), held))]
    for size, rounds, proof in STAGES:
        rows, first = order[: min(size, most)], np.arange(len(held))
        points = to_host(X[namespace(X).asarray(rows)])
        if not np.ptp(points, axis=0).any():
            return None
        forest, guesses = Forest.grow(points, y[rows], weights[rows], first, rounds, rng)
        share, score = _share(errors / unit, (y[held] - guesses) / unit, weights[held])
        if score < proof:
            return None
    return forest, share, guesses.mean(axis=0)


def _share(of_kernel: Array, of_rounds: Array, weights: Array) -> tuple[float, float]:
    """The share that minimises the squared error, and its distance from 0 in standard errors.

    `of_kernel` (n, r) holds the kernel's errors, and `of_rounds` those of each round of trees.
    """
    weights, change = weights / weights.sum(), of_kernel - of_rounds.mean(axis=0)
    # A held row is predicted by one tree in each round, and a new row by the whole forest.
    chance = of_rounds.var(axis=0, ddof=1) * (1 / len(of_rounds) - 1 / (FOLDS * ROUNDS))
    gain, cost = (weights @ (of_kernel * change)).sum(), (weights @ change**2).sum()
    if gain <= 0:
        return 0.0, 0.0
    doubt = np.sqrt((weights @ of_kernel**2) @ (weights @ change**2) * (weights @ weights))
    return float(gain / max(cost - (weights @ chance).sum(), gain)), float(gain / doubt)
