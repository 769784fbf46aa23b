"""Fitting some curves under a law of their noise, and what each fit then shows of it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, softmax

from riesz.checks import Array
from riesz.gaussian.noise import Autoregressive, Independent, Noise
from riesz.gaussian.noise.learning import Law
from riesz.gaussian.noise.residuals import Residuals, each_array
from riesz.inversion.noise.layout import Layout
from riesz.inversion.problem import Options, Problem, Start
from riesz.inversion.solution import Solution, Solver
from riesz.inversion.thresholds import EXACT, LEAST_CORRELATION, LEAST_RATIO, significant

# The leverage of an averaged or constrained fit is known only to about a tenth.
MOST_LEVERAGE = 0.9
# An image's variances are kept within this factor. Its prior is stationary, so a background that
# is known far better than the rest would stiffen all of f, and stall the iterations.
IMAGE_RANGE = 100


class Shown(NamedTuple):
    """What fits show, with the curves on the last axis of each array."""

    residuals: Residuals  # of the real rows
    whitened: Array  # the residuals, with those of outliers drawn in
    smooth: Array  # the residuals of a smooth fit, in the real rows
    fitted: Array
    image: Array
    score: Array
    noisy: Array  # whether the residuals are noise, and not the error of the grid or of rounding
    forced: Array  # what f ≥ 0 has added to χ² for each dimension of a signed fit, if it is much
    stray: Array  # whether an outlier still pulls at the fit


@dataclass(frozen=True, eq=False)
class Rounds:
    """A problem, and a solver for it under any noise. Laws have a row of numbers for each set."""

    problem: Problem
    options: Options
    solver: Solver
    layouts: list[Layout]
    known: bool  # whether the variances of a law are taken as they are, and not up to a factor

    def refitted(
        self, law: Law, last: Shown | None, plan: list[Array], earlier: Solution | None
    ) -> tuple[list[Solution], Shown]:
        """Fit each of some groups of curves. What is shown of other curves means nothing."""
        start, fits, parts = earlier.start if earlier and self.problem.curves == 1 else None, [], []
        for curves in plan:
            problem = self._under(law, last, curves, start)
            fits.append(replace(self.solver(problem, self.options), curves=curves))
            parts.append(self.shown(problem, fits[-1], law, curves))
        columns = np.zeros(self.problem.curves, dtype=int)
        columns[np.concatenate(plan)] = np.arange(sum(map(len, plan)))
        return fits, each_array(lambda *own: np.concatenate(own, axis=-1)[..., columns], *parts)

    def shown(
        self, problem: Problem, fit: Solution, law: Law, curves: Array, briefly: bool = False
    ) -> Shown:
        """`briefly` is for white noise and a negligible leverage, and copies no array."""
        residuals, weights = problem.y - fit.fitted, problem.noise.weights[:, None]
        whitened, rows, size = problem.whiten(residuals), problem.split(residuals), len(weights)
        dimension = fit.effective_dimension + len(fit.baseline) + len(fit.limits)
        smooth, signed = rows, dimension
        if briefly:
            leverage, assumed = (np.broadcast_to(each, rows.shape) for each in (0.0, fit.sigma**2))
            found, stray = (
                Residuals(rows, leverage, assumed, dimension),
                np.zeros(len(curves), bool),
            )
        else:
            if fit.smooth:
                smooth, signed, spread = fit.smooth()
            leverage = spread[:size] * weights if fit.smooth else _shared(weights, dimension)
            leverage, assumed = np.minimum(leverage, MOST_LEVERAGE), fit.sigma**2 / weights + 1e-290
            drawn_in = problem.split(self.problem.y[:, curves] - problem.y)
            left_out = rows / (1 - leverage) + drawn_in
            found = Residuals(left_out, leverage, assumed, dimension, law.outliers[:, curves])
            stray = (found.discounted & (rows**2 > significant() ** 2 * assumed)).any(axis=0)
        least = np.maximum(size * EXACT**2, fit.unresolved**2 / LEAST_CORRELATION)
        noisy = np.linalg.norm(whitened, axis=0) ** 2 > least
        forced = size * (1 - fit.misfit_ratio**-2) * (fit.misfit_ratio > LEAST_RATIO)
        forced /= np.maximum(signed, dimension) + 1
        return Shown(
            found, whitened, smooth[:size], fit.fitted, fit.image, fit.score, noisy, forced, stray
        )

    def _under(self, law: Law, last: Shown | None, curves: Array, start: Start | None) -> Problem:
        """Return the problem of some curves, under the geometric mean of their laws.

        An outlier has the variance that it shows. Where other curves need that row, it is also
        drawn in to one of the deviations that it gets, as in Huber's method.
        """
        problem, outliers = self.problem.of_curves(curves), law.outliers[:, curves]
        variances, known = law.variances[:, curves], self.known
        axes = problem.operator.grid(8, degree=1).axes
        if len(axes) == 2 and not any(axis.log for axis in axes):
            least = variances.max() / IMAGE_RANGE
            # The residuals of the quiet rows would now understate the level.
            variances, known = np.maximum(variances, least), known or variances.min() < least
        left_out = last.residuals.left_out[:, curves] if last else 0 * variances
        inflation = np.where(outliers, np.maximum(left_out**2 / variances, 1), 1)
        logs = np.log(variances * inflation)
        weights = len(logs) * softmax(-logs.mean(axis=1))
        sigma = np.exp((logs.mean(axis=0) + np.log(weights).mean()) / 2)
        if outliers.any():
            deviations = sigma / np.sqrt(weights)[:, None]
            excess = outliers * (left_out - left_out.clip(-deviations, deviations))
            problem = replace(problem, y=problem.y - problem.joined(excess))
        noise = self._noise(weights, law, curves)
        return replace(problem, noise=noise, sigma=sigma if known else None, start=start)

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
