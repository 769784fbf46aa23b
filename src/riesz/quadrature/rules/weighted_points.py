"""What measuring a rule and writing it ask of the rule, and the cube on which most rules start."""

from typing import Any, Protocol

import numpy as np

from riesz.checks import Array
from riesz.measures import Box, Measure, Uniform


class WeightedPoints(Protocol):
    """The data of a `Rule`. One with a `generator` makes its points only when they are read."""

    points: Array
    weights: Array
    over: Measure
    generator: Any

    def __len__(self) -> int: ...


def is_unit_cube(over: Measure) -> bool:
    """Whether a measure is the uniform law on [0, 1]^d."""
    return isinstance(over, Uniform | Box) and not over.lower.any() and (over.upper == 1).all()


def unit_cube(dim: int) -> Uniform:
    """Return the uniform law on [0, 1]^dim."""
    return Uniform(np.zeros(dim), 1)
