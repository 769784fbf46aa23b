"""An output beyond a limit, and bounds on its probability."""

from typing import NamedTuple

LEAST = 1e-9  # no smaller probability is searched for


class Event(NamedTuple):
    """That `sign` times this output is greater than `limit`."""

    output: int
    sign: int
    limit: float


class Bounds(NamedTuple):
    """A probability and its ends, as `Interval` has them."""

    value: float
    low: float
    high: float
    method: str
    failures: float = 0.0

    @property
    def error(self) -> float:
        return max(self.high - self.value, self.value - self.low)
