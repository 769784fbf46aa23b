"""Validation of the arguments that several jobs share."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from riesz.errors import InputError

# A CuPy array may stand in for the NumPy array where a function says so.
Array: TypeAlias = NDArray[Any]


def on_device(values: object) -> bool:
    """Whether these values are held in a GPU's memory."""
    return hasattr(values, "__cuda_array_interface__")


def as_numbers(values: Any, name: str, *, complex_ok: bool = False) -> Array:
    """Return an array of float64, or of complex128 where that is allowed and needed."""
    try:
        if np.ma.is_masked(values):
            raise ValueError("some entries are masked")
        array = values if on_device(values) else np.asarray(values)
        array = array.astype(complex if array.dtype.kind == "c" else float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers ({error}).") from None
    if array.dtype.kind == "c" and not complex_ok:
        raise InputError(f"{name} is complex. Pass its real and imaginary parts separately.")
    return array


def as_finite(values: Any, name: str, *, complex_ok: bool = False) -> Array:
    """Like `as_numbers`, and name the first entry that is NaN or infinite."""
    return require_finite(as_numbers(values, name, complex_ok=complex_ok), name)


def require_finite(array: Array, name: str) -> Array:
    """Return the array, or name its first entry that is NaN or infinite."""
    finite = np.isfinite(array)
    if finite.all():
        return array
    index = tuple(np.argwhere(~np.atleast_1d(finite))[0].tolist())
    value = np.atleast_1d(array)[index].item()
    place = ", ".join(f"{axis} {i}" for axis, i in zip(("row", "column"), index, strict=False))
    raise InputError(
        f"{name} holds {'NaN' if value != value else value} at {place} (counting from 0; "
        f"{int((~finite).sum())} of {array.size} values). Remove or replace such values."
    )


def as_points(values: Any, name: str = "X", *, keep_float32: bool = False) -> Array:
    """Return finite points of shape (n, d). A flat array is n points on a line."""
    single = keep_float32 and getattr(values, "dtype", None) == np.float32
    if single:
        points = require_finite(values if on_device(values) else np.asarray(values), name)
    else:
        points = as_finite(values, name)
    if points.ndim > 2 or (points.ndim == 2 and points.shape[1] == 0):
        raise InputError(f"{name} has shape {points.shape}. Pass points as rows, shape (n, d).")
    return points if points.ndim == 2 else points.reshape(-1, 1)


def as_count(value: Any, name: str, *, least: int = 1, most: int | None = None) -> int:
    """Return a whole number within its limits. Whole floats such as 1e6 are accepted."""
    whole = isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer())
    if not whole or isinstance(value, bool) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if most is not None and value > most:
        raise InputError(f"{name} is {int(value):,}, above the limit of {most:,}. Use less.")
    return int(value)


def as_positive(value: Any, name: str, *, zero_ok: bool = False) -> float:
    """Return a finite number above zero, or at zero where that is allowed."""
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf or not (value or zero_ok):
        kind = "zero or positive" if zero_ok else "positive"
        raise InputError(f"{name} must be a finite, {kind} number, not {value!r}.")
    return float(value)


def as_confidence(value: Any) -> float:
    """Return a confidence level strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"confidence must lie between 0 and 1, such as 0.95, not {value!r}.")
    return float(value)


def as_flag(value: Any, name: str) -> bool:
    """Return True or False. Anything else, such as a vector for `shift`, was meant otherwise."""
    if not isinstance(value, int | np.integer | np.bool_) or value not in (0, 1):
        raise InputError(f"{name} must be True or False, not {value!r:.60}.")
    return bool(value)


def as_choice(value: Any, name: str, choices: Collection[str]) -> str:
    """Return one of the named choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def as_rng(rng: Any, name: str = "rng") -> np.random.Generator:
    """Return a generator from a seed, a generator or None."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} must be a whole number of at least 0, a NumPy Generator or None, not {rng!r}."
        ) from None
