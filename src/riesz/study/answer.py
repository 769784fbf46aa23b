"""What a study's questions return."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.study.result import shown


@dataclass(frozen=True, eq=False, repr=False)
class Answer:
    """A number, or an array of them, with its interval.

    Attributes
    ----------
    estimate : float or array
        With the shape of one value of the model, after any axes of inputs.
    interval : tuple
        The low and high ends, each shaped like `estimate`. They may be lopsided, and stay within
        what is possible. An end is infinite where the runs cannot bound it.
    error : float or array
        The distance to the farther end.
    converged : bool
        Whether the tolerance was met or, without a tolerance, whether the interval can be trusted.
    status : str
        As for an `IntegrationResult`, or "failed" if failed runs keep the tolerance out of reach.
    message : str
        The status in words, with the remedy, and any failed runs.
    n_evals : int
        The runs that the study held, the failed ones too.
    method : str
        The surrogates behind the estimate, or "runs" if it comes from the runs alone.
    """

    question: str
    estimate: Any
    interval: tuple[Any, Any]
    confidence: float
    converged: bool
    status: str
    message: str
    n_evals: int
    method: str

    @property
    def error(self) -> Any:
        low, high = self.interval
        return plain(np.maximum(np.subtract(high, self.estimate), np.subtract(self.estimate, low)))

    def part(self, question: str, rows: slice, axes: tuple[int, ...]) -> "Answer":
        """Some rows of the estimate, with their first axis cut into these axes."""
        estimate, low, high = (
            array[rows].reshape(*axes, *array.shape[1:])
            for array in (self.estimate, *self.interval)
        )
        return replace(self, question=question, estimate=estimate, interval=(low, high))

    def __repr__(self) -> str:
        return (
            f"Answer({self.question}: {shown(self.estimate, self.error)}, "
            f"confidence={self.confidence:g}, n_evals={self.n_evals}, status={self.status!r})"
        )


@dataclass(frozen=True, eq=False)
class Indices:
    """Sobol' indices: shares of the variance. Each is an `Answer`, with the inputs' axes first.

    Attributes
    ----------
    first
        The share that each input causes by itself.
    total
        That, with all its interactions. It is what would remain if all other inputs were known.
    pairs
        The share that two inputs cause together, beyond their own. The diagonal is zero.
    names : tuple of str
        Those of the inputs.
    converged, status, message, n_evals
        As each of the three has them.
    """

    first: Answer
    total: Answer
    pairs: Answer
    names: tuple[str, ...]

    converged = property(lambda self: self.total.converged)
    status = property(lambda self: self.total.status)
    message = property(lambda self: self.total.message)
    n_evals = property(lambda self: self.total.n_evals)


def plain(values: Array) -> Any:
    """A Python number for a scalar, else the array."""
    return values if np.ndim(values) else values.item()
