"""What a question provides, and the loop that runs the model until it is answered."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.study.analysis import Analysis
from riesz.study.answer import Answer, plain
from riesz.study.experiment import Experiment
from riesz.study.failures import ALLOWED_FOR
from riesz.study.goal import FIRST_COUNT, Goal
from riesz.study.result import Interim
from riesz.study.stopping import TRUSTED, next_count, reason_to_stop

# A batch has a multiple of this many points. It cannot follow the number of workers, since the
# result must not.
BATCH = 16

MESSAGES = {
    "converged": "The error is within the tolerance.",
    "spent": "The interval can be trusted.",
    "constant": "Nothing varied. The interval allows for a change between the runs.",
    "flat": (
        "Nothing varied in {n:,} runs, so the model is either constant or differs only on a region "
        "that no run has hit. Narrow the inputs to that region, or make more runs."
    ),
    "heavy_tailed": (
        "These {n:,} runs cannot bound the {name}: a few extreme values outweigh the rest, and no "
        "surrogate predicts them. Make more runs, or ask for a quantile or a probability nearer "
        "the centre."
    ),
    "zero": "The {name} cannot be told from zero, so no relative tolerance can be met. Pass atol.",
    "rounding": "The error is down to the rounding of float64. Raise rtol or atol.",
    "max_evals": (
        "The error is {excess:.3g} times the tolerance after {n:,} runs. "
        "Raise max_evals, rtol or atol."
    ),
    "failed": (
        "What the failed runs might have given keeps the error above the tolerance, however many "
        "more are made. Repair the model and call retry_failed, or raise rtol or atol."
    ),
    "mismatch": (
        "{mismatch}, and the interval assumes that the model holds no surprise there. Check the "
        "order and the parameters of the inputs, or make more runs."
    ),
}


class Interval(NamedTuple):
    """An estimate and its ends, each with the outputs along its last axis.

    `failures` is the part of the error that comes from failed runs, which more runs do not cut.
    """

    value: Array
    low: Array
    high: Array
    method: str
    failures: Array | float = 0.0

    @classmethod
    def of(cls, value: float, low: float, high: float, method: str) -> "Interval":
        """That of one output."""
        return cls(np.array(value), np.array(low), np.array(high), method)

    @property
    def error(self) -> Array:
        return np.maximum(self.high - self.value, self.value - self.low)

    def widened(self, low: Array, high: Array) -> "Interval":
        """With these ends in so far as they lie farther out, because of failed runs."""
        wider = self._replace(low=np.minimum(self.low, low), high=np.maximum(self.high, high))
        with np.errstate(invalid="ignore"):
            return wider._replace(failures=np.nan_to_num(wider.error - self.error))

    def within(self, least: Array | float, most: Array | float) -> "Interval":
        """Cut to what is possible."""
        value, low, high = (np.clip(part, least, most) for part in self[:3])
        return self._replace(value=value, low=low, high=high)

    def unless(self, refuted: Array) -> "Interval":
        """Without ends for these outputs, so that any other interval is narrower."""
        low, high = np.where(refuted, -np.inf, self.low), np.where(refuted, np.inf, self.high)
        return self._replace(low=low, high=high)

    def or_narrower(self, other: "Interval") -> "Interval":
        """For each entry, the narrower of the two."""
        better = other.high - other.low < self.high - self.low
        value, low, high = np.where(better, other[:3], self[:3])
        method = other.method if better.all() else self.method
        return self._replace(value=value, low=low, high=high, method=method)


class Question(ABC):
    """Something about the law of the model's output. Only `name` and `estimate` are needed.

    Attributes
    ----------
    name : str
        As messages and reports give it.
    most_evals : int
        The default of `max_evals`.
    """

    name: str
    most_evals = 2**12

    @abstractmethod
    def estimate(self, analysis: Analysis) -> Interval:
        """The answer from the runs in hand, at `analysis.confidence`."""

    def next_points(self, analysis: Analysis, count: int, goal: Goal) -> Array | None:
        """Up to this many points whose runs would help most, or None to extend the design."""
        return None

    def size(self, estimate: Array) -> Array:
        """What `rtol` is relative to."""
        return np.abs(estimate)

    def judge(self, analysis: Analysis, goal: Goal) -> Answer:
        """The answer from the runs in hand, with the status that they earn."""
        found = self.estimate(analysis)
        return self.answer(analysis, found, self.ending(analysis, found, goal) or "max_evals", goal)

    def pursue(self, experiment: Experiment, goal: Goal) -> Answer:
        """Run the model in batches until the goal is met, or cannot be."""
        interims: list[Interim] = []
        if len(experiment.table) < (first := min(FIRST_COUNT, goal.max_evals)):
            experiment.extend(first)
        while True:
            analysis = experiment.analysis
            found, held = self.estimate(analysis), len(experiment.table)
            if reason := self.ending(analysis, found, goal):
                return self.answer(analysis, found, reason, goal)
            interims.append(self._interim(analysis, found))
            wanted = max(next_count(interims, goal, True, first) - held, 1)
            count = min(BATCH * -(-wanted // BATCH), goal.max_evals - held)
            if (X := self.next_points(analysis, count, goal)) is None or not len(X):
                experiment.extend(held + count)
            else:
                experiment.evaluate(X[:count])

    def ending(self, analysis: Analysis, found: Interval, goal: Goal) -> str | None:
        """A key of `MESSAGES` if there is a reason to make no more runs."""
        spent = len(analysis.table) >= goal.max_evals
        if analysis.mismatch:
            return "mismatch" if spent else None
        reason = (reason_to_stop(self._interim(analysis, found), goal) or [None])[0]
        if reason not in (None, "max_evals") or not analysis.unknown:
            return reason
        # More runs bring the bound on the failures' probability down to that probability.
        lasting = found.failures * analysis.unknown.share / analysis.unknown.share_at_most
        sure = spent or analysis.unknown.share_at_most < 2 * analysis.unknown.share
        hopeless = (lasting > goal.tolerance(self.size(found.value))).any()
        return "failed" if hopeless and sure else reason

    def answer(self, analysis: Analysis, found: Interval, reason: str, goal: Goal) -> Answer:
        """The interval in the shape of the model's values, with its status and message."""
        with np.errstate(all="ignore"):
            excess = np.fmax.reduce(found.error / goal.tolerance(self.size(found.value)), None)
        count, words = len(analysis.table), {"mismatch": analysis.mismatch}
        message = MESSAGES[reason].format(n=count, name=self.name, excess=excess, **words)
        if note := analysis.failure_note:
            message += f" {note} {ALLOWED_FOR}"
        value, low, high = (
            plain(part.reshape((*part.shape[:-1], *analysis.shape))) for part in found[:3]
        )
        converged = reason in TRUSTED
        status = "converged" if converged else reason
        confidence, method = analysis.confidence, found.method
        return Answer(
            self.name, value, (low, high), confidence, converged, status, message, count, method
        )

    def _interim(self, analysis: Analysis, found: Interval) -> Interim:
        """For the stopping rule. An output that never varies beside others is taken as meant."""
        size = np.broadcast_to(self.size(found.value), found.value.shape)
        flat = np.full(size.shape, analysis.flat.all())
        error = np.where(analysis.flat & ~flat, 0, found.error)
        nothing, rounding = np.zeros(size.shape), np.finfo(float).eps * size
        return Interim(len(analysis.table), size, error, found.method, flat, nothing, rounding)
