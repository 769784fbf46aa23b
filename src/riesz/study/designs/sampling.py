"""The scheme that grows one stream of points."""

import numpy as np

from riesz.checks import Array
from riesz.study.designs.stream import Stream
from riesz.study.stopping import next_count

# A net's error is expected to fall at this power of n, between Monte Carlo's and a smooth f's.
RATE = 0.75


class Sampling:
    """Doubles a stream, or takes a smaller step where that will meet the tolerance."""

    def __init__(self, stream: Stream) -> None:
        self.stream, self.interims = stream, stream.interims

    @property
    def next_count(self) -> int:
        """The size of the stream after its next step."""
        stream = self.stream
        first = stream.strata.first_count
        return next_count(self.interims, stream.goal, stream.estimator.fitting, first)

    def outlook(self, room: int) -> Array | float:
        """See `Scheme`. Points that a checkpoint holds cost nothing, so they come first."""
        if not self.interims or self.stream.is_recorded():
            return 0.0
        return np.asarray(self.interims[-1].error / (1 + room / self.stream.count) ** RATE)

    def step(self, room: int) -> None:
        """See `Scheme`."""
        self.stream.extend(min(self.next_count, self.stream.count + room))
        self.stream.update()
