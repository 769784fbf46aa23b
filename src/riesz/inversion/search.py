"""Finding the kernels that the data support, without trying them all."""

from collections.abc import Callable
from typing import Protocol, TypeVar

import numpy as np

from riesz.checks import Array

# A kernel this far below the best in log evidence has no weight.
DROP = 6.0


class Scored(Protocol):
    @property
    def score(self) -> Array:
        """The log evidence of each curve."""


Rung = TypeVar("Rung")
Candidate = TypeVar("Candidate", bound=Scored)


def climb(
    attempt: Callable[[Rung], Candidate],
    ladder: list[Rung],
    start: int,
    floor: float,
    drop: float,
) -> dict[int, Candidate]:
    """Walk both ways along a ladder of kernels from `start`, and return each rung tried.

    A walk goes on while the evidence rises, and while it stays above `floor` and within `drop`
    of the ladder's best.
    """
    tried = {start: attempt(ladder[start])}

    def total(rung: int) -> float:
        return float(np.sum(tried[rung].score))

    for step in (1, -1):
        rung = start
        while 0 <= rung + step < len(ladder):
            best = max(map(total, tried))
            if total(rung) < min(best, max(floor, best - drop)):
                break
            rung += step
            tried[rung] = attempt(ladder[rung])
    return tried


def best_rung(tried: dict[int, Candidate]) -> tuple[int, float]:
    """Return the rung with the most evidence over all curves, and that evidence."""
    totals = {rung: float(np.sum(candidate.score)) for rung, candidate in tried.items()}
    return max(totals.items(), key=lambda item: item[1])
