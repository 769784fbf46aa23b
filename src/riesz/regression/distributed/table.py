"""A table that is read part by part, wherever its parts are."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.regression.distributed.schedule import InMemory, OnDask
from riesz.regression.inputs import as_frame, as_table, as_weights
from riesz.regression.rows import Rows

# The rows in one part of a table that is in memory: seconds of work for the megabytes sent.
ROWS_IN_PART = 2**15


class Part(NamedTuple):
    """Some rows: a data frame or an array, their targets (n, r), weights and row numbers."""

    X: Any
    y: Array
    weights: Array
    numbers: Array

    @property
    def rows(self) -> Rows:
        return Rows(self.X, self.y, self.weights)

    def take(self, rows: Any) -> "Part":
        """Return these rows of the part."""
        return Part(*(_take(each, rows) for each in self))

    @staticmethod
    def stacked(*parts: "Part") -> "Part":
        return Part(*(_stacked(*column) for column in zip(*parts, strict=True)))


def is_lazy(values: Any) -> bool:
    """Whether this is a Dask array, data frame or series."""
    return hasattr(values, "to_delayed")


def require_rows(X: Any) -> tuple[Any, ...]:
    """Return the shape of X, whose length may be unknown."""
    if len(shape := np.shape(X)) != 2:
        raise InputError(f"X has {len(shape)} axes. Pass rows, shape (n, d), or a data frame.")
    return shape


class Table:
    """X, y and weights, of which any may be Dask collections, cut at the same rows.

    `targets` turns some of y into numbers, (n, r). Rows of no weight are left out of everything.
    """

    def __init__(
        self, X: Any, y: Any, weights: Any, executor: Any, targets: Callable[[Any], Array]
    ) -> None:
        columns = {"X": X, "y": y} | ({"sample_weight": weights} if np.ndim(weights) else {})
        lazy = [name for name, values in columns.items() if is_lazy(values)]
        self.schedule, self._targets = (OnDask if lazy else InMemory)(executor), targets
        parts = {name: _partitions(values) for name, values in columns.items()}
        lengths = self._lengths(parts)
        self.length = sum(lengths["X"])
        # The cuts are those of the first Dask collection, so that its rows stay where they are.
        even = range(ROWS_IN_PART, self.length, ROWS_IN_PART)
        ends = sorted({0, *(accumulate(lengths[lazy[0]]) if lazy else even), self.length})
        self._parts = [
            [start, *(self._cut(parts[name], lengths[name], start, stop) for name in columns)]
            for start, stop in pairwise(ends)
        ]
        self.counts, self.weight = np.diff(ends), float(self.length)
        if np.ndim(weights):
            totals = [self.schedule.call(_totals, part[-1]) for part in self._parts]
            self.counts, sums = map(np.array, zip(*self.schedule.gather(totals), strict=True))
            weights = self.weight = sums.sum()
        as_weights(weights, 1)
        self.size = int(self.counts.sum())

    def each(self, functions: Sequence[Callable[[Part], Any]]) -> list[Any]:
        """Check every part, and return the result of its own function."""
        pairs = zip(functions, self._parts, strict=True)
        return self.schedule.gather(
            [self.schedule.call(self._reading(f), rows) for f, rows in pairs]
        )

    def sum(self, function: Callable[[Part], Any], add: Callable[..., Any] = operator.add) -> Any:
        """Add up a function of each part."""
        return self.schedule.sum(self._reading(function), self._parts, add)

    def regroup(
        self, route: Callable[[Part], Array], shape: tuple[int, int], function: Callable[..., Any]
    ) -> list[Any]:
        """Send rows to the groups that `route` names, and return a function of each group."""
        return self.schedule.regroup(self._reading(route), self._parts, shape, function)

    def _reading(self, function: Callable[[Part], Any]) -> Callable[[list[Any]], Any]:
        return partial(_read, function, self._targets)

    def _lengths(self, parts: dict[str, list[tuple[Any, float]]]) -> dict[str, list[int]]:
        """Count the rows of the partitions whose collections do not know them."""
        counts = {
            name: [self.schedule.call(len, part) if np.isnan(n) else n for part, n in pairs]
            for name, pairs in parts.items()
        }
        lengths = self.schedule.gather(counts)
        for name, each in lengths.items():
            if sum(each) != sum(lengths["X"]) or not sum(each):
                raise InputError(
                    f"X has {sum(lengths['X']):,} rows and {name} has {sum(each):,}. Pass at "
                    "least one row, and one value for each."
                )
        return lengths

    def _cut(self, parts: list[tuple[Any, float]], lengths: list[int], low: int, high: int) -> Any:
        starts, pieces = np.cumsum([0, *lengths]), []
        for i in range(np.searchsorted(starts, low, "right") - 1, np.searchsorted(starts, high)):
            part, within = parts[i][0], slice(max(low - starts[i], 0), high - starts[i])
            take = partial(self.schedule.call, _take) if _delayed(part) else _take
            pieces.append(take(part, within))
        return pieces[0] if len(pieces) == 1 else self.schedule.call(_stacked, *pieces)


def of_each_part(function: Callable[[Any], Any], values: Any, executor: Any) -> list[Any]:
    """Return a function of each partition of a Dask collection, or of anything else whole."""
    schedule = (OnDask if is_lazy(values) else InMemory)(executor)
    return schedule.gather([schedule.call(function, part) for part, _ in _partitions(values)])


def _partitions(values: Any) -> list[tuple[Any, float]]:
    """Return each block of whole rows with its length, which is NaN where Dask does not know it."""
    if not is_lazy(values):
        frame = as_frame(values)
        whole = np.asarray(values) if frame is None else frame
        if not whole.ndim:
            raise InputError(f"Rows were expected, not {values!r}. Pass one target for each row.")
        return [(whole, len(whole))]
    # Optimised apart, X and y would each get a shuffle of their own, in a different order.
    if not hasattr(values, "chunks"):
        return [(part, np.nan) for part in values.to_delayed(optimize_graph=False)]
    values = values.rechunk(dict.fromkeys(range(1, values.ndim), -1))
    return list(zip(values.to_delayed(optimize_graph=False).ravel(), values.chunks[0], strict=True))


def _delayed(part: Any) -> bool:
    return type(part).__module__.startswith("dask")


def _take(values: Any, rows: Any) -> Any:
    return getattr(values, "iloc", values)[rows]


def _stacked(*pieces: Any) -> Any:
    if not hasattr(pieces[0], "iloc"):
        return np.concatenate(pieces)
    import pandas as pd

    return pd.concat(pieces, ignore_index=True)


def _checked(weights: Any, count: int) -> Array:
    """One part may have no weight at all, which a whole table may not."""
    weightless = weights is not None and not np.any(weights)
    return np.zeros(count) if weightless else as_weights(weights, count)


def _totals(weights: Any) -> tuple[int, float]:
    weights = _checked(weights, len(weights))
    return int(np.count_nonzero(weights)), weights.sum()


def _read(function: Callable[[Part], Any], targets: Callable[[Any], Array], part: list[Any]) -> Any:
    first, X, y, *given = part
    weights = given[0] if given else None
    try:
        X = as_table(X) if as_frame(X) is None else X
        rows = Part(X, targets(y), _checked(weights, len(X)), first + np.arange(len(X)))
        return function(rows if rows.weights.all() else rows.take(rows.weights > 0))
    except InputError as error:
        raise InputError(f"In the part that starts at row {first:,}: {error}") from None
