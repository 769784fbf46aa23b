"""Ways to make the `off` of a switch, each given the dotted name of what it replaces."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

Off = Callable[[], AbstractContextManager]


def setting(name: str, value: Any) -> Off:
    return partial(patch, name, value)


def returning(name: str, value: Any) -> Off:
    return setting(name, lambda *arguments, **options: value)


def wrapping(name: str, wrapper: Callable) -> Off:
    """The wrapper is called with the original function, and then with its arguments."""

    def off() -> AbstractContextManager:
        original = resolve_name(name)
        return patch(name, lambda *arguments: wrapper(original, *arguments))

    return off
