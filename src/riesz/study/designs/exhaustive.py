"""The exact sum over a measure of few points, which reaches those too rare for any sample."""

import math
from functools import reduce

import numpy as np

from riesz.measures import Empirical, Measure
from riesz.study.goal import Goal
from riesz.study.moments.running import RunningMoments
from riesz.study.result import Interim
from riesz.study.runs import Runs


def affordable_table(runs: Runs, goal: Goal, count: int) -> Empirical | None:
    """Every point of the measure, if they are no more than the `count` that would be sampled."""
    if goal.fixed_budget or goal.min_evals:
        return None
    measure, most = runs.measure, min(count, goal.max_evals - runs.count)
    if isinstance(measure, Empirical):
        return measure if len(measure.points) <= most else None
    table = _combinations(measure, most) if measure.discrete_axes.all() else None
    return table if table and _repeats_agree(runs) else None


def sum_table(table: Empirical, runs: Runs, goal: Goal) -> Interim:
    """The mean over every row."""
    moments, rows = RunningMoments(ordered=False, log=goal.log), np.flatnonzero(table.weights)
    values, shares = runs.evaluate(table.points[rows]).T, table.weights[rows] * len(rows)
    weighted = (values + np.log(shares) if goal.log else values * shares).T
    moments.add(np.concatenate([weighted, weighted]))  # twice, since one value has no spread
    interim = moments.interim(goal.confidence, "sum")
    flat = np.zeros_like(interim.flat)
    return interim._replace(n_evals=runs.count, error=interim.rounding, flat=flat)


def _combinations(measure: Measure, most: int) -> Empirical | None:
    """The joint values of independent inputs, if each has a last one and they are this few."""
    axes = []
    for marginal in measure.marginals or [measure]:
        atoms = getattr(marginal, "all_atoms", None)
        if atoms is None:
            return None
        axes.append(atoms)
        if math.prod(len(values) for values, _ in axes) > most:
            return None
    values, masses = zip(*axes, strict=True)
    points = np.stack(np.meshgrid(*values, indexing="ij"), axis=-1).reshape(-1, len(axes))
    return Empirical(points, reduce(np.multiply.outer, masses).ravel())


def _repeats_agree(runs: Runs) -> bool:
    """Whether many points came up twice, each with one value. A noisy f must be sampled."""
    if not runs.count or runs.points is None or runs.values is None:
        return False
    _, first, which = np.unique(runs.points, axis=0, return_index=True, return_inverse=True)
    return 2 * len(first) <= runs.count and np.array_equal(runs.values[first][which], runs.values)
