"""What an integration returns."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from riesz.checks import Array

RARE = 1e-3  # the probability of the least region that the look at the tails is to find
# n points miss a region of probability 3/n in e⁻³ = 5% of samples (Hanley and Lippman-Hand, 1983).
RULE_OF_THREE = 3


class Unseen(NamedTuple):
    """The probability of the largest region that the points miss in more than 5% of runs.

    Attributes
    ----------
    tail : float
        Of a region beyond a plane, or at the end of one input.
    anywhere : float
        Of a region of any shape.
    """

    tail: float
    anywhere: float

    @classmethod
    def after(cls, count: int, *, looked: bool = False) -> "Unseen":
        """That of so many points, with or without a look at the tails."""
        anywhere = min(RULE_OF_THREE / max(count, 1), 1.0)
        return cls(min(anywhere, RARE) if looked else anywhere, anywhere)


class Estimate(NamedTuple):
    """An integral and its half-width at 95%, for each real output."""

    value: Array
    bar: Array


class Interim(NamedTuple):
    """The state of a run after some evaluations. Arrays have the shape of one value of f."""

    n_evals: int
    estimate: Array
    error: Array
    method: str
    flat: Array  # every value so far was the same
    swing: Array  # how far the values reach on both sides of zero; 0 if they keep one sign
    rounding: Array  # the error that float64 leaves whatever the budget
    unseen: Unseen | None = None  # None for a plain sample, which says no more than its size
    lost: Array | float = 0.0  # the part of the error that allows for failed runs


class Step(NamedTuple):
    """One entry of a result's history."""

    n_evals: int
    estimate: Any
    error: Any
    method: str


@dataclass(frozen=True, eq=False, repr=False)
class IntegrationResult:
    """An integral, its error bar, and how the run ended.

    Attributes
    ----------
    estimate : float, complex or array
        The integral, with the shape of one value of f. Its logarithm if `log` is true.
    error : float or array
        The half-width of the interval at `confidence`; for complex values, the radius of a disc.
        It is infinite when the samples cannot bound the error.
    interval : tuple
        The low and high ends. For complex values, opposite corners of the square around the disc.
    converged : bool
        Whether the tolerance was met or, without a tolerance, whether the interval can be trusted.
    status : str
        "converged", "max_evals", "flat", "heavy_tailed", "zero", "rounding", "failed" or
        "mismatch".
    message : str
        The status in words, with the remedy.
    n_evals : int
        The number of evaluations of f.
    method : str
        The estimate that won. Where outputs differ, the names are joined by "+".
    smoothness : float
        The number of square-integrable derivatives that the samples show: 0.5 for a jump, 1.5 for
        a kink, inf for an analytic function, and NaN where they do not tell.
    history : tuple of Step
        The count, estimate, error and method after each batch.
    points, values : array or None
        The evaluations that gave a value, unless there are very many.
    unseen : (tail, anywhere)
        The probability of the largest region that the points may have missed: one beyond a plane
        or at the end of an input, and one of any shape. No bar allows for what f does there.
    """

    estimate: Any
    error: Any
    interval: tuple[Any, Any]
    confidence: float
    converged: bool
    status: str
    message: str
    n_evals: int
    method: str
    history: tuple[Step, ...]
    log: bool = False
    smoothness: float = np.nan
    points: Array | None = None
    values: Array | None = None
    unseen: Unseen = Unseen(1.0, 1.0)  # noqa: RUF009

    def __repr__(self) -> str:
        value = shown(self.estimate, self.error)
        return (
            f"IntegrationResult({'log ' if self.log else ''}{value}, "
            f"confidence={self.confidence:g}, n_evals={self.n_evals}, method={self.method!r}, "
            f"status={self.status!r})"
        )

    def plot(self, ax: Any = None) -> Any:
        """Draw the estimate and its interval against the number of evaluations; return the axes."""
        from riesz import plots

        counts, estimates, errors, _ = map(np.array, zip(*self.history, strict=True))
        estimates = estimates.real
        return plots.convergence(counts, estimates, estimates - errors, estimates + errors, ax=ax)


def shown(estimate: Any, error: Any) -> str:
    """An estimate and its error as text, with the digits that the error leaves."""
    if np.ndim(estimate):
        with np.printoptions(precision=6, threshold=12, edgeitems=2):
            return f"{estimate} ± at most {np.max(error):.2g}"
    return f"{estimate:.{_digits(estimate, error)}g} ± {error:.2g}"


def _digits(estimate: complex, error: float) -> int:
    """Significant digits that reach the second digit of the error."""
    if not (0 < error < np.inf and 0 < abs(estimate) < np.inf):
        return 6
    return int(np.clip(np.floor(np.log10(abs(estimate))) - np.floor(np.log10(error)) + 2, 2, 17))
