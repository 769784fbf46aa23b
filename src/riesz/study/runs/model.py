"""Calling f and checking what it returns. This part runs on the workers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, starmap
from typing import Any, TypeAlias

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.study.runs.failure import Failure, RunFailed

# Row numbers, and either the values there or the reason that there are none.
Outcome: TypeAlias = tuple[Array, Any]

# After this many failures in a row, f is broken as a whole and no more points are tried.
MOST_FAILURES_IN_A_ROW = 16
ONE_POINT = "If f takes one point at a time, pass vectorized=False."


@dataclass(frozen=True)
class Model:
    """The user's function, and how to call it."""

    f: Callable[[Array], Any]
    vectorized: bool
    log: bool

    def __post_init__(self) -> None:
        if not callable(self.f):
            raise InputError(f"f must be a function of the points, not {self.f!r}.")

    def outcomes(self, X: Array, remake: Callable[[], Array] | None = None) -> list[Outcome]:
        """Evaluate every row that can be, and give the reason for the others.

        f may change its argument, so it gets a copy of X, unless `remake()` can give X again.
        """
        rows = np.arange(len(X))
        attempts = self._together(X, rows, remake) if self.vectorized else self._one_by_one(X, rows)
        return list(until_hopeless(chain.from_iterable(starmap(self._screened, attempts))))

    def _together(self, X: Array, rows: Array, remake: Any = None) -> Iterator[Outcome]:
        try:
            returned = self.f(X if remake else X.copy(order="K"))
        except Exception as error:
            failure, X = _raised(error), remake() if remake else X
        else:
            yield rows, _shaped(returned, X.shape)
            return
        # Halving finds the point that raised, and saves the values of the others.
        located, half = False, len(rows) // 2
        for part in (slice(half), slice(half, None)) if half else ():
            for outcome in self._together(X[part], rows[part]):
                located |= is_failure(outcome)
                yield outcome
        if not half:
            yield rows, failure
        elif not located:
            problem = f"{failure.problem} for points of shape {X.shape}, but not for its halves"
            yield rows[:0], Failure(problem, "Run again if that was chance.", True, failure.cause)

    def _one_by_one(self, X: Array, rows: Array) -> Iterator[Outcome]:
        # Plain numbers, by far the commonest values, are gathered and converted at once.
        numbers: list[float] = []
        for row, point in enumerate(X.copy()):
            try:
                returned = self.f(point)
            except Exception as error:
                returned = _raised(error)
            if isinstance(returned, float | int):
                numbers.append(returned)
                continue
            if numbers:
                yield rows[row - len(numbers) : row], _as_values(numbers)
                numbers = []
            values = returned if isinstance(returned, Failure) else _as_values(returned)
            yield rows[row : row + 1], values if isinstance(values, Failure) else values[None]
        if numbers:
            yield rows[-len(numbers) :], _as_values(numbers)

    def _screened(self, rows: Array, values: Any) -> list[Outcome]:
        if isinstance(values, Failure):
            return [(rows, values)]
        if self.log and values.dtype.kind == "c":
            remedy = "With log=True, it must return real logarithms."
            return [(rows, Failure("f returned complex values", remedy, True))]
        # A logarithm of -inf is an ordinary zero.
        usable = values < np.inf if self.log else np.isfinite(values)
        if usable.all():
            return [(rows, values)]
        first = values[~usable][0]
        good = usable.reshape(len(rows), -1).all(axis=1)
        failure = Failure(f"f returned {'NaN' if np.isnan(first) else first}")
        return [(rows[~good], failure)] + ([(rows[good], values[good])] if good.any() else [])


def is_failure(outcome: Outcome) -> bool:
    """Whether these rows have no values."""
    return isinstance(outcome[1], Failure)


def until_hopeless(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """Go on past failures at single points, and stop when f is broken as a whole."""
    in_a_row = 0
    for outcome in outcomes:
        yield outcome
        in_a_row = in_a_row + 1 if is_failure(outcome) else 0
        if in_a_row == MOST_FAILURES_IN_A_ROW or (in_a_row and outcome[1].everywhere):
            return


def _shaped(returned: Any, shape: tuple[int, int]) -> Any:
    """Return what a vectorised f gave as one row of values for each point, or a `Failure`."""
    values = _as_values(returned)
    if isinstance(values, Failure) or values.shape[:1] == shape[:1]:
        return values
    if shape[0] == 1 and values.ndim == 0:  # one value, squeezed
        return values[None]
    return Failure(
        f"f returned shape {values.shape} for points of shape {shape}",
        f"It must return shape ({shape[0]},), or ({shape[0]}, ...) for more outputs. {ONE_POINT}",
        everywhere=True,
    )


def _as_values(returned: Any) -> Any:
    """Return a copy as float64 or complex128, since f may reuse its own array."""
    try:
        values = np.asarray(returned)
        blank = values.dtype.kind == "O" and any(value is None for value in values.flat)
        if blank or values.dtype.kind not in "biufcO" or not values.size:
            raise TypeError
        values = values.astype(complex if values.dtype.kind == "c" else float)
    except (TypeError, ValueError, OverflowError):
        remedy = "It must return numbers, or arrays of numbers that all have one shape."
        return Failure(f"f returned {returned!r:.60}", remedy)
    if isinstance(returned, np.ma.MaskedArray):
        values[np.ma.getmaskarray(returned)] = np.nan
    return values


def _raised(error: Exception) -> Failure:
    if isinstance(error, RunFailed):
        return Failure(f"the run {error}", everywhere=error.everywhere, cause=error)
    said = f" ({error})" if str(error) else ""
    return Failure(f"f raised {type(error).__name__}{said}", cause=error)
