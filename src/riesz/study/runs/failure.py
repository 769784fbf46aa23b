"""What is said, and what is saved, when f fails."""

import traceback
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError


class EvaluationError(InputError):
    """The integrand failed, or its values could not be recorded.

    Attributes
    ----------
    point : ndarray of shape (d,), or None
        The first point at which it failed.
    points, values : ndarray
        The runs that finished, which `integrate_samples` accepts. Of very many runs, only the
        first are kept.
    """

    point: Array | None = None
    points: Array | None = None
    values: Array | None = None


class RunFailed(Exception):
    """One run of a program gave no result. The message completes the sentence "A run ..."."""

    #: Whether no later run could give one either.
    everywhere = False


@dataclass(frozen=True)
class Failure:
    """Why some points have no value. It can always travel back from a worker."""

    problem: str
    remedy: str = "Check the model there, or narrow the inputs."
    # A fault of f as a whole, such as a wrong shape, makes it useless to try other points.
    everywhere: bool = False
    cause: BaseException | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # The user's exception may not survive pickling, so its traceback travels as text.
        text = self.cause and RuntimeError("".join(traceback.format_exception(self.cause)))
        return Failure, (self.problem, self.remedy, self.everywhere, text)

    def advising(self, remedy: str) -> "Failure":
        """Return the failure with one more way out."""
        return replace(self, remedy=f"{self.remedy} {remedy}")

    def sentence(self, point: Array, failed: int, asked: int) -> str:
        """Return the message for this failure, the first of `failed` among `asked` points."""
        if self.everywhere:
            return f"{self.problem}. {self.remedy}"
        shown = np.array2string(
            point, separator=", ", threshold=24, max_line_width=10_000, formatter={"all": _short}
        )
        return f"{self.problem} at x = {shown} ({failed:,} of {asked:,} points). {self.remedy}"


def _short(value: Any) -> str:
    return f"{value:.8g}"
