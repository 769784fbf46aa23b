"""Running the model until a probability is known: for a surface first, and then to sample it."""

from collections.abc import Callable

import numpy as np

from riesz.checks import Array
from riesz.runtime.threads import serial_blas
from riesz.study.analysis import Analysis
from riesz.study.experiment import Experiment
from riesz.study.rare import shifts
from riesz.study.rare.draws import ENOUGH_HITS
from riesz.study.rare.event import LEAST, Event
from riesz.study.rare.importance import Importance
from riesz.study.rare.ladder import BATCH
from riesz.study.rare.limit_state import CHECKS
from riesz.study.rare.splitting import Splitting
from riesz.study.search.assessment import Assessment, assessed, has_surface
from riesz.study.search.guide import coarse_event

# Importance sampling takes about this many runs over rtol²: 1.96² times a relative variance of 8.
SAMPLING_RUNS = 32
FEWEST_FOR_SURFACE, MOST_FOR_SURFACE = 256, 1024  # runs after which it may, and must, give way
MOST_IMPORTANCE_DIM = 16  # with more, a wide law no longer meets the regions that a surface missed

# The half-width that is good enough, given an estimate.
Tolerance = Callable[[float], float]


def start(experiment: Experiment, most: int) -> None:
    """Run the study's design until there are about two runs for each input, and 16 at least."""
    experiment.extend(min(BATCH * (2 + experiment.measure.dim // 5), most), grow=False)


def scout(experiment: Experiment, event: Event, allowed: Tolerance) -> None:
    """Search the cheap model first if it resembles the fine one, for the cost of one batch."""
    coarse, similar = experiment.coarse, coarse_event(experiment.analysis, event)
    if coarse and coarse.model and similar:
        most = len(coarse.table) + min(int(BATCH / coarse.run_cost), FEWEST_FOR_SURFACE)
        with coarse.running():
            fit_surface(coarse, lambda analysis: (assessed(analysis, similar), allowed), most)


def ending(found: Assessment, allowed: Tolerance) -> str | None:
    """Why no more runs should be made for this event, if there is a reason."""
    tolerance = allowed(found.rough)
    if not found.is_drawn:
        if not has_surface(found.analysis):
            return None
        if not found.is_searched(tolerance) or not found.is_fitted(tolerance):
            return None
    bounds = found.bounds(tolerance)
    tolerance = allowed(bounds.value)
    if bounds.error <= tolerance:
        return "converged"
    if found.drawn and found.is_drawn:
        if bounds.failures > tolerance / 2:
            precise = bounds.error - bounds.failures <= max(tolerance, bounds.failures / 2)
            return "failed" if precise else None
        return "zero" if bounds.high < ENOUGH_HITS * LEAST else None
    if not found.state:
        return "flat"
    if bounds.failures > tolerance / 4:
        return "failed" if len(found.state.fit.gaps) >= CHECKS else None
    if bounds.high < ENOUGH_HITS * LEAST and bounds.value < LEAST / 2:
        return "zero"
    return "rounding" if found.state.is_exhausted(tolerance) else None


def fit_surface(
    experiment: Experiment, aim: Callable[[Analysis], tuple[Assessment, Tolerance]], most: int
) -> str | None:
    """Run where a surface is in doubt, up to `most` runs in all. None means that it gave way.

    It may take a tenth of the runs that sampling would, or twice that if it is nearly fitted. It
    goes on if sampling cannot be afforded.
    """
    first = len(experiment.table)
    while True:
        found, allowed = aim(experiment.analysis)
        if reason := ending(found, allowed):
            return reason
        left, spent = most - len(experiment.table), len(experiment.table) - first
        if left <= 0:
            return "max_evals"
        tolerance, dim = allowed(found.rough), experiment.measure.dim
        sampling = SAMPLING_RUNS * (max(found.rough, LEAST) / max(tolerance, LEAST / 10)) ** 2
        enough = max(FEWEST_FOR_SURFACE, BATCH * dim, sampling / 10)
        enough *= 2 if found.is_fitted(2 * tolerance) else 1
        affordable = left >= max(sampling / 2, Importance.first)
        if found.is_drawn or spent >= MOST_FOR_SURFACE or (spent >= enough and affordable):
            return None
        X = found.next_points(min(found.batch, left), tolerance)
        if len(X):
            experiment.evaluate(X)
        else:
            experiment.extend(len(experiment.table) + min(found.batch, left), grow=False)


def sample(experiment: Experiment, event: Event, allowed: Tolerance, most: int) -> str:
    """Draw runs at random until their own interval meets the tolerance."""
    sampler = _sampler(experiment, event, most)
    count = sampler.first
    while True:
        left = most - len(experiment.table)
        count = min(count, int(left / sampler.cost))
        if count <= 0:
            return "max_evals"
        made = experiment.memory.record(sampler.draw(count, left)).n_trials
        found = Assessment(experiment.analysis, event)
        assert found.drawn
        bounds, hits = found.drawn
        if found.is_drawn and (reason := ending(found, allowed)):
            return reason
        if not hits and made >= BATCH * sampler.first:
            return "zero"
        # The error falls as the root of the trials. No batch adds less than an eighth, or doubles.
        excess = (bounds.error - bounds.failures) / max(allowed(bounds.value), LEAST / 10)
        count = BATCH * int(np.ceil(made * np.clip(min(excess, 2) ** 2 - 1, 1 / 8, 1) / BATCH))


def _sampler(experiment: Experiment, event: Event, most: int) -> Importance | Splitting:
    analysis, measure = experiment.analysis, experiment.measure
    rng = analysis.rng(f"draws {len(experiment.table)}")

    def run(Z: Array) -> tuple[Array, Array]:
        with serial_blas():
            X = measure.from_normal(Z)
        values = experiment.evaluate(X).reshape(len(Z), -1)[:, event.output]
        return len(experiment.table) - len(Z) + np.arange(len(Z)), event.sign * values

    dim, budget = measure.unit_dim, most - len(experiment.table)
    if dim > MOST_IMPORTANCE_DIM:
        return Splitting(run, event, dim, budget, rng)
    state = assessed(analysis, event).state if has_surface(analysis) else None
    return Importance(run, event, state.mixture if state else shifts.wide(dim), budget, rng)
