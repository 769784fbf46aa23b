"""The probability that the output passes a limit."""

from typing import Any

import numpy as np

from riesz.checks import as_finite
from riesz.errors import InputError
from riesz.study.analysis import Analysis
from riesz.study.questions import levels
from riesz.study.questions.base import Interval, Question


class Probability(Question):
    """The emulator's probability, with the limit moved by its error there, or that of the runs."""

    def __init__(self, above: Any = None, below: Any = None) -> None:
        if (above is None) == (below is None):
            raise InputError("Give exactly one of above and below: the limit for the output.")
        self.sign, self.side = (1, "above") if below is None else (-1, "below")
        self.limit = as_finite(above if below is None else below, self.side)
        limit = "the limits" if self.limit.ndim else f"{self.limit:.10g}"
        self.name = f"probability {self.side} {limit}"

    def estimate(self, analysis: Analysis) -> Interval:
        try:
            limits = self.sign * np.broadcast_to(self.limit, analysis.shape).ravel()
        except ValueError:
            raise InputError(
                f"{self.side} has shape {self.limit.shape}, and the model's values have shape "
                f"{analysis.shape}. Give one limit, or one for each output."
            ) from None
        each = [_of_output(analysis, row, self.sign, limit) for row, limit in enumerate(limits)]
        value, low, high = np.transpose([found[:3] for found in each])
        found = Interval(value, low, high, each[0].method)
        if unknown := analysis.unknown:
            found = found.widened(low - unknown.share_at_most, high + unknown.share_at_most)
        return found.within(0, 1)


def _of_output(analysis: Analysis, output: int, sign: int, limit: float) -> Interval:
    level = levels.level_of(analysis, output, sign, value=limit)
    error = levels.half_width(level, analysis.confidence)
    ends = [level.law.beyond(limit - level.shift + move) for move in (0, error, -error)]
    found = Interval(*np.array(ends), analysis.emulator.method)
    if not analysis.plain:
        return found
    law, count = levels.of_runs(analysis, output, sign, limit)
    share = law.beyond(limit)
    counted = np.array([share, *levels.binomial(share, count, analysis.confidence)])
    if not found.high > found.low:
        # The emulator never comes near the limit, and only the runs bound what it may have missed.
        return found._replace(low=counted[1], high=counted[2]).widened(found.value, found.value)
    return found.or_narrower(Interval(*counted, "runs"))
