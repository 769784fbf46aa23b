"""Any filter on a table whose Gram matrix is never formed.

One extra column of random signs on a few scattered rows, the probe, goes through the filter with
y. On each of those rows its residual shows the row's leverage, since the other signs lie too far
off to matter. That gives leave-one-out errors and the effective dimension for almost nothing.
"""

import warnings
from dataclasses import replace

import numpy as np

from riesz.checks import Array
from riesz.engines.devices import to_host
from riesz.engines.threads import slices
from riesz.errors import ConvergenceWarning
from riesz.filters import Steps
from riesz.gram.neighbours import grouped_order
from riesz.solvers.fitting import matrix_free
from riesz.solvers.fitting.means import KernelSum
from riesz.solvers.fitting.problem import HELD_ROWS, Fit, Problem
from riesz.solvers.fitting.ridge_system import RidgeSystem, Tolerance
from riesz.solvers.fitting.survey import survey
from riesz.solvers.path import Path

# At most one row in this many is probed.
PROBE_SPACING = 24
# A residual of this share of the fit's own error adds half a percent to that error.
STATISTICAL = 0.1
# The relative residual of an exact solve.
EXACT = 1e-10
# Kernel products are fused for this many columns, the probe included.
COLUMNS_AT_ONCE = 8


def solve_iterative(problem: Problem) -> Fit:
    chosen, probable, path = survey(problem)
    return solve_at(replace(problem, request=chosen), probable, path)


def solve_at(problem: Problem, probable: float, path: Path) -> Fit:
    """Fit at the problem's λ or number of steps."""
    size, root, free = len(problem), problem.root, problem.free
    rows, probe = _probe(problem)
    system = None
    if problem.is_ridge:
        assert not isinstance(problem.request, Steps | str | tuple)
        system = RidgeSystem(problem, size * problem.request)

    coefficients, of_free, residuals, worst = [], [], [], 0.0
    for outputs in slices(problem.y.shape[1], COLUMNS_AT_ONCE - 1):
        b = np.hstack([root * problem.y[:, outputs], probe])
        if system is None:
            dual, image, level, excess = matrix_free.apply_filter(problem, b, _tolerance)
            unfitted = free.remove(b - image)
        else:
            dual, image, excess = system.solve(b, _tolerance(system, b))
            level, unfitted = system.ridge / size, system.ridge * dual
        worst = max(worst, excess)
        coefficients.append(root * dual[:, :-1])
        of_free.append(free.fit(b - image)[:, :-1])
        residuals.append(unfitted[rows, :-1] / root[rows])
    if worst > 1.2:
        _warn(problem, worst)

    slack = (unfitted * probe)[rows, -1]
    dimension = max(size * (1 - float(slack.mean())) - free.rank, 0.0)
    mean = KernelSum.dual(problem.sites, np.hstack(coefficients), np.hstack(of_free))
    # Rarely two probed rows are twins, and one's sign cancels the other's.
    slack = np.maximum(slack, np.quantile(np.abs(slack), 0.01))
    held = np.hstack(residuals) / np.maximum(slack, 1e-290)[:, None]
    return Fit(mean, level, probable, dimension, path, rows, held)


def _probe(problem: Problem) -> tuple[Array, Array]:
    """Return scattered rows, and a column that is ±1 on them."""
    spacing = max(PROBE_SPACING, len(problem) // HELD_ROWS)
    order = np.arange(len(problem))
    if problem.sites.spatial:
        order = order[: HELD_ROWS * PROBE_SPACING]
        order = grouped_order(to_host(problem.sites[: len(order)].coordinates()), PROBE_SPACING)
        spacing = PROBE_SPACING
    # The lowest number in a group is a random member of it.
    groups = np.array_split(order, -(-len(order) // spacing))
    rows = problem.xp.asarray(np.array([group.min() for group in groups]))
    probe = problem.xp.zeros((len(problem), 1))
    probe[rows, 0] = problem.xp.asarray(problem.rng.choice([-1.0, 1.0], len(rows)))
    return rows, probe


def _tolerance(system: RidgeSystem, b: Array) -> Tolerance:
    """Stop well within the fit's own error, as generalised cross-validation estimates it."""
    probe, exact = b[:, -1], EXACT * to_host(np.linalg.norm(b, axis=0)) + 1e-290

    def tolerance(dual: Array) -> Array:
        precision = float(probe @ dual[:, -1] / (probe @ probe))
        if precision <= 0:
            return exact
        # The noise makes up the rest of the leave-one-out error.
        fitted = max(1 - system.ridge * precision, 0.01)
        goal = STATISTICAL * fitted**0.5 * to_host(np.linalg.norm(dual, axis=0)) / precision
        if system.problem.exact:
            goal[:-1] = 0
        return np.maximum(goal, exact)

    return tolerance


def _warn(problem: Problem, excess: float) -> None:
    warnings.warn(
        f"The iterative solver stopped with an error {excess:.2g} times its tolerance, so this is "
        f"only near the fit that {problem.filter!r} defines. Use a larger regularization, a "
        "smoother filter, or solver='dense'.",
        ConvergenceWarning,
        stacklevel=2,
    )
