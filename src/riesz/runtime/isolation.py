"""A process pool in which one worker's death touches no other."""

import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

# A task that outlives none of this many fresh workers is the cause, not a bystander.
ATTEMPTS = 3


@dataclass(frozen=True)
class Lost:
    """Stands for the result of a task that killed every worker that tried it."""

    reason: str


class IsolatedPool(ThreadPoolExecutor):
    """Takes over from a broken `ProcessPoolExecutor`, with the same size and set-up.

    Each thread drives a pool of one process, so a death is traced to the task that was running.
    """

    def __init__(self, broken: Any) -> None:
        # The standard pool has no public way to read its settings.
        super().__init__(broken._max_workers)
        self._settings = broken._mp_context, broken._initializer, broken._initargs
        self._pools: dict[int, ProcessPoolExecutor] = {}
        # Two threads that fork at once would hold each other's pipes open, and hide a death.
        self._starting = threading.Lock()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        return super().submit(self._run, function, args, kwargs)

    def shutdown(self, wait: bool = False, *, cancel_futures: bool = True) -> None:
        super().shutdown(wait, cancel_futures=cancel_futures)
        with self._starting:
            for pool in self._pools.values():
                pool.shutdown(wait)

    def _run(self, function: Callable[..., Any], args: tuple, kwargs: dict[str, Any]) -> Any:
        thread = threading.get_ident()
        for _ in range(ATTEMPTS):
            with suppress(BrokenExecutor):
                with self._starting:
                    if thread not in self._pools:
                        self._pools[thread] = ProcessPoolExecutor(1, *self._settings)
                    future = self._pools[thread].submit(function, *args, **kwargs)
                return future.result()
            with self._starting:
                self._pools.pop(thread).shutdown(wait=False)
        return Lost(f"{ATTEMPTS} worker processes in a row died on it")
