"""The parameters that a user names, and the functions of them."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from riesz.checks import as_finite
from riesz.errors import InputError
from riesz.operators.base import Unknown

Values = dict[str, float]


def as_ranges(parameters: Any) -> dict[str, Unknown]:
    """Check the user's `parameters`."""
    if parameters is None:
        return {}
    if not isinstance(parameters, Mapping) or not all(isinstance(n, str) for n in parameters):
        raise InputError(
            f"parameters must map names to ranges, as {{'shift': (-1, 1)}} does, "
            f"not be {parameters!r}."
        )
    ranges = {}
    for name, given in parameters.items():
        ends = as_finite(given, f"parameters[{name!r}]")
        if ends.shape != (2,) or not ends[0] < ends[1]:
            raise InputError(
                f"parameters[{name!r}] must be (low, high) with low < high, not {given!r}."
            )
        ranges[name] = Unknown(*ends.tolist())
    return ranges


def taken(function: Callable[..., Any], values: Values) -> Values:
    """Return the values that a function has arguments for."""
    arguments = inspect.signature(function).parameters
    if any(each.kind is each.VAR_KEYWORD for each in arguments.values()):
        return values
    return {name: value for name, value in values.items() if name in arguments}


def called(function: Callable[..., Any], values: Values) -> Any:
    """Call a function with the values that it takes, by name."""
    values = taken(function, values)
    try:
        inspect.signature(function).bind(**values)
    except TypeError as error:
        raise InputError(
            f"{getattr(function, '__name__', function)} cannot be called with the parameters "
            f"{list(values)} ({error}). Give a range for each of its arguments in parameters=."
        ) from error
    return function(**values)
