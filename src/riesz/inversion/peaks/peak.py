"""What is reported of a peak."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Self

Interval = tuple[Any, Any]


class Summit(NamedTuple):
    position: Any
    area: float
    height: float


class Peak(Summit):
    """A maximum or a shoulder of f. It unpacks as (position, area, height).

    On a plane the position, the width and each end of the position's interval are pairs.

    Attributes
    ----------
    position, height
        Where f is highest, or for a shoulder most concave, and its value there.
    area
        The integral of f between the valleys around the peak.
    width
        The full width at half the height. On a logarithmic operator it is that in ln t.
    position_interval, area_interval
        (low, high), at the reconstruction's confidence. On a plane they are found on first use.
    """

    width: Any
    _find_intervals: Callable[[], tuple[Interval, Interval]]

    @classmethod
    def of(
        cls, summit: Summit, width: Any, intervals: Callable[[], tuple[Interval, Interval]]
    ) -> Self:
        peak = cls(*summit)
        vars(peak).update(width=width, _find_intervals=intervals)
        return peak

    @property
    def position_interval(self) -> Interval:
        return self._intervals[0]

    @property
    def area_interval(self) -> Interval:
        return self._intervals[1]

    def _asdict(self) -> dict[str, Any]:
        further = "width", "position_interval", "area_interval"
        return super()._asdict() | {name: getattr(self, name) for name in further}

    def __getstate__(self) -> dict[str, Any]:
        return {"width": self.width, "_intervals": self._intervals}

    @cached_property
    def _intervals(self) -> tuple[Interval, Interval]:
        return vars(self).pop("_find_intervals")()
