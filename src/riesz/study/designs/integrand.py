"""The integrand as a function of standard normal scores, for points that are placed by hand."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from riesz.checks import Array
from riesz.measures.scores import normal_cdf
from riesz.study.designs.strata import Strata
from riesz.study.result import RARE
from riesz.study.runs import Runs

RARE_SCORE = float(-ndtri(RARE))
# No score goes beyond the first, whose tail is float64's epsilon. Only a log-likelihood can
# outweigh so small a probability, and it may go to the second, whose tail is 1e-197.
FARTHEST, FARTHEST_FOR_LOGS = 8.0, 30.0


class Probes(NamedTuple):
    """Scores, their points X and quantiles U, and f there with a column for each output.

    The values are NaN where f failed. `log_weights` undo the stratification of rare values.
    """

    scores: Array
    X: Array
    U: Array
    values: Array
    log_weights: Array


class Integrand:
    """Evaluates f, times any weight of the measure, at scores.

    Attributes
    ----------
    failures : int
        The points in the tails at which f failed.
    """

    def __init__(self, runs: Runs, strata: Strata) -> None:
        self.runs, self.strata, self.log = runs, strata, runs.model.log
        self.dim, self.failures = runs.measure.unit_dim, 0

    def __call__(self, Z: Array, *, excused: Array | bool = True) -> Probes:
        """Evaluate at each row. A failure raises, as anywhere else, unless its row is excused."""
        measure = self.runs.measure
        scores, log_weights = self.strata.of_scores(Z)
        X = measure.from_normal(scores)
        excused = np.broadcast_to(excused, len(X))
        sure, tried = self.runs.evaluate(X[~excused]), self.runs.attempt(X[excused]).values
        values = np.empty((len(X), *tried.shape[1:]), np.result_type(sure, tried))
        values[~excused], values[excused] = sure, tried
        failed = np.isnan(values).reshape(len(X), -1).any(1)
        self.failures += int(failed.sum())
        values[~failed] = measure.weigh(X[~failed], values[~failed], log=self.log)
        rows = values.reshape(len(X), -1)
        return Probes(Z, X, normal_cdf(scores), rows, log_weights + np.zeros(len(X)))

    def following_mass(self, Z: Array) -> Probes:
        """Evaluate within `limits`. Only where some input is in a rare tail may f fail."""
        far: Array = (np.abs(Z).max(1) > RARE_SCORE) & (not self.log)
        return self(np.clip(Z, *self.limits), excused=far)

    @cached_property
    def limits(self) -> tuple[Array, Array]:
        """The lowest and highest scores. Neither puts an input on the open end of its range."""
        measure, farthest = self.runs.measure, FARTHEST_FOR_LOGS if self.log else FARTHEST
        if measure.dim != self.dim:
            return np.full(self.dim, -FARTHEST), np.full(self.dim, FARTHEST)
        steps, limits = np.arange(FARTHEST / 2, farthest + 1, 0.25), []
        for sign in (-1, 1):
            with np.errstate(all="ignore"):
                X = measure.from_normal(sign * np.outer(steps, np.ones(self.dim)))
            moves = ((X[1:] != X[:-1]) | measure.discrete_axes) & np.isfinite(X[1:])
            last = np.cumprod(moves, axis=0).sum(0) - 1
            limits.append(sign * np.minimum(steps[last.clip(0)], farthest))
        return limits[0], limits[1]
