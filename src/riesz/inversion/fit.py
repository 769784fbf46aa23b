"""What every way of solving returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from riesz.checks import Array
from riesz.inversion.spread import Sampled, Symmetric
from riesz.operators import Grid, Operator


@dataclass(frozen=True, eq=False)
class Fit:
    """Some curves that share an operator and a grid, in the problem's scaled units."""

    operator: Operator
    grid: Grid
    values: Array  # (nodes, curves)
    baseline: Array  # (columns, curves)
    image: Array  # (n, curves): Af at the measured x
    spread: Symmetric | Sampled
    kernel: Any  # the most probable one; on a plane, one for each axis
    regularization: Array  # (curves,), as are the next two
    noise: Array
    effective_dimension: Array
    blindness: Array  # (nodes, curves): 1 where the data cannot see f at all, 0 where they can
    path: Callable[[], Any]
    notes: tuple[str, ...] = ()
