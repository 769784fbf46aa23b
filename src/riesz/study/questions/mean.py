"""The mean of the output."""

import numpy as np

from riesz.study import failures
from riesz.study.analysis import Analysis
from riesz.study.designs.filling import Filling
from riesz.study.emulator import nets
from riesz.study.estimator import Estimator
from riesz.study.moments.running import RunningMoments
from riesz.study.questions.base import Interval, Question
from riesz.study.questions.errors import Terms, plain_mean
from riesz.study.runs.table import ADDED
from riesz.study.samples import from_draws


class Mean(Question):
    """Runs of the design get the estimator of `integrate`, and draws that of `integrate_samples`.

    Any other mix of runs gets the mean of the emulator, if that is surer.
    """

    name = "mean"

    def estimate(self, analysis: Analysis) -> Interval:
        found = analysis.cached(self.name, lambda: _by_estimator(analysis))
        if not found or found[1] < len(analysis.table):
            others = [_by_emulator(analysis)]
            if analysis.plain:
                others.append(plain_mean(analysis, analysis.plain.rows))
        else:
            others = []
        best, *rest = [found[0], *others] if found else others
        for other in rest:
            best = best.or_narrower(other)
        if unknown := analysis.unknown:
            reach = failures.reach(analysis.sample.rows)
            guess = unknown.guesses.mean(1)
            below, above = (
                np.maximum(reach, gap) for gap in (guess - unknown.low, unknown.high - guess)
            )
            share = unknown.share_at_most
            best = best.widened(best.low - share * below, best.high + share * above)
        return best


def _by_estimator(analysis: Analysis) -> tuple[Interval, int] | None:
    """The mean from the whole start of the design or from the added draws, and their number."""
    table, measure, confidence = analysis.table, analysis.measure, analysis.confidence
    order = np.flatnonzero((table.places >= 0) & ~table.failed)
    order = order[np.argsort(table.places[order])]
    order = order[table.places[order] == np.arange(len(order))]
    added = np.flatnonzero((table.places == ADDED) & ~table.failed & analysis.added_follow)
    if max(len(order), len(added)) < 2 or table.failed.any():
        return None
    if len(added) > len(order):
        X, y = table.points[added], analysis.rows.T[added]
        result = from_draws(X, y, measure, confidence, np.random.default_rng(0))
        return Interval(result.estimate, *result.interval, result.method), len(added)
    _, U, log_weights = Filling(measure, analysis.seed).at(np.arange(len(order)))
    estimator = Estimator(RunningMoments(), analysis.space.latent)
    estimator.add(analysis.rows.T[order], table.points[order], U, log_weights)
    found = estimator.interim(confidence, last=True)
    ends = found.estimate - found.error, found.estimate + found.error
    return Interval(found.estimate, *ends, found.method), len(order)


def _by_emulator(analysis: Analysis) -> Interval:
    """Its mean plus that of its residuals, which keeps any design from biasing it. Here ψ = 1."""
    moments, emulator, weights = analysis.moments, analysis.emulator, analysis.sample.weights
    value = moments.mean + emulator.residuals @ weights
    left_out = np.linalg.norm(emulator.left_out / moments.unit[:, None] * weights, axis=1)
    rivals = np.linalg.norm(moments.doubts[..., 0], axis=0)
    terms = Terms(left_out, rivals, 0 * value, nets.half_width(moments.means))
    error = moments.unit * terms.half_width(analysis.confidence) + 2 * np.spacing(np.abs(value))
    error = np.where(analysis.flat, 3 * failures.reach(analysis.sample.rows) / len(weights), error)
    return Interval(value, value - error, value + error, emulator.method)
