"""What every way of spending evaluations offers to `AdaptiveDesign`."""

from typing import Protocol

from riesz.checks import Array
from riesz.study.result import Interim


class Scheme(Protocol):
    """A way to choose points, with the estimate that they give. It calls f through `Runs`.

    A scheme that samples what the look at the tails has found has an attribute `informed` that is
    true. The bars of all others are widened by it. One whose `overrules` is true voids them.
    """

    @property
    def interims(self) -> list[Interim]:
        """Its estimates so far. For each output, the narrowest last one of any scheme counts."""

    def outlook(self, room: int) -> Array | float:
        """The bar that it expects after `room` more evaluations. The least gets the next step.

        Zero insists on a step, as a new scheme must. NaN declines one.
        """

    def step(self, room: int) -> None:
        """Evaluate one batch of at most `room` points, and add to `interims`."""
