"""How riesz compiles a loop with Numba."""

import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache

# Serial loops that release the GIL survive forks and threads, which `parallel=True` does not.
# Fused multiply-adds are the only liberty taken: full `fastmath` would drop NaN checks.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


class _OptionalCache(FunctionCache):
    """Numba's disk cache, in which a full disk or a damaged file costs only a compilation."""

    @contextmanager
    def _guard_against_spurious_io_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, pickle.UnpicklingError):
            # Numba writes the index before the code, so it may now point to an older version's.
            with suppress(OSError):
                os.remove(self._cache_file._index_path)


def jit(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first use, keeping the result on disk if it can be written."""
    compiled = numba.njit(function, **_OPTIONS | options)
    # This is what `cache=True` does. Numba raises RuntimeError if no folder is writable.
    with suppress(RuntimeError):
        compiled._cache = _OptionalCache(function)
    return compiled
