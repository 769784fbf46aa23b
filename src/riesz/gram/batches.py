"""Work in parts, on the host's threads or on a GPU."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from riesz.checks import Array, on_device
from riesz.engines.threads import parallel_stream


def in_parts(function: Callable[[slice], Any], parts: Iterable[slice], beside: Array) -> Iterator:
    """Yield the function of each part in order. A GPU's stream belongs to the calling thread."""
    return (map if on_device(beside) else parallel_stream)(function, parts)
