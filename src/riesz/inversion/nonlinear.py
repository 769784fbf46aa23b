"""Models that are not linear in their unknowns, fitted by solving their tangents."""

from dataclasses import replace

import numpy as np

from riesz.checks import Array
from riesz.gram.free import FreeColumns
from riesz.inversion.fit import Fit
from riesz.inversion.problem import Options, Problem, Solver

MOST_ROUNDS = 15
# A round that moves the fit by less than this share of its uncertainty is the last.
SETTLED = 0.3
UNSETTLED = f"The fit did not settle in {MOST_ROUNDS} rounds. Check that the model suits the data."


def fit_squared(problem: Problem, options: Options, solver: Solver) -> Fit:
    """Fit y = (Af)² + baseline to one curve, by Gauss–Newton steps on the data as measured."""
    y, weights = problem.y, problem.weights[:, None]
    free = FreeColumns.of(weights * problem.free)
    order = np.argsort(problem.x.reshape(len(y), -1)[:, 0])
    offset = np.quantile(y, 0.15) if problem.free.size else 0
    image = np.sqrt(np.maximum(y - offset, 0))
    baseline = np.full(y.shape, offset)
    rough = np.diff((weights * y)[order], 2, axis=0)
    noise = np.median(abs(rough), axis=0) / 1.65 + 1e-12 if problem.noise is None else problem.noise
    for round in range(MOST_ROUNDS):
        # The tangent is flat where Af = 0, although the data do bound Af there. A floor under the
        # slope restores that bound, and the targets are scaled to leave the gradient as it was.
        slope = np.sqrt(4 * image**2 + noise / weights / 4)
        targets = slope * image + (y - image**2 - baseline) * 2 * image / slope
        tangent = replace(problem, y=targets, free=y[:, :0], slope=slope[:, 0], noise=noise)
        fit = solver(tangent, options)
        moved = np.linalg.norm(weights * slope * (fit.image - image)) / noise[0]
        # Half steps break the cycles that the choice of kernel can cause.
        image = fit.image if round < 4 else (image + fit.image) / 2
        # That scaling would distort a baseline's gradient, so the baseline is fitted in turn.
        fit = replace(fit, baseline=free.fit(weights * (y - fit.image**2)))
        baseline = problem.free @ fit.baseline
        if problem.noise is None:
            slack = np.maximum(len(y) - len(fit.baseline) - fit.effective_dimension, 1)
            misfit = np.linalg.norm(weights * (y - fit.image**2 - baseline), axis=0)
            noise = misfit / np.sqrt(slack) + 1e-12
        if moved < SETTLED * np.sqrt(fit.effective_dimension[0] + 1):
            return replace(fit, noise=noise)
    return replace(fit, noise=noise, notes=(UNSETTLED,))


def fit_unknown(problem: Problem, options: Options, solver: Solver) -> Fit:
    """Fit f together with a number in the operator, such as an imperfect inversion factor.

    The number's effect is one more unpenalised column, so the bands allow for its uncertainty.
    """
    value, operator_at = problem.operator.unknown, problem.operator.given
    assert value is not None
    # An offset stands in for the column until there is an f to compute it from.
    column: Array = np.ones((len(problem.x), 1))
    left = FreeColumns.of(problem.free).remove(column)
    if problem.operator.dim == 1 and np.linalg.norm(left) < 1e-6:
        # The user's own baseline holds an offset, which the data cannot tell from this number.
        return solver(replace(problem, operator=operator_at(value)), options)
    for round in range(MOST_ROUNDS):
        tangent = replace(
            problem, operator=operator_at(value), free=np.hstack([problem.free, column])
        )
        fit = solver(tangent, options)
        step = fit.baseline[-1, 0]
        shift = step * column
        nudged = operator_at(value * 1.001).apply(problem.x, fit.grid, fit.values)
        column = (nudged - fit.image) / (value * 0.001)
        value = np.clip(value + step * (round > 0), value / 2, value * 2)
        if round and abs(step) < 1e-3 * value:
            break
    else:
        fit = replace(fit, notes=(UNSETTLED,))
    return replace(
        fit, operator=operator_at(value), baseline=fit.baseline[:-1], image=fit.image + shift
    )
