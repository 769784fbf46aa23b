"""The λ of least cross-validation error, by a line search in log λ with a solve at each step."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from riesz.checks import Array
from riesz.gaussian.factorizations.dual_posterior import DualPosterior
from riesz.gaussian.levels import refine
from riesz.gaussian.path import Path
from riesz.gaussian.spectrum import rounding_of
from riesz.gaussian.tolerances import TOLERANCE
from riesz.runtime.devices import to_host

RULES = ("loo", "gcv")
# The search moves λ by this factor. Blocks of rows place λ nearly as well, so that three solves
# mostly bracket the minimum.
STRIDE = 2.5


class Trial(NamedTuple):
    """One entry of a `Path`."""

    regularization: float
    score: Array
    residual_norm: Array
    solution_norm: Array
    effective_dimension: Array

    @classmethod
    def of(cls, fit: DualPosterior, precisions: Array, rule: str) -> Self:
        """With P the precision, a row's leave-one-out residual is aᵢ/Pᵢᵢ.

        Generalised cross-validation puts the mean of the `precisions` Pᵢᵢ in the place of each.
        """
        model, (misfit, penalty) = fit.model, fit.misfit_and_penalty()
        trace = float(precisions.sum())
        residuals = fit.dual / (precisions[:, None] if rule == "loo" else trace / model.freedom)
        return cls(
            float(fit.regularization[0]),
            np.log((to_host((residuals**2).sum(axis=0)) + rounding_of(model.targets)) / len(model)),
            np.sqrt(misfit / model.count),
            np.sqrt(np.maximum(penalty, 0) / fit.ridge),
            np.full(len(misfit), max(model.freedom - fit.ridge * trace, 0.0)),
        )


def minimise(
    trial_at: Callable[[float], Trial], start: float, rule: str, size: int
) -> tuple[float, Path]:
    """Walk downhill from `start`. Returns the vertex of a parabola there, and what was tried."""
    trials = {0: trial_at(start)}
    start = trials[0].regularization  # The solver may have raised it to what it can resolve.

    def score(place: int) -> float:
        if place not in trials:
            trials[place] = trial_at(start / STRIDE**place)
        return size / 2 * float(trials[place].score.mean())  # in nats, for normal errors

    place = 0
    for step in (-1, 1):
        while score(place + step) < score(place) - TOLERANCE:
            place += step
    tried = sorted(trials)
    path = Path(rule, *map(np.array, zip(*(trials[each] for each in tried), strict=True)))
    scores = path.score.mean(axis=1, keepdims=True)
    return float(refine(path.regularization, scores, np.array([tried.index(place)]))[0]), path
