"""(W G Wᵀ + ridge) a = b, by preconditioned conjugate gradients."""

import math
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.gaussian.conjugate_gradients import ConjugateGradients, dots, ratio
from riesz.gaussian.factorizations.krylov.preconditioner import preconditioner
from riesz.gaussian.free_columns import FreeColumns
from riesz.gaussian.kernel_gram import KernelGram
from riesz.gaussian.model import LinearModel
from riesz.gaussian.request import Request
from riesz.gaussian.sites import Sites
from riesz.gaussian.tolerances import EXACT
from riesz.runtime.devices import to_host

# A residual of this share of the fit's own error adds about one percent to that error.
STATISTICAL = 0.15
# The least relative residual that such a solve aims for.
AMPLE = 1e-6
# Once a step adds less than this share to bᵀa, a is right to within a few percent. The share
# must also be small beside the mean leverage, or the effective dimension would be lost in it.
SETTLED, OF_LEVERAGE, LEAST_LEVERAGE = 2e-3, 0.05, 1e-3
# A run of iterations keeps all its directions, and then starts again from the true residual.
RUN, MOST_RUNS = 60, 10
# A product in float32 takes under half the time, and errs by about this × √n × the diagonal ×
# the vector's norm. That must be a small share of the goal, and far below a row's variance given
# the others, or the matrix would no longer be positive.
SINGLE_ROUNDING, OF_GOAL, OF_VARIANCE = 3e-8, 0.25, 0.2
# Rows on which a solution is checked in float64, in place of a whole product.
CHECKED_ROWS = 1000
# A residual this little above its goal is not worth another run.
CLOSE_ENOUGH = 1.3
# A run that leaves more than this share of the residual has met rounding error.
STALLED = 0.5


class Iterate(NamedTuple):
    """Two solutions from the same directions.

    The one with the least residual predicts far better. Conjugate gradients' own is nearer in
    each coefficient, which is what leave-one-out errors need.
    """

    least: Array
    residual: Array
    conjugate: Array


class RidgeSystem:
    """The weighted system, on vectors orthogonal to the free columns.

    The last columns of every b are `probes` of random signs. They need no small residual.
    """

    def __init__(
        self, model: LinearModel[KernelGram], request: Request, ridge: float, probes: int = 1
    ) -> None:
        self.model, self.request, self.ridge, self.probes = model, request, ridge, probes
        self.precondition, sites = preconditioner(model, request, ridge), model.gram.sites
        self.single: Sites | None = None
        if sites.radial and sites.definite:
            self.single = sites.in_single_precision()
            diagonal = float(model.gram.sample.without_features().diagonal().max())
            self.rounding = SINGLE_ROUNDING * math.sqrt(len(sites)) * diagonal

    def solve(self, b: Array) -> tuple[Iterate, Array, float]:
        """Return the solution, G times it, and the largest ratio of a residual to its goal."""
        xp, free = self.model.xp, self.model.free_columns
        image = np.zeros_like(b)
        state = Iterate(image, free.remove(b), image)
        for _ in range(MOST_RUNS):
            trial = self._run(b, state, predicts=True)
            goal = self._goal(b, trial.conjugate)
            trial_image = self._image(b, trial, goal)
            trial = trial._replace(residual=free.remove(b - trial_image - self.ridge * trial.least))
            before, after = _norms(state.residual), _norms(trial.residual)
            stalled = ((after > STALLED * before) & (after > goal)).any()
            better = xp.asarray((after <= before) | np.isinf(goal))
            state = Iterate(*(np.where(better, *pair) for pair in zip(trial, state, strict=True)))
            image = np.where(better, trial_image, image)
            unsolved = float((_norms(state.residual) / goal).max())
            if unsolved <= CLOSE_ENOUGH or (stalled and self.single is None):
                break
            self.single = None
        return state, image, unsolved

    def unfitted(self, b: Array) -> Array:
        """Return ridge × a, the part of b that Tikhonov's filter leaves, to a few percent."""
        start = Iterate(np.zeros_like(b), self.model.free_columns.remove(b), np.zeros_like(b))
        return self.ridge * self._run(b, start, predicts=False).conjugate

    def _leverage(self, b: Array, a: Array) -> float:
        return max(1 - self.ridge * _precision(b, a), LEAST_LEVERAGE)

    def _goal(self, b: Array, a: Array) -> Array:
        """Return residuals well within the fit's own error, as cross-validation estimates it."""
        precision, lengths = _precision(b, a), _norms(b) + 1e-280
        goal = (EXACT if self.request.exact else AMPLE) * lengths
        if precision > 0 and not self.request.exact:
            # The noise makes up the rest of the leave-one-out error.
            errors = self._leverage(b, a) ** 0.5 * _norms(a) / precision
            goal = np.maximum(goal, STATISTICAL * errors)
        goal[-self.probes :] = np.inf
        return goal

    def _image(self, b: Array, trial: Iterate, goal: Array) -> Array:
        """Return G a: from the claimed residual if a few rows bear it out, or else afresh."""
        model, some, a = self.model, slice(CHECKED_ROWS), trial.least
        sites, noise, span = model.gram.sites, model.noise, model.free_columns.span
        if len(a) > 4 * CHECKED_ROWS and (_norms(trial.residual) <= goal).all():
            image = b - self.ridge * a - trial.residual  # right but for a part in the free columns
            errors = noise[some].whiten(sites[some].product(sites, noise.whiten(a))) - image[some]
            sampled = FreeColumns.of(span[some])
            unexplained = _norms(sampled.remove(errors)) * math.sqrt(len(a) / CHECKED_ROWS)
            if sampled.rank == span.shape[1] and (unexplained <= goal / 2).all():
                return image + span @ sampled.fit(errors)
        return model.whitened_product(a)

    def _product(self, b: Array, direction: Array, a: Array, likely_step: Array) -> Array:
        """Return (G + ridge) @ direction, in float32 if the step along it will be short enough."""
        sites, a = self.model.gram.sites, a + likely_step
        if self.single is not None and self.rounding * _precision(b, a) <= OF_VARIANCE:
            errors = self.rounding * _norms(likely_step)
            sites = self.single if (errors <= OF_GOAL * self._goal(b, a)).all() else sites
        whiten = self.model.noise.whiten
        image = whiten(sites.product(sites, whiten(direction))) + self.ridge * direction
        return self.model.free_columns.remove(image)

    def _run(self, b: Array, start: Iterate, predicts: bool) -> Iterate:
        initial, (least, lowest, _) = _norms(start.residual), start
        kept: list[tuple[Array, Array]] = []
        run = ConjugateGradients(self.precondition, start.least, start.residual)
        for _ in range(RUN):
            run.step(lambda p: self._product(b, p, run.solution, run.length * p))
            conjugate = run.solution
            small = min(SETTLED, OF_LEVERAGE * self._leverage(b, conjugate))
            settled = bool((run.gain <= small * np.abs(dots(b, conjugate))).all())

            source, image = _orthonormalised(run.direction, run.image, kept)
            kept.append((source, image))
            along = dots(lowest, image)
            least, lowest = least + along * source, lowest - along * image
            goal = self._goal(b, conjugate)
            excess = float((_norms(lowest) / goal).max()) * predicts
            if excess > 1:
                self.request.report(max(1 - math.log(excess) / math.log((initial / goal).max()), 0))
            elif settled:
                break
        return Iterate(least, lowest, conjugate)


def _precision(b: Array, a: Array) -> float:
    """Return the mean diagonal of the inverse, as the probe shows it."""
    return float(ratio(dots(b, a), dots(b, b))[-1])


def _orthonormalised(source: Array, image: Array, kept: list) -> tuple[Array, Array]:
    """Make an image orthonormal to the kept ones, and change its source to match."""
    before = dots(image, image)
    for earlier_source, earlier_image in kept:
        overlap = dots(image, earlier_image)
        source, image = source - overlap * earlier_source, image - overlap * earlier_image
    after = dots(image, image)
    shrink = ratio(after > 1e-20 * before, np.sqrt(after))
    return source * shrink, image * shrink


def _norms(u: Array) -> Array:
    return np.sqrt(to_host(dots(u, u)))
