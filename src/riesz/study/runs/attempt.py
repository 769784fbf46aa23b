"""The runs of one batch, in which a failure is a result like any other."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.study.runs.model import Outcome, is_failure


class Attempt(NamedTuple):
    """What came of each point of a batch.

    Attributes
    ----------
    values : array of shape (n, ...)
        NaN where a run failed, or was never finished.
    reasons : list of str
        Why each run failed, such as "f returned NaN". It is empty for the others.
    finished : bool array of shape (n,)
        Whether the run ended, well or badly. Only an interrupted batch has any that did not.
    """

    values: Array
    reasons: list[str]
    finished: Array

    @property
    def failed(self) -> Array:
        """Whether each run failed."""
        return np.array([bool(reason) for reason in self.reasons], bool)


def gathered(outcomes: Iterable[Outcome], count: int, shape: tuple[int, ...] | None) -> Attempt:
    """Put the outcomes for a batch of `count` points in the order of its rows."""
    values = np.full((count, *(shape or ())), np.nan)
    reasons, finished = np.full(count, "", object), np.zeros(count, bool)
    for outcome in outcomes:
        rows, found = outcome
        finished[rows] = True
        if is_failure(outcome):
            reasons[rows] = found.problem
        else:
            values = values.astype(np.result_type(values, found), copy=False)
            values[rows] = found
    return Attempt(values, reasons.tolist(), finished)
