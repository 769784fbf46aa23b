"""A table that is read part by part, wherever its parts are."""

import operator
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from riesz.checks import Array, as_finite
from riesz.engines.executors import Lost, Workers, as_executor
from riesz.errors import InputError
from riesz.regression.inputs import as_frame, as_table, as_weights

# The rows in one part of a table that is in memory: seconds of work for the megabytes sent.
ROWS_IN_PART = 2**15
# A worker adds up this many results at a time, so none of them holds many.
FAN_IN = 4


class Part(NamedTuple):
    """Some rows: a data frame or an array, their targets, and their weights."""

    X: Any
    y: Array
    weights: Array

    def take(self, rows: Any) -> "Part":
        """Return these rows of the part."""
        return Part(*(_take(each, rows) for each in self))


def is_lazy(values: Any) -> bool:
    """Whether this is a Dask array, data frame or series."""
    return hasattr(values, "to_delayed")


class Table:
    """X, y and weights, of which any may be Dask collections, cut at the same rows."""

    def __init__(self, X: Any, y: Any, weights: Any, executor: Any) -> None:
        as_executor(executor)
        self._executor, self._lazy = executor, any(map(is_lazy, (X, y, weights)))
        columns = {"X": X, "y": y} | ({"sample_weight": weights} if np.ndim(weights) else {})
        parts = {name: partitions(values) for name, values in columns.items()}
        lengths = self._lengths(parts)
        self.size = sum(lengths["X"])
        for name, each in lengths.items():
            if sum(each) != self.size or not self.size:
                raise InputError(
                    f"X has {self.size:,} rows and {name} has {sum(each):,}. Pass at least one "
                    "row, and one value for each."
                )
        # The cuts are those of the first Dask collection, so that its rows stay where they are.
        lead = next((lengths[name] for name in columns if is_lazy(columns[name])), None)
        ends = accumulate(lead) if lead else range(ROWS_IN_PART, self.size, ROWS_IN_PART)
        self._ranges = [range(*pair) for pair in pairwise(sorted({0, *ends, self.size}))]
        self._parts = [
            [self._cut(parts[name], lengths[name], rows) for name in columns]
            for rows in self._ranges
        ]

    def rows(self, numbers: Array) -> Part:
        """Check every part, and fetch the rows with these ascending numbers."""
        tasks = []
        for rows, part in zip(self._ranges, self._parts, strict=True):
            wanted = numbers[slice(*np.searchsorted(numbers, [rows.start, rows.stop]))]
            tasks.append(self._call(_picked, wanted - rows.start, rows.start, *part))
        found = self._compute(tasks) if self._lazy else tasks
        return Part(*(_stacked(*column) for column in zip(*found, strict=True)))

    def sum(self, function: Callable[[Part], Array]) -> Array:
        """Add up a function of each part, in an order that no schedule changes."""
        if not self._lazy:
            return reduce(operator.add, self._mapped(partial(_applied, function)))
        from dask import delayed

        # As a task of its own, the function travels once to each worker and not with each part.
        shared = delayed(function, traverse=False, pure=False)
        terms = [delayed(_applied)(shared, part) for part in self._parts]
        while len(terms) > 1:
            terms = [delayed(sum)(terms[i : i + FAN_IN]) for i in range(0, len(terms), FAN_IN)]
        return self._compute(terms)[0]

    def _mapped(self, function: Callable[[list[Any]], Array]) -> Iterator[Array]:
        with closing(Workers(self._executor)) as workers:
            for result in workers.in_order(function, self._parts):
                if isinstance(result, Lost):
                    raise MemoryError(f"A part of the table failed: {result.reason}.")
                yield result

    def _lengths(self, parts: dict[str, list[tuple[Any, float]]]) -> dict[str, list[int]]:
        """Count the rows of the partitions whose collections do not know them."""
        counts: dict[str, Any] = {
            name: [self._call(len, part) if np.isnan(n) else n for part, n in pairs]
            for name, pairs in parts.items()
        }
        return self._compute([counts])[0] if self._lazy else counts

    def _cut(self, parts: list[tuple[Any, float]], lengths: list[int], rows: range) -> Any:
        starts = np.cumsum([0, *lengths])
        pieces = []
        for i in range(np.searchsorted(starts, rows.start, "right") - 1, len(parts)):
            if starts[i] >= rows.stop:
                break
            within = slice(max(rows.start - starts[i], 0), rows.stop - starts[i])
            part, _ = parts[i]
            take = partial(self._call, _take) if _delayed(part) else _take
            pieces.append(take(part, within))
        return pieces[0] if len(pieces) == 1 else self._call(_stacked, *pieces)

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if not self._lazy:
            return function(*arguments)
        from dask import delayed

        return delayed(function)(*arguments)

    def _compute(self, tasks: list[Any]) -> tuple[Any, ...]:
        import dask

        if isinstance(self._executor, ProcessPoolExecutor):
            return dask.compute(*tasks, scheduler="processes", pool=self._executor)
        return dask.compute(*tasks, scheduler=self._executor)


def partitions(values: Any) -> list[tuple[Any, float]]:
    """Return each block of whole rows with its length, which is NaN where Dask does not know it."""
    if not is_lazy(values):
        frame = as_frame(values)
        whole = np.asarray(values) if frame is None else frame
        if not whole.ndim:
            raise InputError(f"Rows were expected, not {values!r}. Pass one target for each row.")
        return [(whole, len(whole))]
    if not hasattr(values, "chunks"):
        return [(part, np.nan) for part in values.to_delayed()]
    values = values.rechunk(dict.fromkeys(range(1, values.ndim), -1))
    return list(zip(values.to_delayed().ravel(), values.chunks[0], strict=True))


def _delayed(part: Any) -> bool:
    return type(part).__module__.startswith("dask")


def _take(values: Any, rows: Any) -> Any:
    return getattr(values, "iloc", values)[rows]


def _stacked(*pieces: Any) -> Any:
    if not hasattr(pieces[0], "iloc"):
        return np.concatenate(pieces)
    import pandas as pd

    return pd.concat(pieces, ignore_index=True)


def _part(X: Any, y: Any, weights: Any = None) -> Part:
    X = as_table(X) if as_frame(X) is None else X
    y = as_finite(y, "y")
    # One part may have no weight at all, which a whole table may not.
    weightless = weights is not None and not np.any(weights)
    return Part(X, y, np.zeros(len(y)) if weightless else as_weights(weights, len(y)))


def _picked(rows: Array, first: int, *columns: Any) -> Part:
    try:
        return _part(*columns).take(rows)
    except InputError as error:
        raise InputError(f"In the part that starts at row {first:,}: {error}") from None


def _applied(function: Callable[[Part], Array], columns: list[Any]) -> Array:
    return function(_part(*columns))
