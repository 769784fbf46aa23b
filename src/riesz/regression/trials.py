"""Rehearsals of what the model will be asked: new groups, later times, and rows outside the data.

A trial fits some of the rows. It then leaves out whole groups, all that follows an origin, or the
extreme rows, and predicts them as the model predicts new rows of that kind.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.kernels import Kernel
from riesz.regression.extrapolation import Continuation
from riesz.regression.inputs import Inputs
from riesz.regression.learning.family import MOST_LEAPS, ROWS_PER_LABEL
from riesz.regression.options import Options
from riesz.regression.rows import Prior, Rows
from riesz.regression.solving.precomputed import Precomputed
from riesz.regression.solving.small import SmallFit
from riesz.runtime.devices import to_host

# Groups are left out in this many folds. A trial on part of a table has at least so many of them.
FOLDS, FEWEST_GROUPS = 10, 64
# Forecasts start at these quantiles of the times, and reach over this share of the rows.
ORIGINS, REACH = np.linspace(0.5, 0.9, 9), 0.25
# The share of the rows that are left out as extreme.
EXTREME = 0.25


class Errors(NamedTuple):
    """Rows of the table, their points as predicted, their residuals (m, r), and how far out."""

    rows: Array
    points: Any
    residuals: Array
    distances: Array


class Trial:
    """The rows of a table that have these numbers, with warped targets in each output's unit."""

    def __init__(
        self,
        options: Options,
        table: Rows,
        inputs: Inputs,
        prior: Prior,
        numbers: Array,
        unit: Array,
    ) -> None:
        self._numbers, self.unit, self._inputs = numbers, unit, inputs
        self._intercept, self._continued = options.intercept, options.has_readout(table.y)
        X, kernel = table.points(numbers), prior.kernel
        if not isinstance(kernel, Kernel):
            X, kernel = np.arange(len(numbers)), Precomputed(X[:, numbers])
        z = prior.warp(table.y[numbers])
        z = (z - options.intercept * z[0]) / unit
        weights = table.precisions(prior.noise)[0][numbers]
        self.rows = Rows(X, z, weights, table.structure[numbers], table.has_columns)
        self._kernel, self.given_time = kernel, given_time(table)
        self.times, self.optimism = time_features(table, inputs), prior.optimism
        self.numberings = _numberings(table, X, inputs, self.times) if table.has_columns else {}

    def fit(self, ridge: float) -> SmallFit:
        X, z, weights = self.rows[:3]
        return SmallFit(self._kernel, X, z, weights, ridge, intercept=self._intercept)

    def asked(self, fit: SmallFit) -> list[Errors]:
        """The errors for the groups and the times that the user has given."""
        structure, found = self.rows.structure, []
        if structure.groups is not None:
            found.append(self.new_groups(fit, structure.groups, structure.group_column))
        if structure.times is not None:
            found.append(self.forecasts(fit, structure.times))
        return found

    def new_groups(self, fit: SmallFit, groups: Array, column: str | None) -> Errors:
        """The rows of a group that is left out get the features of an unknown label."""
        folds, X = np.unique(groups, return_inverse=True)[1] % FOLDS, self.rows.X
        if column in self.rows.structure.labels:
            X = self._inputs.without_label(X, str(column))
        parts = (np.flatnonzero(folds == fold) for fold in range(folds.max() + 1))
        return self._joined(
            Errors(held, X[held], fit.without(held, held, X[held]), 0.0 * held) for held in parts
        )

    def forecasts(self, fit: SmallFit, times: Array) -> Errors:
        """Rolling origins. Distances are in the unit of the times."""
        ordered = np.sort(times)
        origins = np.minimum(np.quantile(times, ORIGINS, method="lower"), np.unique(times)[-2])

        def after(origin: float) -> Errors:
            first = int(ordered.searchsorted(origin, "right"))
            end = ordered[min(first + int(REACH * len(times)), len(times) - 1)]
            held = np.flatnonzero((origin < times) & (times <= end))
            return self._outside(fit, times > origin, held, times[held] - origin)

        return self._joined(map(after, np.unique(origins)))

    def extremes(self, fit: SmallFit, scales: Array) -> Errors | None:
        """Leave out the rows that are most extreme in columns that have these scales."""
        X = self.rows.X
        sizes = (abs(X - np.median(X, axis=0)) * scales).max(axis=1)
        if not (outer := sizes > np.quantile(sizes, 1 - EXTREME)).any():
            return None
        beyond = X[outer] - np.clip(X[outer], X[~outer].min(axis=0), X[~outer].max(axis=0))
        distances = np.linalg.norm(beyond * scales, axis=1)
        return self._joined([self._outside(fit, outer, np.flatnonzero(outer), distances)])

    def _outside(self, fit: SmallFit, removed: Array, held: Array, distances: Array) -> Errors:
        points, continued = self.rows.X[held], None
        if self._continued:
            known = self.rows.take(np.flatnonzero(~removed))
            continuation = Continuation.fit(known, known.y[:, 0], self.times)
            continued = continuation and continuation(points)
        moved, shift = (continued.points, continued.shift) if continued else (points, 0)
        residuals = fit.without(np.flatnonzero(removed), held, moved) - shift
        return Errors(held, points, residuals, distances)

    def _joined(self, parts: Iterable[Errors]) -> Errors:
        rows, points, residuals, distances = zip(*parts, strict=True)
        joined = np.vstack(points) if self.rows.has_columns else None
        return Errors(
            self._numbers[np.concatenate(rows)],
            joined,
            np.vstack(residuals),
            np.concatenate(distances),
        )


def trial_rows(table: Rows, most: int, rng: np.random.Generator) -> Array:
    """Random rows. Where groups are given they are of whole groups, unless those are few."""
    order, groups = rng.permutation(len(table.y)), table.structure.groups
    for codes in table.structure.labels.values():
        order = order[codes[order] >= 0]
    if groups is not None and len(order) > most:
        order = order[np.argsort(rng.permutation(groups.max() + 1)[groups[order]], kind="stable")]
        starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
        places = np.arange(len(order)) - starts.repeat(np.diff(starts, append=len(order)))
        order = order[places < most // min(len(starts), FEWEST_GROUPS)]
    order, times = order[:most], table.structure.times
    # The first and the last time are always there, so that there is something to forecast.
    return np.union1d(order, order[:0] if times is None else [times.argmin(), times.argmax()])


def _numberings(table: Rows, X: Array, inputs: Inputs, times: list[int]) -> dict[int, Array]:
    """The values of the features that, in the rows X, could be the numbers of patients or shops."""
    levels = {
        int(j): len(np.unique(X[:, j]))
        for j in np.setdiff1d(inputs.number_features, times)
        if np.array_equal(X[:, j], X[:, j].round())
    }
    shared = [j for j, count in levels.items() if 2 < count <= len(table.y) / ROWS_PER_LABEL]
    chosen = sorted(shared, key=lambda j: -levels[j])[:MOST_LEAPS]
    found = {j: np.unique(to_host(table.X[:, j])) for j in chosen}
    return {j: each for j, each in found.items() if ROWS_PER_LABEL * len(each) <= len(table.y)}


def given_time(table: Rows) -> int | None:
    """The feature that puts the rows in the order of the times that the user gave, if one does."""
    if (times := table.structure.times) is None or not table.has_columns:
        return None
    order = np.argsort(times, kind="stable")
    steps = np.sign(np.diff(table.points(order), axis=0))
    alike = (steps == np.sign(np.diff(times[order]))[:, None]).all(axis=0)
    return int(alike.argmax()) if alike.any() else None


def time_features(table: Rows, inputs: Inputs) -> list[int]:
    """The features that are elapsed time."""
    given = given_time(table)
    return sorted({*inputs.date_features, *([] if given is None else [given])})
