"""The mean of the output."""

from dataclasses import replace
from functools import reduce

import numpy as np

from riesz.checks import Array
from riesz.runtime.progress import Bar
from riesz.runtime.threads import serial_blas
from riesz.study import failures, fidelity
from riesz.study.analysis import Analysis
from riesz.study.answer import Answer
from riesz.study.designs.filling import Filling
from riesz.study.emulator import fused, nets
from riesz.study.estimator import Estimator
from riesz.study.experiment import Experiment
from riesz.study.goal import FIRST_COUNT, Goal
from riesz.study.integral import integral
from riesz.study.moments.running import RunningMoments
from riesz.study.questions.base import Interval, Question
from riesz.study.questions.errors import Terms, plain_mean
from riesz.study.result import IntegrationResult
from riesz.study.runs import EvaluationError, open_runs
from riesz.study.runs.table import ADDED
from riesz.study.samples import from_draws


class Mean(Question):
    """Runs of the design get the estimator of `integrate`, and draws that of `integrate_samples`.

    Any other mix of runs gets the mean of the emulator, if that is surer.
    """

    name = "mean"
    most_evals = 2**20

    @serial_blas()
    def estimate(self, analysis: Analysis) -> Interval:
        found, used = analysis.cached(self.name, lambda: _by_estimator(analysis))
        total = len(analysis.table)
        if used < total and analysis.exact.any():
            found = [*found, plain_mean(analysis, analysis.plain.rows)] if analysis.plain else found
            found = [each.unless(analysis.surprises(analysis.exact)) for each in found]
        if self.name in analysis.settled and not analysis.unknown:
            count, *parts = analysis.settled[self.name]
            refuted = (
                analysis.surprises(np.arange(total) < count) if count < total else np.zeros(1, bool)
            )
            found, used = [Interval(*parts).unless(refuted), *found], max(used, count)
        if used < total:
            found = [_by_emulator(analysis), *found]
        if coarse := analysis.helpful_coarse:
            found = [*found, *analysis.cached("two models", lambda: _by_both(analysis, coarse))]
        best = reduce(Interval.or_narrower, found)
        if unknown := analysis.unknown:
            # As for `integrate_samples`, but from the emulator's guess and so on each side apart.
            low, high = failures.possible(analysis.sample.rows)
            low, high = np.minimum(low, unknown.low), np.maximum(high, unknown.high)
            guess, share = unknown.guesses.mean(1), unknown.share_at_most
            best = best.widened(
                best.low - share * (guess - low), best.high + share * (high - guess)
            )
        is_event = ~analysis.flat & np.isin(analysis.rows[:, ~analysis.table.failed], (0, 1)).all(1)
        return best.within(np.where(is_event, 0, -np.inf), np.where(is_event, 1, np.inf))

    def pursue(self, experiment: Experiment, goal: Goal) -> Answer:
        """By the loop of `integrate`, unless runs have failed or most came from elsewhere."""
        if experiment.coarse:
            experiment.extend(min(FIRST_COUNT, goal.max_evals))
            if experiment.analysis.helpful_coarse:
                return super().pursue(experiment, goal)
        table = experiment.table
        if (~table.failed).sum() >= FIRST_COUNT:
            analysis = experiment.analysis
            if reason := self.ending(analysis, found := self.estimate(analysis), goal):
                return self.answer(analysis, found, reason, goal)
        room = goal.max_evals - int((table.places < 0).sum())
        fresh = not table.failed.any() and (table.places == ADDED).sum() < FIRST_COUNT <= room
        result = _integral(experiment, replace(goal, max_evals=room), goal) if fresh else None
        if not result or (experiment.table.failed.any() and experiment.analysis.unknown):
            return super().pursue(experiment, goal)
        count, message = len(experiment.table), result.message
        # That loop knows nothing of the runs that other questions chose.
        earlier = (experiment.table.places < 0) & (np.arange(count) < len(table))
        if earlier.any() and not earlier.all() and experiment.analysis.surprises(~earlier).any():
            return super().pursue(experiment, goal)
        parts = (np.ravel(part) for part in (result.estimate, *result.interval))
        experiment.settled[self.name] = count, *parts, result.method
        if note := experiment.analysis.failure_note:
            message += f" {note}"
        ending = result.converged, result.status, message, count, result.method
        return Answer(self.name, result.estimate, result.interval, goal.confidence, *ending)


def _integral(experiment: Experiment, goal: Goal, whole: Goal) -> IntegrationResult | None:
    """What `integrate` finds, given the runs in hand. None if a run that it needs fails."""
    table = experiment.table
    faults: list[EvaluationError] = []

    def model(X: Array) -> Array:
        held = experiment.table
        if faults or len(held) + len(X) > whole.max_evals or held.failed[held.places >= 0].any():
            return np.full(len(X), np.nan)
        try:
            return experiment.evaluate(X)
        except EvaluationError as error:
            faults.append(error)
            return np.full(len(X), np.nan)

    with open_runs(model, experiment.measure, seed=experiment.seed) as runs:
        if len(table):
            runs.remember(table.points, table.values)
        try:
            result = integral(runs, goal, "auto", Bar())
        except EvaluationError:
            result = None
    if faults:
        raise faults[0]
    return result


def _by_estimator(analysis: Analysis) -> tuple[list[Interval], int]:
    """The mean from the whole start of the design or from the added draws, and their number."""
    table, measure, confidence = analysis.table, analysis.measure, analysis.confidence
    order = np.flatnonzero((table.places >= 0) & ~table.failed)
    order = order[np.argsort(table.places[order])]
    order = order[table.places[order] == np.arange(len(order))]
    added = np.flatnonzero((table.places == ADDED) & ~table.failed & analysis.added_follow)
    if max(len(order), len(added)) < 2 or analysis.unknown:
        return [], 0
    if len(added) > len(order):
        X, y = table.points[added], analysis.rows.T[added]
        result = from_draws(X, y, measure, confidence, np.random.default_rng(0))
        return [Interval(result.estimate, *result.interval, result.method)], len(added)
    _, U, log_weights = Filling(measure, analysis.seed).at(np.arange(len(order)))
    estimator = Estimator(RunningMoments(), analysis.space.latent)
    estimator.add(analysis.rows.T[order], table.points[order], U, log_weights)
    others = np.setdiff1d(np.flatnonzero(~table.failed), order)
    if len(others) and analysis.space.is_direct:
        estimator.lend(analysis.rows.T[others], table.points[others])
    found = estimator.interim(confidence, last=True)
    ends = found.estimate - found.error, found.estimate + found.error
    return [Interval(found.estimate, *ends, found.method)], len(order)


def _by_both(analysis: Analysis, coarse: Analysis) -> list[Interval]:
    """The mean of the fused emulator, and ρ times the coarse mean plus that of y − ρ·coarse.

    The second needs no surrogate to fit: it is a control variate with an estimated mean.
    """
    found = [_by_emulator(analysis)]
    if paired := fidelity.paired_rows(analysis.table, coarse.table):
        slopes = fused.relation(analysis.space, *paired).slopes
        ours, theirs = fidelity.pairs(analysis.table, coarse.table)
        gaps = (analysis.rows[:, ours] - slopes[:, None] * coarse.rows[:, theirs]).T
        table = replace(analysis.table[ours], values=gaps)
        known = Mean().estimate(coarse)
        rest = Mean().estimate(
            Analysis(analysis.measure, table, analysis.seed, analysis.confidence, analysis.memory)
        )
        value, error = slopes * known.value + rest.value, np.hypot(slopes * known.error, rest.error)
        found.append(Interval(value, value - error, value + error, f"cheap+{rest.method}"))
    return found


def _by_emulator(analysis: Analysis) -> Interval:
    """Its mean plus that of its residuals, which keeps any design from biasing it. Here ψ = 1."""
    moments, emulator, weights = analysis.moments, analysis.emulator, analysis.sample.weights
    value = moments.mean + emulator.residuals @ weights
    left_out = np.linalg.norm(emulator.left_out / moments.unit[:, None] * weights, axis=1)
    rivals = np.linalg.norm(moments.doubts[..., 0], axis=0)
    terms = Terms(left_out, rivals, 0 * value, nets.half_width(moments.means))
    error = moments.unit * terms.half_width(analysis.confidence) + 2 * np.spacing(np.abs(value))
    error = np.where(analysis.flat, 3 * analysis.hidden / len(weights), error)
    return Interval(value, value - error, value + error, emulator.method)
