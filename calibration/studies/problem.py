"""A study of one model: from its own design, or from random runs that were made elsewhere."""

from collections.abc import Callable
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np

import riesz
from calibration.contract import Answer, Answers
from calibration.integrands.integrand import Integrand
from calibration.integrands.laws import quantiles
from calibration.studies.reference import LEVEL, reference

COUNTS = {64: 0.5, 256: 0.4, 1024: 0.1}  # each number of runs, and its share of the problems
RANDOM_SHARE, PREDICTIONS = 0.2, 100


@dataclass(frozen=True)
class Problem:
    model: Integrand
    count: int
    seed: int
    random: bool = False

    def study(self) -> riesz.Study:
        study = riesz.Study(self.model.f, self.model.inputs, rng=self.seed)
        if not self.random:
            return study.run(self.count)
        U = np.random.default_rng(self.seed).random((self.count, len(self.model.inputs)))
        X = quantiles(self.model.inputs, U)
        return study.add(X, self.model.f(X))

    def solve(self) -> Answers:
        return self.rehearse()()

    def rehearse(self) -> Callable[[], Answers]:
        """A study keeps all that it has fitted, and applies the factors at each question."""
        study, known = self.study(), reference(self.model)
        scale = float(known["deviation"].value) if self.model.finite_variance else self.model.scale

        def judged(name, answer, scale) -> Answer:
            return Answer(
                known[name].nearest(answer.estimate), answer.estimate, *answer.interval, scale
            )

        U = np.random.default_rng(0).random((PREDICTIONS, len(self.model.inputs)))
        X = quantiles(self.model.inputs, U)
        truth, predicted = self.model.f(X), study.predict(X)
        # The doubts at these points are the one costly thing that a study does not keep.
        emulator = study.analysis.emulator
        doubts = emulator.doubts_at(X)

        def answers() -> Answers:
            found = {"quantile": judged("quantile", study.quantile(LEVEL), scale)}
            with patch.object(emulator, "doubts_at", lambda _: doubts):
                margin = study.analysis.margin(X)[0]
            ends = predicted - margin, predicted + margin
            found["prediction"] = Answer(truth, predicted, *ends, scale)
            if self.model.finite_variance:
                found["deviation"] = judged("deviation", study.std(), scale)
            if self.model.finite_variance and len(self.model.inputs) > 1:
                indices = study.sobol()
                found["first"] = judged("first", indices.first, 1.0)
                found["total"] = judged("total", indices.total, 1.0)
            return found

        return answers


def posed(draw: Callable[[np.random.Generator], Integrand], rng: np.random.Generator) -> Problem:
    model, count = draw(rng), int(rng.choice(list(COUNTS), p=list(COUNTS.values())))
    return Problem(model, count, int(rng.integers(2**32)), rng.random() < RANDOM_SHARE)
