"""A small probability, asked for with a tolerance or from runs in hand."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import riesz
from calibration.contract import Answer, Answers
from calibration.integrands.laws import log_uniform
from calibration.limits.forms import Form

RTOL = 0.1
IN_HAND = (64, 256)


@dataclass(frozen=True)
class Problem:
    """The model is seen in other units, and in half the problems fails below its limit."""

    form: Form
    probability: float
    offset: float
    factor: float
    in_hand: int
    seed: int

    def study(self) -> riesz.Study:
        return riesz.Study(self.model, self.form.inputs, rng=self.seed)

    def model(self, X: np.ndarray) -> np.ndarray:
        return self.offset + self.factor * self.form.model(X)

    @property
    def limit(self) -> dict[str, float]:
        level = self.offset + self.factor * self.form.limit(self.probability)
        return {"above" if self.factor > 0 else "below": level}

    def solve(self) -> Answers:
        return {
            "to 10%": self._judged(self.study().probability(**self.limit, rtol=RTOL)),
            "in hand": self._judged(self.study().run(self.in_hand).probability(**self.limit)),
        }

    def rehearse(self) -> Callable[[], Answers]:
        """The search keeps its stopping point. Its interval is computed anew for each factor."""
        study, limit = self.study(), self.limit
        study.probability(**limit, rtol=RTOL)
        return lambda: {"to 10%": self._judged(study.probability(**limit))}

    def _judged(self, answer) -> Answer:
        return Answer(self.probability, answer.estimate, *answer.interval, self.probability)


def posed(draw: Callable[[np.random.Generator, float], Form], rng: np.random.Generator) -> Problem:
    probability = 10 ** rng.uniform(-6, -2)
    form, factor = draw(rng, probability), rng.choice([-1, 1]) * log_uniform(rng, 1e-3, 1e6)
    offset = factor * rng.choice([0, 1, 10, -30])
    return Problem(form, probability, offset, factor, rng.choice(IN_HAND), int(rng.integers(2**32)))
