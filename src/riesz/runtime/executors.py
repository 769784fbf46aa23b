"""Tasks on the user's executor: any `concurrent.futures.Executor`, or a Dask client."""

import pickle
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import closing
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from riesz.errors import InputError
from riesz.runtime.isolation import IsolatedPool, Lost

Task = TypeVar("Task")

# Tasks handed over but not finished: enough for a large cluster, and few enough to hold.
MOST_PENDING = 2048
_UNPICKLABLE = (pickle.PicklingError, AttributeError, TypeError, RuntimeError)


def dask_client(executor: Any) -> Any:
    """Return the executor if it is a Dask client, and otherwise None."""
    return executor if hasattr(executor, "get_executor") else None


def as_executor(executor: Any) -> Executor | None:
    """Return an executor from None, an executor or a Dask client."""
    if dask_client(executor) is not None:
        return _DaskExecutor(executor)
    if executor is None or (hasattr(executor, "submit") and not isinstance(executor, type)):
        return executor
    raise InputError(
        "executor must be a concurrent.futures executor, such as ProcessPoolExecutor(4), or a "
        f"Dask client, not {executor!r}."
    )


class Workers:
    """Runs tasks on an executor, or in this thread where there is none.

    Dask replaces a worker that dies. A process pool does not, so its tasks move to processes of
    our own, which `close` ends. The user's executor is never shut down.
    """

    def __init__(self, executor: Any) -> None:
        self._given = self._executor = as_executor(executor)
        self.serial = executor is None
        self._client = dask_client(executor)

    def dask_threads(self) -> int | None:
        """How many tasks a Dask cluster now runs at once, or None for any other executor."""
        return None if self._client is None else max(sum(self._client.nthreads().values()), 1)

    def completed(
        self, function: Callable[[Task], Any], tasks: Iterable[Task]
    ) -> Generator[tuple[int, Any], None, None]:
        """Yield each task's number and its result, or `Lost`, as soon as it finishes.

        Tasks that have not started are cancelled when the generator is closed.
        """
        if self.serial:
            yield from enumerate(map(function, tasks))
            return
        if _is_process_pool(self._given):
            function = _portable(function)
        finished: SimpleQueue[Future] = SimpleQueue()
        pending: dict[Future, tuple[int, Task]] = {}

        def submit(number: int, task: Task) -> None:
            future = self._submit(function, task)
            pending[future] = number, task
            future.add_done_callback(finished.put)

        def collect(most_pending: int) -> Iterator[tuple[int, Any]]:
            while len(pending) > most_pending or not finished.empty():
                future = finished.get()
                number, task = pending.pop(future)
                error = future.exception()
                if isinstance(error, BrokenExecutor) and self._recover():
                    submit(number, task)
                elif type(error).__name__ == "KilledWorker":
                    yield number, Lost("every Dask worker that tried it died")
                else:
                    yield number, future.result()

        try:
            for number, task in enumerate(tasks):
                submit(number, task)
                yield from collect(MOST_PENDING)
            yield from collect(0)
        except KeyboardInterrupt:
            _cancel(pending)
            for future, (number, _) in pending.items():
                if future.done() and not future.cancelled() and future.exception() is None:
                    yield number, future.result()
            raise
        finally:
            _cancel(pending)

    def in_order(
        self, function: Callable[[Task], Any], tasks: Iterable[Task]
    ) -> Generator[Any, None, None]:
        """Yield the results in the order of the tasks, holding back any that finish early."""
        early, due = {}, 0
        with closing(self.completed(function, tasks)) as results:
            for number, result in results:
                early[number] = result
                while due in early:
                    yield early.pop(due)
                    due += 1

    def close(self) -> None:
        """End the processes that replaced a broken pool, if there are any."""
        if self._executor is not None and self._executor is not self._given:
            self._executor.shutdown()

    def _submit(self, function: Callable[[Task], Any], task: Task) -> Future:
        assert self._executor is not None
        try:
            return self._executor.submit(function, task)
        except RuntimeError as error:
            if isinstance(error, BrokenExecutor) and self._recover():
                return self._executor.submit(function, task)
            raise InputError(f"executor takes no work ({error}). Pass an open one.") from error

    def _recover(self) -> bool:
        """Replace a broken process pool, and say whether tasks can go on."""
        if self._executor is self._given and _is_process_pool(self._given):
            self._executor = IsolatedPool(self._given)
        return self._executor is not self._given


class _DaskExecutor(Executor):
    """Dask's own executor fails if a worker dies just as its result is fetched. Awaiting waits."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        import asyncio

        remote = self._client.submit(function, *args, **kwargs, pure=False)

        async def fetch() -> Any:
            return await remote

        future = asyncio.run_coroutine_threadsafe(fetch(), self._client.loop.asyncio_loop)
        # Dask forgets a task that is released, and does not start it.
        future.add_done_callback(lambda _: remote.release())
        return future


def _is_process_pool(executor: Any) -> bool:
    from concurrent.futures import ProcessPoolExecutor

    return isinstance(executor, ProcessPoolExecutor)


def _cancel(futures: Iterable[Future]) -> None:
    for future in futures:
        future.cancel()


def _portable(function: Callable[[Task], Any]) -> Callable[[Task], Any]:
    """Let lambdas, closures and a notebook's functions reach other processes.

    Plain pickling sends only a name. That is preferred where workers can look it up, since it
    leaves them the globals that their initializer made.
    """
    import cloudpickle

    interactive = not hasattr(sys.modules["__main__"], "__file__")
    try:
        by_name = pickle.dumps(function)
    except _UNPICKLABLE:
        by_name = b""
    if by_name and not (interactive and b"__main__" in by_name):
        return function
    try:
        return partial(_unpack_and_call, cloudpickle.dumps(function))
    except _UNPICKLABLE as error:
        if by_name:
            return function
        raise InputError(
            f"The function cannot be sent to other processes ({error}). Define it at the top of a "
            "module, or use a ThreadPoolExecutor."
        ) from error


def _unpack_and_call(packed: bytes, task: Any) -> Any:
    return pickle.loads(packed)(task)
