"""What the caller asked of an integral."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from riesz.checks import Array, as_confidence, as_count, as_positive
from riesz.errors import InputError

FIRST_COUNT = 32  # the first power of two that is enough for a surrogate
MOST_EVALS = 2**40  # days of computing for the points alone


@dataclass(frozen=True)
class Goal:
    """The tolerance, budget and confidence of a run, checked."""

    rtol: float = 1e-3
    atol: float = 0.0
    min_evals: int = 0
    max_evals: int = 2**22
    confidence: float = 0.95
    log: bool = False

    def __post_init__(self) -> None:
        checked = {
            "rtol": as_positive(self.rtol, "rtol", zero_ok=True),
            "atol": as_positive(self.atol, "atol", zero_ok=True),
            "max_evals": as_count(self.max_evals, "max_evals", least=2, most=MOST_EVALS),
            "min_evals": as_count(self.min_evals, "min_evals", least=0),
            "confidence": as_confidence(self.confidence),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        if self.min_evals > self.max_evals:
            raise InputError(
                f"min_evals is {self.min_evals:,}, above max_evals, {self.max_evals:,}. "
                "Lower the first or raise the second."
            )

    @property
    def fixed_budget(self) -> bool:
        """Whether the run spends `max_evals` whatever the error."""
        return self.rtol == 0 and self.atol == 0

    @property
    def certain_evals(self) -> int:
        """The evaluations that will be made, whatever they show."""
        return self.max_evals if self.fixed_budget else self.min_evals

    def tolerance(self, estimate: Array) -> Array:
        """The half-width that is good enough for each output."""
        return np.maximum(self.atol, self.rtol * np.where(self.log, 1.0, np.abs(estimate)))

    def counts(self, first: int = 256) -> Iterator[int]:
        """Yield `first`, twice that and so on, ending with `max_evals`."""
        while first < self.max_evals:
            yield first
            first *= 2
        yield self.max_evals
