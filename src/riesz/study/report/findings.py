"""The answers that a report shows, with the outputs along one axis and named."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.names import listing
from riesz.study.analysis import Analysis, Sample
from riesz.study.answer import Answer, Indices
from riesz.study.goal import Goal
from riesz.study.questions.base import Question
from riesz.study.questions.deviation import Deviation
from riesz.study.questions.mean import Mean
from riesz.study.questions.probability import Probability
from riesz.study.questions.quantile import Quantile
from riesz.study.questions.shapley import Shapley
from riesz.study.questions.sobol import Sobol

# More unnamed outputs than this are a series, of which a table shows about this many places.
FEW_OUTPUTS = 6


class Outputs(NamedTuple):
    """The outputs' names and, if they form a series, their places along its axis."""

    names: list[str]
    axis: str = ""
    places: Array | None = None

    @classmethod
    def of(cls, given: Any, shape: tuple[int, ...]) -> "Outputs":
        """From a study's `outputs`, for values of this shape."""
        size = int(np.prod(shape))
        if given is None and size <= FEW_OUTPUTS:
            return cls([f"result {i + 1}" for i in range(size)] if size > 1 else ["the result"])
        given = checked({"index": range(size)} if given is None else given)
        if isinstance(given, dict):
            ((axis, places),) = given.items()
            found = cls([f"the result at {axis} {place:.6g}" for place in places], axis, places)
        else:
            found = cls(given)
        if len(found.names) != size:
            raise InputError(
                f"{len(found.names):,} outputs are named, but a run gives {size:,}. Name each one."
            )
        return found

    def find(self, output: str | int) -> int:
        """The number of an output that is given by name or by number."""
        if output in self.names:
            return self.names.index(str(output))
        if isinstance(output, int | np.integer) and -len(self.names) <= output < len(self.names):
            return int(output) % len(self.names)
        raise InputError(
            f"There is no output {output!r}. Pass a number below {len(self.names)}, or one of: "
            f"{listing(self.names, FEW_OUTPUTS)}."
        )


def checked(outputs: Any) -> list[str] | dict[str, Array] | None:
    """A study's `outputs` as plain data: a list of names, or one named axis with its places."""
    if outputs is None:
        return None
    try:
        if isinstance(outputs, dict):
            ((axis, places),) = outputs.items()
            return {str(axis): np.array(places, float).ravel()}
        names = [outputs] if isinstance(outputs, str) else list(outputs)
        if all(isinstance(name, str) for name in names):
            return list(map(str, names))
    except (TypeError, ValueError):
        pass
    raise InputError(
        'outputs must be names, such as ["stress", "sag"], or one axis, such as {"time": t}.'
    )


@dataclass
class Findings:
    """What every report answers from the runs in hand, and the questions that the user `asked`."""

    analysis: Analysis
    outputs: Outputs
    asked: list[Question]

    def answer(self, question: Question) -> Answer:
        """From the runs in hand."""
        analysis = self.analysis
        if question.name not in analysis.answers:
            goal = Goal(0, 0, 0, len(analysis.table), analysis.confidence)
            analysis.answers[question.name] = question.judge(analysis, goal)
        return analysis.answers[question.name]

    @cached_property
    def statistics(self) -> list[Answer]:
        """The answers that have one number for each output."""
        questions: list[Question] = [Mean(), Deviation()]
        for question in self.asked:
            if isinstance(question, Quantile) and question.levels.ndim:
                questions += map(Quantile, question.levels.flat)
            elif not isinstance(question, Sobol | Shapley):
                questions.append(question)
        answers = map(self.answer, {question.name: question for question in questions}.values())
        return [answer for answer in answers if np.shape(answer.estimate) == self.analysis.shape]

    @cached_property
    def sensitivities(self) -> Indices | Answer:
        """Sobol' indices or, where the inputs depend on one another, Shapley effects."""
        measure = self.analysis.measure
        if measure.marginals is None:
            return self.answer(Shapley(measure))
        question = Sobol(measure)
        return question.split(self.answer(question), self.analysis.names)

    @cached_property
    def shares(self) -> dict[str, Array]:
        """Each kind of share of the variance, of shape (3, inputs, outputs). The last ranks."""
        found = self.sensitivities
        if isinstance(found, Indices):
            return {"alone": self.ends(found.first), "with interactions": self.ends(found.total)}
        return {"Shapley effect": self.ends(found)}

    @cached_property
    def shown(self) -> list[int]:
        """The outputs that get figures of their own: all, or where a series varies most."""
        if self.outputs.places is None:
            return list(range(len(self.outputs.names)))
        return [int(np.nanargmax(self.ends(self.statistics[1])[0]))]

    def miss(self, output: int) -> float:
        """The surrogate's error on runs that it has not seen, over the output's deviation."""
        _, rows, weights = self.analysis.sample
        spread = weights @ (rows[output] - weights @ rows[output]) ** 2
        squared = weights @ self.analysis.emulator.left_out[output] ** 2
        return float(np.sqrt(squared / spread)) if spread else 0.0

    def fits_poorly(self, output: int) -> bool:
        """Whether the surrogate misses more of the variance than the √(2/n) of n plain runs."""
        return bool(self.miss(output) ** 2 > np.sqrt(2 / len(self.analysis.sample.weights)))

    def outcomes(self, output: int) -> Sample:
        """The surrogate's values, or the runs' if it would hide variation or fill in their gaps."""
        runs = self.analysis.sample
        mostly_repeats = 2 * len(np.unique(runs.rows[output])) <= len(runs.weights)
        return runs if mostly_repeats or self.fits_poorly(output) else self.analysis.predicted

    def limits(self, output: int) -> dict[str, tuple[str, float]]:
        """By the name of each probability that was asked for, its side and this output's limit."""
        return {
            asked.name: (asked.side, np.broadcast_to(asked.limit, self.analysis.shape).flat[output])
            for asked in self.asked
            if isinstance(asked, Probability)
        }

    def ranked(self, output: int) -> Array:
        """The inputs, from the one that matters most."""
        return np.argsort(-[*self.shares.values()][-1][0, :, output], kind="stable")

    def ends(self, answer: Answer) -> Array:
        """The estimate and the ends of its interval, with the outputs along the last axis."""
        parts = np.array([answer.estimate, *answer.interval])
        leading = parts.shape[: parts.ndim - len(self.analysis.shape)]
        return parts.reshape(*leading, -1)
