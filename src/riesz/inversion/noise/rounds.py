"""Fitting some curves under a law of their noise, and what each fit then shows of it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, softmax

from riesz.checks import Array
from riesz.gaussian.noise import Autoregressive, Independent, Noise
from riesz.gaussian.noise.learning import Law
from riesz.gaussian.noise.residuals import Residuals
from riesz.inversion.noise.layout import Layout
from riesz.inversion.problem import Options, Problem, Start
from riesz.inversion.solution import Solution, Solver
from riesz.inversion.thresholds import EXACT, LEAST_CORRELATION, LEAST_RATIO, significant

# The leverage of an averaged or constrained fit is known only to about a tenth.
MOST_LEVERAGE = 0.9


class Shown(NamedTuple):
    """What fits show, with the curves on the last axis of each array."""

    residuals: Residuals  # of the real rows
    whitened: Array  # the residuals, with those of outliers drawn in
    fitted: Array
    image: Array
    score: Array
    noisy: Array  # whether the residuals are noise, and not the error of the grid or of rounding
    forced: Array  # the squared residuals that f ≥ 0 has added, over σ², where they are large
    stray: Array  # whether an outlier has been drawn in to the wrong place


@dataclass(frozen=True, eq=False)
class Rounds:
    """A problem, and a solver for it under any noise. Laws have a row of numbers for each set."""

    problem: Problem
    options: Options
    solver: Solver
    layouts: list[Layout]
    known: bool  # whether the variances of a law are taken as they are, and not up to a factor

    def under(self, law: Law, last: Shown | None, curves: Array, start: Start | None) -> Problem:
        """Return the problem of some curves, under the geometric mean of their laws.

        An outlier has the variance that it shows. Where other curves or a table's quick route need
        that row, it is also drawn in to one of the deviations that it gets, as in Huber's method.
        """
        problem, outliers = self.problem.of_curves(curves), law.outliers[:, curves]
        variances = law.variances[:, curves]
        left_out = last.residuals.left_out[:, curves] if last else 0 * variances
        inflation = np.where(outliers, np.maximum(left_out**2 / variances, 1), 1)
        logs = np.log(variances * inflation if problem.operator.dim == 1 else variances)
        weights = len(logs) * softmax(-logs.mean(axis=1))
        sigma = np.exp((logs.mean(axis=0) + np.log(weights).mean()) / 2)
        if outliers.any():
            deviations = sigma / np.sqrt(weights)[:, None]
            excess = outliers * (left_out - left_out.clip(-deviations, deviations))
            problem = replace(problem, y=problem.y - problem.joined(excess))
        noise = self._noise(weights, law, curves)
        return replace(problem, noise=noise, sigma=sigma if self.known else None, start=start)

    def fit(self, problem: Problem, law: Law, curves: Array) -> tuple[Solution, Shown]:
        fit, size = self.solver(problem, self.options), len(problem.noise.weights)
        residuals, weights = problem.y - fit.fitted, problem.noise.weights[:, None]
        dimension = fit.effective_dimension + len(fit.baseline) + len(fit.limits)
        leverage = fit.spread()[:size] * weights if fit.spread else _shared(weights, dimension)
        leverage = np.minimum(leverage, MOST_LEVERAGE)
        drawn_in = problem.split(self.problem.y[:, curves] - problem.y)
        left_out = problem.split(residuals) / (1 - leverage) + drawn_in
        whitened = problem.whiten(residuals)
        misfit = (abs(whitened) ** 2).sum(axis=0)
        noisy = misfit > np.maximum(size * EXACT**2, fit.unresolved**2 / LEAST_CORRELATION)
        assumed = fit.sigma**2 / weights + 1e-290
        found = Residuals(left_out, leverage, assumed, dimension, law.outliers[:, curves])
        stray = (drawn_in != 0) & (problem.split(residuals) ** 2 > significant() ** 2 * assumed)
        forced = size * (1 - fit.misfit_ratio**-2) * (fit.misfit_ratio > LEAST_RATIO)
        shown = Shown(
            found, whitened, fit.fitted, fit.image, fit.score, noisy, forced, stray.any(0)
        )
        return replace(fit, curves=curves), shown

    def _noise(self, weights: Array, law: Law, curves: Array) -> Noise:
        """An outlier is no link in a chain."""
        found = law.correlations
        if (found.chain[:, curves[0]] < 0).all():
            return Independent(weights)
        previous, links = np.zeros(len(weights), dtype=int), np.zeros(len(weights))
        for layout, chains, values in zip(self.layouts, found.chain, found.values, strict=True):
            if (number := chains[curves[0]]) >= 0:
                chain = list(layout.chains.values())[number]
                previous[layout.rows] = chain.previous + layout.rows.start
                links[layout.rows] = chain.links(np.median(values[curves]))
        wild = law.outliers[:, curves].mean(axis=1) > 1 / 2
        return Autoregressive(weights, previous, links * ~(wild | wild[previous]))


def _shared(weights: Array, dimension: Array) -> Array:
    """Return the leverages w/(w + c) that add up to the dimension, as if all rows were alike."""
    total, logs = min(max(dimension[0], 1), len(weights) - 1), np.log(weights)
    reach = np.ptp(logs) + np.log(2 * len(weights))
    return expit(logs - brentq(lambda c: expit(logs - c).sum() - total, -reach, reach))
