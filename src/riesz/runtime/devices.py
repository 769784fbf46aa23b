"""Moving arrays between the host and a GPU."""

from types import ModuleType
from typing import Any

import numpy as np

from riesz.checks import Array, as_choice, on_device
from riesz.errors import InputError


def namespace(*arrays: Any) -> Any:
    """CuPy if any of these arrays is on a GPU, and otherwise NumPy."""
    return _cupy() if any(map(on_device, arrays)) else np


def to_device(array: Any, device: str) -> Array:
    """The array on "cpu" or on "cuda", copied only if it is elsewhere."""
    if as_choice(device, "device", ("cpu", "cuda")) == "cpu":
        return to_host(array)
    cupy = _cupy()
    try:
        return cupy.asarray(array)
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise InputError(
            f"device='cuda' found no GPU that it can use ({error}). "
            "Check the NVIDIA driver with nvidia-smi, or use device='cpu'."
        ) from None


def to_host(array: Any) -> Array:
    """The array in the host's memory. Anything that is not on a GPU passes unchanged."""
    return _cupy().asnumpy(array) if on_device(array) else array


def _cupy() -> ModuleType:
    try:
        import cupy
    except ImportError:
        raise InputError(
            "device='cuda' needs CuPy, which is not installed. "
            "Install riesz with its [cuda] extra, or use device='cpu'."
        ) from None
    return cupy
