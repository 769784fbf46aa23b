"""Models that are not linear in their unknowns, fitted by solving their tangents."""

from dataclasses import replace

import numpy as np

from riesz.checks import Array
from riesz.gaussian.free_columns import FreeColumns
from riesz.inversion.diagnostics import EXACT, LEAST_RATIO
from riesz.inversion.fit import Fit
from riesz.inversion.problem import Options, Problem, Solver
from riesz.inversion.rivals import with_rivals
from riesz.operators import Grid, Operator

MOST_ROUNDS = 15
# A round that moves the fit by less than this share of its uncertainty is the last.
SETTLED = 0.3
# Before the data, an operator's unknown number has this mean and deviation, as shares of its
# start. Where the data hardly fix it, it would otherwise grow without end so that f can be small.
USUAL, DEVIATION = 0.9, 0.3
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
        tangent = _tangent(replace(problem, y=y - baseline, noise=noise), image)
        fit = solver(tangent, options)
        fit, slope = replace(fit, image=fit.image[: len(y)]), np.c_[tangent.slope][: len(y)]
        moved = np.linalg.norm(weights * slope * (fit.image - image)) / noise[0]
        # Half steps break the cycles that the choice of kernel can cause.
        image = fit.image if round < 4 else (image + fit.image) / 2
        fit = replace(fit, baseline=free.fit(weights * (y - fit.image**2)))
        baseline = problem.free @ free.fit(weights * (y - image**2))
        assumed = noise
        if problem.noise is None:
            slack = np.maximum(len(y) - len(fit.baseline) - fit.effective_dimension, 1)
            misfit = np.linalg.norm(free.remove(weights * (y - fit.image**2)), axis=0)
            noise = misfit / np.sqrt(slack) + 1e-12
        # In a short curve the first guess at the noise is mostly signal, and smooths too much.
        overstated = assumed[0] > LEAST_RATIO * max(noise[0], EXACT)
        if moved < SETTLED * np.sqrt(fit.effective_dimension[0] + 1) and not overstated:
            return replace(fit, noise=noise)
    return replace(fit, noise=noise, notes=(UNSETTLED,))


def _tangent(problem: Problem, image: Array) -> Problem:
    """Return the linear problem for f and a change in the baseline, about Af = image.

    The true tangent is flat where Af = 0, although the data do bound Af there. A floor under the
    slope restores that bound, and each row is scaled to leave the gradient in f as it was. What
    the scaling takes from the baseline is given back in a few more rows, which do not see f.
    """
    weights, residuals = problem.weights[:, None], problem.y - image**2
    floor = problem.noise / weights / 4
    slope = np.sqrt(4 * image**2 + floor)
    kept, taken = 2 * image / slope, weights * np.sqrt(floor) / slope
    basis, rows = np.linalg.qr(taken * problem.free)
    return replace(
        problem,
        x=np.concatenate([problem.x, problem.x[: len(rows)]]),
        y=np.vstack([slope * image + kept * residuals, basis.T @ (taken * residuals)]),
        free=np.vstack([kept * problem.free, rows]),
        weights=np.append(weights, np.ones(len(rows))),
        slope=np.append(slope, np.zeros(len(rows))),
    )


def sensitivity(operator: Operator, x: Array, grid: Grid, values: Array) -> Array:
    """Return the derivative of Af in the operator's unknown number, in which Af is affine."""
    return operator.given(2).apply(x, grid, values) - operator.given(1).apply(x, grid, values)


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
    mean, deviation, noise = USUAL * value, DEVIATION * value, np.zeros(1)
    for round in range(MOST_ROUNDS):
        free = np.hstack([problem.free, np.reshape(problem.slope, (-1, 1)) * column])
        tangent = replace(problem, operator=operator_at(value), free=free)
        if round:
            tangent = _with_prior(tangent, mean - value, noise[0] / deviation)
        fit = solver(tangent, options)
        step, noise = fit.baseline[-1, 0], fit.noise
        image = fit.image[: len(column)] + step * column
        column = sensitivity(problem.operator, problem.x, fit.grid, fit.values)
        value = np.clip(value + step * (round > 0), value / 2, value * 2)
        # A number that is slow to settle is one that the data hardly fix.
        if abs(step) < 1e-3 * round**2 * value:
            break
    else:
        fit = replace(fit, notes=(UNSETTLED,))
    fit = replace(fit, operator=operator_at(value), baseline=fit.baseline[:-1], image=image)
    return with_rivals(fit, problem, options, solver)


def _with_prior(problem: Problem, mean: float, weight: float) -> Problem:
    """Add a row that measures the coefficient of the last unpenalised column, and not f."""
    row = weight * np.eye(problem.free.shape[1])[-1]
    return replace(
        problem,
        x=np.concatenate([problem.x, problem.x[:1]]),
        y=np.vstack([problem.y, [weight * mean]]),
        free=np.vstack([problem.free, row]),
        weights=np.append(problem.weights, 1),
        slope=np.append(np.broadcast_to(problem.slope, len(problem.x)), 0),
    )
