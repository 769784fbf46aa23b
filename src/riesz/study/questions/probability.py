"""The probability that the output passes a limit."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from riesz.checks import Array, as_finite
from riesz.errors import InputError
from riesz.study.analysis import Analysis
from riesz.study.answer import Answer
from riesz.study.experiment import Experiment
from riesz.study.goal import Goal
from riesz.study.questions import levels
from riesz.study.questions.base import Interval, Question
from riesz.study.rare.event import LEAST, Bounds, Event
from riesz.study.runs.table import CHOSEN
from riesz.study.search import pursuit
from riesz.study.search.assessment import Assessment, assessed, has_surface
from riesz.surrogates.selection import SEPARATE_ROWS

# The worst of the outputs' reasons is that of the answer.
REASONS = ("max_evals", "failed", "flat", "rounding", "zero", "converged")
MESSAGES = {
    "zero": (
        "No run came near the limit, and the probability is at most {high:.2g}. No relative "
        f"tolerance can be met for one below {LEAST:g}. Check the limit, or pass atol."
    ),
    "rounding": (
        "The surrogate is good enough, but a closer integral of it would take minutes. "
        "Raise rtol or atol."
    ),
}


class Probability(Question):
    """A limit that many runs pass gets the emulator's probability. `rare` serves the others."""

    most_evals = 2**20  # which sampling may need, where no surrogate fits

    def __init__(self, above: Any = None, below: Any = None) -> None:
        if (above is None) == (below is None):
            raise InputError("Give exactly one of above and below: the limit for the output.")
        self.sign, self.side = (1, "above") if below is None else (-1, "below")
        self.limit = as_finite(above if below is None else below, self.side)
        limit = "the limits" if self.limit.ndim else f"{self.limit:.10g}"
        self.name = f"probability {self.side} {limit}"

    def estimate(self, analysis: Analysis) -> Interval:
        return _gathered([output.bounds() for output in self._outputs(analysis, None)])

    def judge(self, analysis: Analysis, goal: Goal) -> Answer:
        if not goal.fixed_budget:
            return self._answered(analysis, goal, {})
        reason = "constant" if analysis.flat.all() else "spent"
        reason = "mismatch" if analysis.mismatch else reason
        return self.answer(analysis, self.estimate(analysis), reason, goal)

    def next_points(self, analysis: Analysis, count: int, goal: Goal) -> Array | None:
        waiting = [output for output in self._outputs(analysis, goal) if not output.ending()]
        if not waiting or not has_surface(analysis):
            return None
        found = assessed(analysis, waiting[0].event)
        return found.next_points(count, waiting[0].allowed(found.rough))

    def pursue(self, experiment: Experiment, goal: Goal) -> Answer:
        """Search for one output at a time. Its runs may put one that was settled in doubt again."""
        pursuit.start(experiment, goal.max_evals)
        given_up: dict[int, str] = {}
        while len(experiment.table) < goal.max_evals:
            outputs = self._outputs(experiment.analysis, goal)
            waiting = (o for o in outputs if o.event.output not in given_up and not o.ending())
            if not (output := next(waiting, None)):
                break
            if (reason := output.searched(experiment, goal.max_evals)) != "converged":
                given_up[output.event.output] = reason
        return self._answered(experiment.analysis, goal, given_up)

    def _answered(self, analysis: Analysis, goal: Goal, given_up: dict[int, str]) -> Answer:
        outputs = self._outputs(analysis, goal)
        reasons = [o.ending() or given_up.get(o.event.output, "max_evals") for o in outputs]
        reason = min(reasons, key=REASONS.index)
        found = _gathered([output.bounds() for output in outputs])
        answer = self.answer(analysis, found, reason, goal)
        if reason in MESSAGES:
            message = MESSAGES[reason].format(high=found.high[reasons.index(reason)])
            return replace(answer, message=f"{message} {analysis.failure_note}".strip())
        if reason == "max_evals" and all(o.is_within() for o in outputs):
            message = (
                f"The error is within the tolerance after {answer.n_evals:,} runs, but the search "
                "for other regions beyond the limit has not ended. Raise max_evals."
            )
            return replace(answer, message=f"{message} {analysis.failure_note}".strip())
        return answer

    def _outputs(self, analysis: Analysis, goal: Goal | None) -> list["_Output"]:
        try:
            limits = self.sign * np.broadcast_to(self.limit, analysis.shape).ravel()
        except ValueError:
            raise InputError(
                f"{self.side} has shape {self.limit.shape}, and the model's values have shape "
                f"{analysis.shape}. Give one limit, or one for each output."
            ) from None
        events = (Event(row, self.sign, float(limit)) for row, limit in enumerate(limits))
        return [_Output(analysis, event, goal) for event in events]


class _Output:
    """One output's event or, if most runs lie beyond the limit, the rarer opposite one."""

    def __init__(self, analysis: Analysis, event: Event, goal: Goal | None) -> None:
        self.analysis, self._goal = analysis, goal
        output, sign, limit = event
        self._chosen = analysis.table.places == CHOSEN
        values = sign * analysis.rows[output, ~self._chosen]
        counts = (values > limit).sum(), (values <= limit).sum()
        self._opposite, self._hits = counts[0] > counts[1], min(counts)
        opposite = Event(output, -sign, float(np.nextafter(-limit, -np.inf)))
        self.event = opposite if self._opposite else event

    def allowed(self, probability: float) -> float:
        if not self._goal:
            return np.inf
        return float(
            self._goal.tolerance(np.array(1 - probability if self._opposite else probability))
        )

    def bounds(self) -> Bounds:
        """Of the event that was asked about."""
        found = self._bounds()
        if not self._opposite:
            return found
        return found._replace(value=1 - found.value, low=1 - found.high, high=1 - found.low)

    def is_within(self) -> bool:
        found = self._bounds()
        return found.error <= self.allowed(found.value)

    def ending(self) -> str | None:
        plain = self._plain()
        if plain and plain.error <= self.allowed(plain.value):
            return "converged"
        return pursuit.ending(assessed(self.analysis, self.event), self.allowed)

    def searched(self, experiment: Experiment, most: int) -> str:
        """Run the model for this event, and say why that ended."""
        reason = None
        if has_surface(self.analysis):
            pursuit.scout(experiment, self.event, self.allowed)
            reason = pursuit.fit_surface(experiment, partial(_aim, self.event, self.allowed), most)
        return reason or pursuit.sample(experiment, self.event, self.allowed, most)

    def _bounds(self) -> Bounds:
        found, plain = assessed(self.analysis, self.event), self._plain()
        # Without a tolerance, a surface that runs were chosen for may be the surer.
        rivalled = (
            not self._goal and self._chosen.any() and len(self.analysis.rows) <= SEPARATE_ROWS
        )
        if plain and plain.error <= self.allowed(plain.value) and not rivalled:
            return plain
        if found.is_drawn or (has_surface(self.analysis) and found.is_checked):
            bounds = found.bounds(self.allowed(found.rough))
            return plain if plain and plain.error < bounds.error else bounds
        return plain or _from_design(self.analysis, self.event, common=self._is_common)

    @property
    def _is_common(self) -> bool:
        return self._hits >= levels.NEIGHBOURS

    def _plain(self) -> Bounds | None:
        """The answer without a search, unless a surface or draws should give a better one."""
        analysis, many = self.analysis, len(self.analysis.rows) > SEPARATE_ROWS
        if assessed(analysis, self.event).is_drawn:
            return None
        if many or not has_surface(analysis) or self._is_common:
            compute = partial(_from_design, analysis, self.event, common=self._is_common)
            return analysis.cached(("from design", self.event), compute)
        return None


def _aim(
    event: Event, allowed: pursuit.Tolerance, analysis: Analysis
) -> tuple[Assessment, pursuit.Tolerance]:
    return assessed(analysis, event), allowed


def _gathered(each: list[Bounds]) -> Interval:
    value, low, high, failures = np.transpose([(*found[:3], found.failures) for found in each])
    method = "+".join(dict.fromkeys(found.method for found in each))
    return Interval(value, low, high, method, failures).within(0, 1)


def _from_design(analysis: Analysis, event: Event, *, common: bool) -> Bounds:
    """The emulator's probability, with the limit moved by its error there, or that of the runs.

    Unless the event is common, too few runs check the emulator, so the runs' interval stands.
    """
    output, sign, limit = event
    level = levels.level_of(analysis, output, sign, value=limit)
    error = levels.half_width(level, analysis.confidence)
    value, low, high = (level.law.beyond(limit - level.shift + move) for move in (0, error, -error))
    method = analysis.emulator.method
    if analysis.plain:
        law, count = levels.of_runs(analysis, output, sign, limit)
        share = law.beyond(limit)
    else:
        _, rows, weights = analysis.sample
        share, count = float(weights @ (sign * rows[output] > limit)), 1 / (weights @ weights)
    fewest, most = levels.binomial(share, count, analysis.confidence)
    if not common or not high > low:
        low, high = min(fewest, value), max(most, value)
    elif analysis.plain and most - fewest < high - low:
        value, low, high, method = share, fewest, most, "runs"
    unknown = analysis.unknown.share_at_most if analysis.unknown else 0.0
    return Bounds(value, low - unknown, high + unknown, method, unknown)
