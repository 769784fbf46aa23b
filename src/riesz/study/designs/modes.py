"""A check for peaks other than those found, since moved points would never come across them."""

import numpy as np

from riesz.checks import Array
from riesz.study.designs.proposal import LARGEST_LOG, Batch, Proposal
from riesz.study.runs import Runs

BEND = 0.005  # an upward bend of this share of the climb along a line is no rounding


def probe_size(dim: int) -> tuple[int, int]:
    """The number of lines and of evaluations on each. More dimensions make a bend harder to see."""
    return 16 + 2 * dim, 8 + dim // 2


def stray_start(runs: Runs, first: Batch, peaks: list[Proposal], skip: int) -> Array | None:
    """A point of the first sample that seems to lie on the slope of an unknown peak.

    On the line from a point to its own peak, log f is concave, or nearly. Where it bends upwards
    on the way to every known peak, the line has crossed over from another. `skip` passes over
    that many such points, which led nowhere new before.
    """
    ranked = np.argsort(-first.log_values)[: np.isfinite(first.log_values).sum()]
    # The best points may all lie about one peak, so the ranks thin out towards the worst.
    ranks = np.unique(np.geomspace(1, len(ranked), probe_size(runs.measure.dim)[0]).astype(int) - 1)
    starts = first.scores[ranked[ranks]]
    bends = np.min([_bends(runs, starts, peak.centre) for peak in peaks], axis=0)
    order = np.argsort(-bends)
    return starts[order[skip]] if skip < len(order) and bends[order[skip]] > BEND else None


def _bends(runs: Runs, starts: Array, centre: Array) -> Array:
    """The largest second difference of log f on each line, relative to its range there."""
    measure, shares = runs.measure, np.linspace(0, 1, probe_size(len(centre))[1])[:, None, None]
    X, peak = measure.from_normal(starts), measure.from_normal(centre[None])
    lines = np.where(measure.discrete_axes, X, X + shares * (peak - X)).reshape(-1, measure.dim)
    logs = runs.evaluate(lines).reshape(len(shares), len(starts), -1)
    logs = np.where(np.isfinite(logs), logs.clip(-LARGEST_LOG, LARGEST_LOG), logs)
    logs = np.maximum(logs, logs[0] - 1 - np.abs(logs[-1] - logs[0]))
    with np.errstate(invalid="ignore"):
        bends = np.diff(logs, 2, axis=0).max(0) / (1 + np.ptp(logs, axis=0))
    return np.nan_to_num(bends).max(1)
