"""The value that the output stays below with a given probability."""

from typing import Any

import numpy as np

from riesz.checks import as_finite
from riesz.errors import InputError
from riesz.study.analysis import Analysis
from riesz.study.questions import levels
from riesz.study.questions.base import Interval, Question


class Quantile(Question):
    """The emulator's quantile, or that of the runs alone where they are surer."""

    def __init__(self, level: Any) -> None:
        self.levels = as_finite(level, "level")
        if not self.levels.size or not ((self.levels > 0) & (self.levels < 1)).all():
            raise InputError(f"level must lie between 0 and 1, such as 0.99, not {level!r}.")
        self.name = f"{', '.join(f'{100 * p:.10g}%' for p in self.levels.flat)} quantile"

    def estimate(self, analysis: Analysis) -> Interval:
        outputs = range(len(analysis.rows))
        found = [_of_output(analysis, row, p) for p in self.levels.flat for row in outputs]
        value, low, high, lasting = (
            np.reshape([each[field] for each in found], (*self.levels.shape, -1))
            for field in (0, 1, 2, 4)
        )
        return Interval(value, low, high, found[0].method, lasting)


def _of_output(analysis: Analysis, output: int, probability: float) -> Interval:
    sign, mass = (1, 1 - probability) if probability >= 0.5 else (-1, probability)
    confidence, emulator = analysis.confidence, analysis.emulator
    level = levels.level_of(analysis, output, sign, mass=mass)
    value, error = level.value + level.shift, levels.half_width(level, confidence)
    found = Interval.of(value, value - error, value + error, emulator.method)
    least, most = np.sort([sign * limit[output] for limit in emulator.limits])
    if analysis.plain:
        found = found.or_narrower(_of_runs(analysis, output, sign, mass).within(least, most))
    if analysis.flat[output]:
        # A region that n runs all missed has a probability below 3/n.
        change = analysis.hidden[output]
        return _signed(found._replace(high=value + change * (mass * len(analysis.table) < 3)), sign)
    found = found.within(least, most)
    if unknown := analysis.unknown:
        share, highest = unknown.share_at_most, (unknown.high if sign > 0 else -unknown.low)[output]
        lowered = level.value - level.law.level(mass + share)
        raised = (level.law.level(mass - share) if share < mass else highest) - level.value
        found = found.widened(found.low - lowered, found.high + raised)
    return _signed(found, sign)


def _of_runs(analysis: Analysis, output: int, sign: int, mass: float) -> Interval:
    """The values whose share of the runs beyond them is consistent with this mass."""
    assert analysis.plain
    value = levels.Tally(sign * analysis.plain.rows[output], analysis.plain.weights).level(mass)
    law, count = levels.of_runs(analysis, output, sign, value)
    fewest, most = levels.binomial(mass, count, analysis.confidence)
    bounded = levels.binomial(0, count, analysis.confidence)[1] < mass
    return Interval.of(value, law.level(most), law.level(fewest) if bounded else np.inf, "runs")


def _signed(found: Interval, sign: int) -> Interval:
    return (
        found if sign > 0 else found._replace(value=-found.value, low=-found.high, high=-found.low)
    )
