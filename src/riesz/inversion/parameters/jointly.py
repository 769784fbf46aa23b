"""Gauss–Newton steps in f and the parameters together.

The effect of each parameter on the data is one more unpenalised column, so every band and interval
of the tangent's fit allows for its uncertainty. One more row for each states its prior.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from riesz.checks import Array
from riesz.gaussian.free_columns import FreeColumns
from riesz.gaussian.gauss_newton import gauss_newton
from riesz.inversion.arguments import Values
from riesz.inversion.forward import Forward
from riesz.inversion.problem import Options, Problem, Start
from riesz.inversion.solution import MOST_STEPS, SHARES, UNSETTLED, Solution, Solver
from riesz.inversion.thresholds import EXACT, LEAST_RATIO, NEGLIGIBLE_ERROR, QUADRATURE_ERROR

# This share of a range makes the errors of a forward difference and of the quadrature equal.
NUDGE = QUADRATURE_ERROR**0.5


@dataclass(frozen=True, eq=False)
class Tangent:
    """A fit in which the last free columns of `problem` are the effects of these parameters."""

    fit: Solution
    problem: Problem
    values: Values  # after the change that the fit asks for

    def limits(self, name: str, confidence: float) -> tuple[float, float]:
        """Return the interval of a parameter, to first order.

        Given f, the columns N have the coefficients N⁺(y − Af) and the covariance σ²(NᵀN)⁻¹. The
        first is a functional of f, which the posterior bounds with or without a constraint.
        """
        fit, problem = self.fit, self.problem
        free = FreeColumns.of(problem.noise.whiten(problem.split(problem.free)))
        row = free.whitener[list(self.values).index(name) - len(self.values)]
        weights = problem.noise.whiten_transposed(free.span @ row[:, None])
        above = -fit.adjoint(weights[: problem.parts * (len(problem.x) - len(self.values))])[:, 0]
        own, reaches = ndtri((1 + confidence) / 2) * fit.sigma[0] * np.linalg.norm(row), np.zeros(2)
        if above.any():
            reaches = np.ravel(
                fit.uncertainty.interval(above, None, confidence) - above @ fit.values
            )
        low, high = self.values[name] + np.hypot(own, reaches) * [-1, 1]
        return low, high


class Joined(NamedTuple):
    """The fit, the tangent in which all its parameters are free, and those that a limit holds."""

    fit: Solution
    tangent: Tangent | None
    held: tuple[str, ...] = ()


class Point(NamedTuple):
    values: Values
    fit: Start
    steps: int = 0
    error: float = np.inf  # of the last tangent at its own solution, in noise levels
    fitted: Array | None = None  # the true model's data there


@dataclass(frozen=True, eq=False)
class Jointly:
    """One curve or plane, and a solver for it once its parameters are set.

    A change of less than the share `slight` of a range is left to first order, and so needs no new
    operator.
    """

    problem: Problem
    options: Options
    forward: Forward
    solver: Solver
    slight: float = 0.0

    def fixed(self, values: Values, start: Start | None = None) -> Solution:
        """Fit f with the parameters at these values."""
        problem = replace(self.forward.at(self.problem, values), start=start)
        return replace(self.solver(problem, self.options), parameters=values)

    def fit(self, values: Values, names: list[str], start: Start | None = None) -> Joined:
        """Fit f and these parameters. The others keep their values."""
        if not names:
            return Joined(self.fixed(values, start), None)

        def solve(point: Point) -> tuple[Tangent, Tangent]:
            """A parameter that presses on a limit is held there."""
            effects = self.effects(point.values, names, point.fit)
            free = tangent = self._solved(point, effects)
            while held := [n for n, to in tangent.values.items() if self._held(n, point, to)]:
                tangent = self._solved(
                    point, {n: effects[n] for n in tangent.values if n not in held}
                )
            return tangent, free

        def settled(before: Point, after: Point) -> bool:
            # The rows of the prior are weighed by the last σ. Parameters that are slow to settle
            # are those that the data hardly fix.
            steady = before.fit.sigma[0] <= LEAST_RATIO * max(after.fit.sigma[0], EXACT)
            return steady and after.error < NEGLIGIBLE_ERROR * after.steps**2

        first = Point(values, start or self.fixed(values).start)
        end = gauss_newton(first, solve, self._moved, settled, MOST_STEPS, lengths=SHARES)
        tangent, free = end.tangent
        found = self._without_effects(tangent, end.point.fit.parameters)
        assert end.point.fitted is not None
        faults = found.faults if end.converged else (UNSETTLED,)
        found = replace(found, fitted=end.point.fitted, faults=faults)
        return Joined(found, free, tuple(name for name in names if name not in tangent.values))

    def effects(self, values: Values, names: list[str], fit: Start) -> dict[str, Array]:
        """Return the derivative of the data in each parameter, by a difference within its range."""
        data, found = self.forward.of_fixed_f(fit), {}
        for name in names:
            unknown, value = self.forward.unknowns[name], values[name]
            near = unknown.moved(value, NUDGE if unknown.share(value) < 1 / 2 else -NUDGE)
            found[name] = (data(values | {name: near}) - data(values)) / (near - value)
        return found

    def linearised(self, values: Values, effects: dict[str, Array], fit: Start) -> Problem:
        """Return the problem of f and the changes in these parameters.

        A range without a prior stands as a normal law about the present value, which pulls it
        nowhere. Its deviation is half of the range, so that two of them always reach both ends.
        """
        problem = self.forward.at(self.problem, values)
        rows = np.zeros((len(effects), problem.free.shape[1] + len(effects)))
        targets = np.zeros((len(effects), 1))
        for row, name in enumerate(effects):
            unknown, value = self.forward.unknowns[name], values[name]
            mean, deviation = unknown.prior or (value, unknown.width(value) / 2)
            rows[row, row - len(effects)] = fit.sigma[0] / deviation
            targets[row] = fit.sigma[0] / deviation * (mean - value)
        start = fit._replace(baseline=np.vstack([fit.baseline, 0 * targets]))
        free = np.hstack([problem.free, *effects.values()])
        return replace(problem, free=free, start=start).with_rows(targets, rows)

    def _solved(self, point: Point, effects: dict[str, Array]) -> Tangent:
        problem = self.linearised(point.values, effects, point.fit)
        fit = self.solver(problem, self.options)
        changes = fit.baseline[len(fit.baseline) - len(effects) :, 0].tolist()
        values = {n: point.values[n] + change for n, change in zip(effects, changes, strict=True)}
        return Tangent(fit, problem, values)

    def _held(self, name: str, point: Point, wanted: float) -> bool:
        (low, high), value = self.forward.unknowns[name].reach, point.values[name]
        return (value <= low and wanted < value) or (value >= high and wanted > value)

    def _moved(self, point: Point, tangents: tuple[Tangent, Tangent], length: float) -> Point:
        """A step stays within the limits, and crosses at most half of a range."""
        tangent, values = tangents[0], dict(point.values)
        size, linear = len(self.problem.x), np.zeros(self.problem.y.shape)
        for column, (name, wanted) in enumerate(tangent.values.items(), -len(tangent.values)):
            unknown, value = self.forward.unknowns[name], values[name]
            if abs(wanted - value) < self.slight * unknown.width(value):
                linear = linear + (wanted - value) * tangent.problem.free[:size, [column]]
                continue
            trusted = np.clip(wanted, unknown.moved(value, -1 / 2), unknown.moved(value, 1 / 2))
            values[name] = float(np.clip(trusted, *unknown.reach))
        fit = self._without_effects(tangent, values)
        fitted = self.forward.of_fixed_f(fit.start)(values) + linear
        error = np.linalg.norm(self.problem.whiten(fitted - fit.fitted)) / max(fit.sigma[0], EXACT)
        values = {n: to + (1 - length) * (point.values[n] - to) for n, to in values.items()}
        return Point(values, fit.start, point.steps + 1, error, fitted)

    def _without_effects(self, tangent: Tangent, values: Values) -> Solution:
        fit, size = tangent.fit, len(self.problem.x)
        return replace(
            fit,
            operator=self.forward.operator(values),
            parameters=values,
            baseline=fit.baseline[: self.problem.free.shape[1]],
            image=fit.image[:size],
            fitted=fit.fitted[:size],
        )
