"""Where the work on a table's parts runs: on an executor, or in Dask's graphs.

Both schedules have the same four steps:

- `call` starts a light function, and `gather` gives the results of such calls.
- `sum` adds up a function of each part, in an order that no timing changes.
- `regroup` returns a function of each group of rows, wherever those were. Its `route` turns a part
  into rows that start with the number of their group, and `shape` is (groups, row length).
"""

import operator
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import closing, suppress
from functools import partial, reduce
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.runtime import memory
from riesz.runtime.executors import Workers, as_executor, dask_client
from riesz.runtime.isolation import Lost

Step = Callable[..., Any]

# A worker adds up this many results at a time, so none of them holds many.
FAN_IN = 4
# Dask spills a worker's data from 70% of its limit, and the libraries take this much of that.
USABLE, LIBRARIES, LEAST_BUDGET = 0.7, 350e6, 50e6
# Fresh pools that are tried after a worker's death has broken the user's.
SPARE_POOLS = 3


class InMemory:
    """Parts that are all in this process, which an executor's workers take in turn."""

    def __init__(self, executor: Any) -> None:
        as_executor(executor)
        self.executor, self.client = executor, dask_client(executor)

    def call(self, function: Step, *arguments: Any) -> Any:
        return function(*arguments)

    def gather(self, results: Any) -> Any:
        return results

    def sum(self, function: Step, parts: list[Any], add: Step) -> Any:
        return reduce(add, self._mapped(function, parts))

    def regroup(self, route: Step, parts: list, shape: tuple[int, int], function: Step) -> list:
        routed = list(self._mapped(route, parts))
        groups = (np.vstack([rows[rows[:, 0] == i] for rows in routed]) for i in range(shape[0]))
        return list(self._mapped(function, groups))

    def _mapped(self, function: Step, tasks: Any) -> Iterator[Any]:
        with closing(Workers(self.executor)) as workers:
            for result in workers.in_order(function, tasks):
                if isinstance(result, Lost):
                    raise MemoryError(f"A part of the table failed: {result.reason}.")
                yield result


class OnDask:
    """Parts that are tasks of a Dask graph, and never come to this process."""

    def __init__(self, executor: Any) -> None:
        from dask.base import get_scheduler

        as_executor(executor)
        current = getattr(get_scheduler(), "__self__", None)
        self.executor, self.client = executor, dask_client(executor or current)

    def call(self, function: Step, *arguments: Any) -> Any:
        from dask import delayed

        return delayed(function, pure=False)(*arguments)

    def gather(self, results: Any) -> Any:
        import dask

        if not isinstance(self.executor, ProcessPoolExecutor):
            return dask.compute(results, scheduler=self.executor)[0]
        for pool in (self.executor, *[None] * SPARE_POOLS):
            with suppress(BrokenExecutor):
                workers = self.executor._max_workers  # type: ignore[attr-defined]
                options = {"scheduler": "processes", "pool": pool, "num_workers": workers}
                return dask.compute(results, **options)[0]
        raise MemoryError("A part of the table failed: every process that tried it died.")

    def sum(self, function: Step, parts: list[Any], add: Step) -> Any:
        terms = self._each(function, parts)
        while len(terms) > 1:
            groups = (terms[first : first + FAN_IN] for first in range(0, len(terms), FAN_IN))
            terms = [self.call(partial(reduce, add), group) for group in groups]
        return self.gather(terms[0])

    def regroup(self, route: Step, parts: list, shape: tuple[int, int], function: Step) -> list:
        import dask.dataframe as dd

        groups, width = shape
        frames = self._each(partial(_as_frame, route), parts)
        table = dd.from_delayed(frames, meta=_as_frame(np.empty, (0, width)))
        # Either way the rows can wait on disk. The buffers of "p2p" would overfill small workers.
        method, divisions = "tasks" if self.client else "disk", np.arange(groups + 1.0).tolist()
        table = table.set_index("0", drop=False, divisions=divisions, shuffle_method=method)
        return self.gather(self._each(partial(_from_frame, function), table.to_delayed()))

    def _each(self, function: Step, parts: list[Any]) -> list[Any]:
        from dask import delayed

        # As a task of its own, the function travels once to each worker and not with each part.
        shared = delayed(function, traverse=False, pure=False)
        return [self.call(operator.call, shared, part) for part in parts]


def budget_on(client: Any, max_memory: float | str | None) -> int:
    """The bytes that one task may use, on this Dask client's workers if there is one."""
    spare = client.run(_spare_memory, on_error="ignore") if client else {}
    return int(min([memory.as_budget(max_memory), *spare.values()]))


def require_budget(what: str, needed: float, budget: int) -> None:
    if needed > budget:
        raise InputError(
            f"{what} {needed / 1e6:,.0f} MB, and a task has {budget / 1e6:,.0f} MB. Give the "
            "workers more memory, raise max_memory, or drop columns."
        )


def _spare_memory(dask_worker: Any) -> float:
    limit = dask_worker.memory_manager.memory_limit or memory.available()
    return max((USABLE * limit - LIBRARIES) / dask_worker.state.nthreads, LEAST_BUDGET)


def _as_frame(route: Callable[[Any], Array], part: Any) -> Any:
    import pandas as pd

    return pd.DataFrame(route(part), copy=False).rename(columns=str)


def _from_frame(function: Callable[[Array], Any], frame: Any) -> Any:
    return function(frame.to_numpy())
