"""How much memory there is, and refusing work that cannot fit."""

import math
import re
from numbers import Real

import psutil

from riesz.checks import Array, on_device
from riesz.errors import InputError
from riesz.runtime.cgroups import memory_limits
from riesz.runtime.devices import namespace

# Smaller requests are granted without asking the system, which takes longer than they do.
_ALWAYS_GRANTED = 2**26
_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*([kmgt]?)(i?)b?\s*", re.IGNORECASE)


def available() -> int:
    """The bytes that this process may hold: the machine's, or less under a cap.

    It ignores what other programs use at the moment, so that choices based on it repeat.
    """
    limits = [psutil.virtual_memory().total, *memory_limits()]
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


def as_budget(max_memory: float | str | None, beside: Array | None = None) -> int:
    """Bytes, from a number or a size such as "2GB".

    None is half of what is available: on the host, or on the GPU that holds `beside`.
    """
    if max_memory is None:
        on_gpu = on_device(beside)
        return (namespace(beside).cuda.Device().mem_info[1] if on_gpu else available()) // 2
    size: object = max_memory
    if isinstance(max_memory, str) and (match := _SIZE.fullmatch(max_memory)):
        number, prefix, binary = match.groups()
        size = float(number) * (1024 if binary else 1000) ** " kmgt".index(prefix.lower() or " ")
    if not isinstance(size, Real) or not 1 <= float(size) < math.inf:
        raise InputError(
            f"max_memory must be a number of bytes or a size such as '2GB', not {max_memory!r}."
        )
    return int(float(size))


def require(nbytes: float, what: str, remedy: str) -> None:
    """Refuse at once a job that needs more memory than there is."""
    if nbytes > _ALWAYS_GRANTED and nbytes > (limit := available()):
        raise InputError(
            f"{what} needs {nbytes / 1e9:,.1f} GB of memory, and there is {limit / 1e9:,.1f} GB. "
            f"{remedy}"
        )
