"""What a study keeps of its searches for small probabilities, beside the runs."""

from functools import cached_property

from riesz.measures import Measure
from riesz.study.rare.axes import Axes, axes_of
from riesz.study.rare.draws import Draws
from riesz.study.rare.event import Event
from riesz.study.rare.ladder import Rung


class Memory:
    """`draws` is saved with the study. The rest is computed again."""

    def __init__(self, measure: Measure) -> None:
        self._measure = measure
        self.draws: dict[Event, Draws] = {}
        self.rungs: dict[bytes, Rung] = {}

    @cached_property
    def axes(self) -> Axes | None:
        return axes_of(self._measure)

    def record(self, draws: Draws) -> Draws:
        """Join these to any earlier draws for their event, and return them all."""
        event = Event(draws.output, draws.sign, draws.limit)
        self.draws[event] = self.draws[event].joined(draws) if event in self.draws else draws
        return self.draws[event]
