"""Which engine runs a formula. It depends on the arrays alone, never on what is compiled."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import Protocol, cast

from riesz.checks import Array, on_device
from riesz.engines.formula import Formula

# NumPy does this many entries in some tens of milliseconds, well below the time to load a loop.
WORTH_COMPILING = 2**22
# From this many coordinates, a matrix product beats a fused loop.
WIDE = 128

_prefer_compiled = ContextVar("prefer_compiled", default=False)


class Engine(Protocol):
    """What an engine's module provides. Points are (n, d) arrays of one floating type."""

    def matrix(self, formula: Formula, X: Array, Y: Array) -> Array:
        """The formula at every pair of rows."""

    def product(self, formula: Formula, X: Array, Y: Array, v: Array) -> Array:
        """The matrix times a vector or a matrix, summed in float64, without forming it."""


def engine_for(formula: Formula, X: Array, Y: Array) -> Engine:
    """The quickest engine for these points, counting the wait for a compiler."""
    if on_device(X):
        return load("cuda")
    by_blas = formula.folds_by_matmul
    entries = len(X) * len(Y) * (1 if by_blas else X.shape[1])
    small = entries < WORTH_COMPILING and not _prefer_compiled.get()
    return load("numpy" if small or (by_blas and X.shape[1] >= WIDE) else "numba")


def load(name: str) -> Engine:
    """The engine called "numpy", "numba" or "cuda"."""
    return cast(Engine, import_module(f"riesz.engines.{name}_engine"))


@contextmanager
def compiled() -> Iterator[None]:
    """Use compiled loops for small calls too, because many of them are coming."""
    token = _prefer_compiled.set(True)
    try:
        yield
    finally:
        _prefer_compiled.reset(token)
