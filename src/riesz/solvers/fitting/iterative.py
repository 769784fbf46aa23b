"""Any filter on a table whose Gram matrix is never formed.

One extra column of random signs on a few scattered rows, the probe, goes through the filter with
y. On each of those rows its residual shows the row's leverage, since the other signs lie too far
off to matter. That gives leave-one-out errors and the effective dimension for almost nothing.
"""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np

from riesz.checks import Array
from riesz.engines.devices import to_host
from riesz.engines.threads import slices
from riesz.errors import ConvergenceWarning
from riesz.gram.neighbours import grouped_order
from riesz.solvers.fitting import matrix_free
from riesz.solvers.fitting.means import KernelSum
from riesz.solvers.fitting.preconditioner import COLUMNS_AT_ONCE
from riesz.solvers.fitting.problem import HELD_ROWS, Fit, Problem, left_out
from riesz.solvers.fitting.ridge_system import RidgeSystem
from riesz.solvers.fitting.survey import survey
from riesz.solvers.path import Path

# One row in each compact group of this many is probed.
PROBE_SPACING = 16
# A small table gets more probes, up to this many, until intervals rest on this many rows.
MOST_PROBES, FEWEST_HELD = COLUMNS_AT_ONCE - 1, 300
# A fit that misses its tolerance by this factor may be measurably worse than the exact one.
MISSED = 5
# MacKay's update goes about 60% of the way to the most probable λ, so it is raised to this power.
# A second solve is made where λ then moves by a factor between these two.
OVERSHOOT, WORTH_MOVING, FURTHEST = 1.6, 1.3, 10


def solve_iterative(problem: Problem) -> Fit:
    chosen, probable, path = survey(problem)
    fit = solve_at(replace(problem, request=chosen), probable, path, FEWEST_HELD)
    return polished(problem, fit, FEWEST_HELD) if seeks_evidence(problem) else fit


def seeks_evidence(problem: Problem) -> bool:
    return problem.is_ridge and problem.request in ("auto", "evidence") and not problem.trusts_hint


def polished(problem: Problem, fit: Fit, fewest_held: int = 1) -> Fit:
    """Correct a λ from a few blocks by what the fit to all rows shows of noise and amplitude."""
    assert isinstance(fit.mean, KernelSum)
    size, dimension, dual = len(problem), fit.effective_dimension, fit.mean.coefficients
    misfit = to_host((dual**2 / problem.root**2).sum(axis=0)) * size * fit.regularization
    norm = to_host((dual * problem.y).sum(axis=0)) - misfit
    usable = (misfit > 0) & (norm > 0)
    if not usable.any() or not 1 < dimension < size - 2:
        return fit
    ratios = misfit[usable] / norm[usable] * dimension / (size - dimension)
    factor = float(np.clip(np.exp(OVERSHOOT * np.log(ratios).mean()), 1 / FURTHEST, FURTHEST))
    if 1 / WORTH_MOVING < factor < WORTH_MOVING:
        return fit
    level = fit.regularization * factor
    return solve_at(replace(problem, request=level), level, fit.path, fewest_held)


def solve_at(problem: Problem, probable: float, path: Path, fewest_held: int = 1) -> Fit:
    """Fit at the problem's λ or number of steps."""
    size, root, free = len(problem), problem.root, problem.free
    rows, probe = _probe(problem, fewest_held)
    count = probe.shape[1]
    filtered = partial(matrix_free.apply_filter, problem)
    if problem.is_ridge:
        assert isinstance(problem.request, float)
        filtered = partial(
            _apply_ridge, RidgeSystem(problem, size * problem.request, count), problem.request
        )

    coefficients, of_free, residuals, unfitted, worst = [], [], [], [], 0.0
    for outputs in slices(problem.y.shape[1], COLUMNS_AT_ONCE - count):
        b = np.hstack([root * problem.y[:, outputs], probe])
        result = filtered(b)
        worst = max(worst, result.excess)
        coefficients.append(root * result.dual[:, :-count])
        of_free.append(free.fit(b - result.image)[:, :-count])
        residuals.append(free.remove(b - result.image)[rows, :-count])
        unfitted.append(result.unfitted[rows, :-count])

    slack = (result.unfitted[rows, -count:] * probe[rows]).sum(axis=1)
    dimension = max(size * (1 - result.slack) - free.rank, 0.0)
    mean = KernelSum.dual(problem.sites, np.hstack(coefficients), np.hstack(of_free))
    # Rarely two probed rows are twins, and one's sign cancels the other's.
    slack = np.maximum(slack, np.quantile(np.abs(slack), 0.01) + 1e-290)[:, None]
    held = left_out(np.hstack(residuals), result.slack, np.hstack(unfitted) / slack, slack)
    return Fit(mean, result.level, probable, dimension, path, rows, held / root[rows], worst)


def _apply_ridge(system: RidgeSystem, level: float, b: Array) -> matrix_free.Filtered:
    (dual, _, conjugate), image, excess = system.solve(b)
    unfitted = system.ridge * conjugate
    slack = matrix_free.mean_slack(b, unfitted)
    return matrix_free.Filtered(dual, image, unfitted, slack, level, excess)


def _probe(problem: Problem, fewest: int) -> tuple[Array, Array]:
    """Return scattered rows, and columns that are each ±1 on some of them."""
    order = np.arange(min(len(problem), HELD_ROWS * PROBE_SPACING))
    if problem.sites.spatial:
        order = grouped_order(to_host(problem.sites[: len(order)].coordinates()), PROBE_SPACING)
    # The lowest numbers in a group are random members of it.
    groups = np.array_split(order, -(-len(order) // PROBE_SPACING))
    count = min(MOST_PROBES, len(groups[-1]), -(-fewest // len(groups)))
    rows = np.array([np.sort(group)[:count] for group in groups])
    probe = np.zeros((len(problem), count))
    probe[rows, np.arange(count)] = problem.rng.choice([-1.0, 1.0], rows.shape)
    return problem.xp.asarray(rows.ravel()), problem.xp.asarray(probe)


def warn_if_unsolved(problem: Problem, fit: Fit) -> None:
    if fit.excess > MISSED:
        warnings.warn(
            f"The iterative solver stopped with an error {fit.excess:.2g} times its tolerance, so "
            f"this is only near the fit that {problem.filter!r} defines. Use a larger "
            "regularization, a smoother filter, or solver='dense'.",
            ConvergenceWarning,
            stacklevel=2,
        )
