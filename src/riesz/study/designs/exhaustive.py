"""The exact sum over a measure of few points, which reaches those too rare for any sample."""

import math
from functools import reduce

import numpy as np

from riesz.measures import Empirical, Measure
from riesz.study.designs.sampling import Sampling
from riesz.study.goal import FIRST_COUNT, Goal
from riesz.study.moments.running import RunningMoments
from riesz.study.result import Interim, Unseen
from riesz.study.runs import Runs


def open_table(direct: Sampling) -> "Table | None":
    """Sum over every point of the measure, if they are no more than a sample would add."""
    runs, goal = direct.stream.runs, direct.stream.goal
    if goal.fixed_budget or goal.min_evals:
        return None
    measure = runs.measure
    most = min(max(direct.next_count, runs.count), goal.max_evals - runs.count)
    if isinstance(measure, Empirical):
        return Table(measure, runs, goal) if len(measure.points) <= most else None
    rows = _combinations(measure, most) if measure.discrete_axes.all() else None
    return Table(rows, runs, goal) if rows and _repeats_agree(runs) else None


class Table:
    """The scheme that takes the mean over every row, in one step."""

    informed = True

    def __init__(self, rows: Empirical, runs: Runs, goal: Goal) -> None:
        self.rows, self.runs, self.goal = rows, runs, goal
        self.interims: list[Interim] = []

    def outlook(self, room: int) -> float:
        """See `Scheme`."""
        return np.nan if self.interims else 0.0

    def step(self, room: int) -> None:
        """See `Scheme`."""
        table, log = self.rows, self.goal.log
        moments, rows = RunningMoments(ordered=False, log=log), np.flatnonzero(table.weights)
        values, shares = self.runs.evaluate(table.points[rows]).T, table.weights[rows] * len(rows)
        weighted = (values + np.log(shares) if log else values * shares).T
        moments.add(np.concatenate([weighted, weighted]))  # twice, since one value has no spread
        interim = moments.interim(self.goal.confidence, "sum")
        flat = np.zeros_like(interim.flat)
        self.interims.append(
            interim._replace(error=interim.rounding, flat=flat, unseen=Unseen(0.0, 0.0))
        )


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
    many = runs.count - len(first) >= min(len(first), FIRST_COUNT)
    return many and np.array_equal(runs.values[first][which], runs.values)
