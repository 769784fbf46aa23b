"""Where the work on a table's parts runs: in Dask's graphs, or on an executor."""

import operator
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial, reduce
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.engines import memory
from riesz.engines.executors import Lost, Workers, as_executor

# A worker adds up this many results at a time, so none of them holds many.
FAN_IN = 4
# Dask pauses a worker at 80% of its limit, and the libraries take this much before any work.
USABLE, LIBRARIES, LEAST_BUDGET = 0.75, 350e6, 50e6


class InMemory:
    """Parts that are all in this process, which an executor's workers take in turn."""

    def __init__(self, executor: Any) -> None:
        as_executor(executor)
        self.executor = executor

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return a light step's result, or something that `gather` turns into it."""
        return function(*arguments)

    def gather(self, results: Any) -> Any:
        return results

    def sum(self, function: Callable[[Any], Array], parts: list[Any]) -> Array:
        """Add up a function of each part, in an order that no schedule changes."""
        return reduce(operator.add, self._mapped(function, parts))

    def regroup(
        self,
        route: Callable[[Any], Array],
        parts: list[Any],
        shape: tuple[int, int],
        function: Callable[[Array], Any],
    ) -> list[Any]:
        """Return a function of each group of rows, wherever those were.

        `route` turns a part into rows that start with the number of their group. `shape` gives
        the number of groups and the length of a row.
        """
        routed = list(self._mapped(route, parts))
        groups = (np.vstack([rows[rows[:, 0] == i] for rows in routed]) for i in range(shape[0]))
        return list(self._mapped(function, groups))

    def budget(self, max_memory: float | str | None) -> int:
        """The bytes that one task may use."""
        workers = self._client().run(_spare_memory, on_error="ignore") if self._client() else {}
        return int(min([memory.as_budget(max_memory), *workers.values()]))

    def _client(self) -> Any:
        return self.executor if hasattr(self.executor, "scheduler_info") else None

    def _mapped(self, function: Callable[[Any], Any], tasks: Any) -> Iterator[Any]:
        with closing(Workers(self.executor)) as workers:
            for result in workers.in_order(function, tasks):
                if isinstance(result, Lost):
                    raise MemoryError(f"A part of the table failed: {result.reason}.")
                yield result


class OnDask(InMemory):
    """Parts that are tasks of a Dask graph, and never come to this process."""

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        from dask import delayed

        return delayed(function, pure=False)(*arguments)

    def gather(self, results: Any) -> Any:
        import dask

        if isinstance(self.executor, ProcessPoolExecutor):
            return dask.compute(results, scheduler="processes", pool=self.executor)[0]
        return dask.compute(results, scheduler=self.executor)[0]

    def sum(self, function: Callable[[Any], Array], parts: list[Any]) -> Array:
        terms = self._each(function, parts)
        while len(terms) > 1:
            terms = [self.call(sum, terms[i : i + FAN_IN]) for i in range(0, len(terms), FAN_IN)]
        return self.gather(terms[0])

    def regroup(
        self,
        route: Callable[[Any], Array],
        parts: list[Any],
        shape: tuple[int, int],
        function: Callable[[Array], Any],
    ) -> list[Any]:
        import dask.dataframe as dd

        groups, width = shape
        frames = self._each(partial(_as_frame, route), parts)
        table = dd.from_delayed(frames, meta=_as_frame(np.empty, (0, width)))
        # Both methods pass the rows through the workers' disks, so memory holds only a few parts.
        method = "p2p" if self._client() else "disk"
        divisions = np.arange(groups + 1.0).tolist()
        table = table.set_index("0", drop=False, divisions=divisions, shuffle_method=method)
        return self.gather(self._each(partial(_from_frame, function), table.to_delayed()))

    def _client(self) -> Any:
        from dask.base import get_scheduler

        given = super()._client()
        if given is not None or self.executor is not None:
            return given
        return getattr(get_scheduler(), "__self__", None)

    def _each(self, function: Callable[[Any], Any], parts: list[Any]) -> list[Any]:
        from dask import delayed

        # As a task of its own, the function travels once to each worker and not with each part.
        shared = delayed(function, traverse=False, pure=False)
        return [self.call(operator.call, shared, part) for part in parts]


def _spare_memory(dask_worker: Any) -> float:
    limit = dask_worker.memory_manager.memory_limit or memory.available()
    return max((USABLE * limit - LIBRARIES) / dask_worker.state.nthreads, LEAST_BUDGET)


def _as_frame(route: Callable[[Any], Array], part: Any) -> Any:
    import pandas as pd

    return pd.DataFrame(route(part), copy=False).rename(columns=str)


def _from_frame(function: Callable[[Array], Any], frame: Any) -> Any:
    return function(frame.to_numpy())
