"""How riesz compiles a loop with Numba."""

from collections.abc import Callable
from typing import Any

import numba

# Serial loops that release the GIL survive forks and threads, which `parallel=True` does not.
# Fused multiply-adds are the only liberty taken: full `fastmath` would drop NaN checks.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


def jit(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first use, keeping the result on disk if there is a writable folder."""
    try:
        return numba.njit(function, cache=True, **_OPTIONS | options)
    except RuntimeError:
        return numba.njit(function, **_OPTIONS | options)
