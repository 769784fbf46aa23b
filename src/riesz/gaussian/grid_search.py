"""Finding the values of a hyperparameter that the data support, without trying its whole grid."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

import numpy as np

from riesz.checks import Array

# A prior this far below the best in log evidence has e⁻⁶, or a 400th, of its weight.
NEGLIGIBLE_EVIDENCE = 6.0


class Scored(Protocol):
    @property
    def score(self) -> Array:
        """The log evidence of each output."""


Value = TypeVar("Value")
Result = TypeVar("Result", bound=Scored)


def hill_climb(
    evaluate: Callable[[Value], Result],
    grid: Sequence[Value],
    start: int,
    floor: float = -np.inf,
    margin: float = 0.0,
) -> dict[int, Result]:
    """Walk both ways along a grid from the index `start`, and return each result by its index.

    A walk goes on while the evidence rises, and while it stays above `floor` and within `margin`
    of the best so far.
    """
    tried = {start: evaluate(grid[start])}
    for step in (1, -1):
        index = start
        while 0 <= index + step < len(grid):
            best = best_of(tried)[1]
            if np.sum(tried[index].score) < min(best, max(floor, best - margin)):
                break
            index += step
            tried[index] = evaluate(grid[index])
    return tried


def best_of(tried: dict[int, Result]) -> tuple[int, float]:
    """Return the index with the most evidence over all outputs, and that evidence."""
    totals = {index: float(np.sum(result.score)) for index, result in tried.items()}
    return max(totals.items(), key=lambda item: item[1])
