"""A cheap, coarse model beside the fine one: how many runs of it pay, and the emulator of both."""

from collections.abc import Callable
from typing import Any

import numpy as np

from riesz.checks import Array, as_positive
from riesz.errors import InputError
from riesz.gaussian.tolerances import EXACT
from riesz.study.emulator import fused
from riesz.study.emulator.emulator import Emulator
from riesz.study.emulator.space import Space
from riesz.study.runs.table import CHOSEN, RunTable
from riesz.surrogates import metric

FEWEST_PAIRS = 16  # with these, residuals pass `LEAST_GAIN` by chance in one study of a thousand


def as_cost(cheap: Any, cost: Any) -> float:
    """The cost of a coarse run, checked together with its model."""
    if not callable(cheap) or cost is None:
        raise InputError(
            "Give cheap, a function like the model, together with cheap_cost, the cost of one of "
            "its runs over that of the model's, such as 0.01."
        )
    if (share := as_positive(cost, "cheap_cost")) >= 1:
        raise InputError(f"cheap_cost is {cost!r}. It is a share of the model's cost, so below 1.")
    return share


def matched(X: Array, among: Array) -> Array:
    """For each point, its row among the others, or −1."""
    rows = {point.tobytes(): row for row, point in enumerate(among)}
    return np.array([rows.get(point.tobytes(), -1) for point in X], int)


def pairs(fine: RunTable, coarse: RunTable) -> tuple[Array, Array]:
    """The rows of both tables at which both models gave a value, but for a question's choice."""
    ours = np.flatnonzero((fine.places != CHOSEN) & ~fine.failed)
    theirs = matched(fine.points[ours], coarse.points)
    both = np.r_[~coarse.failed, False][theirs]
    return ours[both], theirs[both]


def paired_rows(fine: RunTable, coarse: RunTable) -> tuple[Array, Array, Array] | None:
    """The points of the first pairs and each model's rows of values, if there are enough."""
    ours, theirs = (rows[: metric.LEARNING_POINTS] for rows in pairs(fine, coarse))
    if len(ours) < FEWEST_PAIRS:
        return None
    shape = len(ours), -1
    return (
        fine.points[ours],
        fine.values[ours].reshape(shape).T,
        coarse.values[theirs].reshape(shape).T,
    )


def grow(
    space: Space, fine: RunTable, coarse: RunTable, cost: float, extend: Callable[[int], RunTable]
) -> None:
    """Double the coarse runs while their surrogate errs by over half as much as the discrepancy's.

    With a gain g, plain means are best off with √((g² − 1)/cost) coarse runs for each fine one
    (Peherstorfer, Willcox and Gunzburger, 2016). Surrogates need no more, and the coarse runs
    never cost more than the fine ones.
    """
    paired = paired_rows(fine, coarse)
    if not paired or (found := fused.relation(space, *paired)).gain < fused.LEAST_GAIN:
        return
    held = int((fine.places != CHOSEN).sum())
    most = min(held * np.sqrt(2 * (found.gain**2 - 1) / cost), held / cost)
    enough = np.maximum(found.together / 2, EXACT * np.ptp(paired[1], axis=1))
    count = 1 << held.bit_length()
    while count <= most:
        table = extend(count)
        runs = table[(table.places >= 0) & ~table.failed]
        if 0 < len(runs) <= metric.FAMILY.most_points // 2:
            rows = found.slopes[:, None] * runs.values.reshape(len(runs), -1).T
            errors = np.hypot.reduce(fused.left_out(space, runs.points, rows), axis=1)
            if np.mean(errors / np.sqrt(len(runs)) <= enough) > 1 / 2:
                return
        count *= 2


def leaning(
    alone: Emulator,
    coarse: Emulator,
    coarse_points: Array,
    sample: tuple[Array, Array, Array],
    fit: Callable[[Array], Emulator],
) -> Emulator:
    """The fused emulator if its left-out error is less. `fit` emulates rows at the sample."""
    X, rows, weights = sample
    guesses, some = coarse(X), slice(metric.LEARNING_POINTS)
    slopes = fused.relation(alone.space, X[some], rows[:, some], guesses[:, some]).slopes
    twins = matched(X, coarse_points)
    unseen = (coarse.left_out - coarse.residuals)[:, twins] * (twins >= 0)
    rest = fit(rows - slopes[:, None] * guesses)
    both = fused.Fused(alone, coarse, rest, slopes, unseen, coarse.components_at(X))
    ours, theirs = (np.hypot.reduce(it.left_out * np.sqrt(weights), axis=1) for it in (both, alone))
    return both if fused.Relation(slopes, theirs, ours).gain > 1 else alone
