"""The variance that a row has for being unlike the training rows, as measured in `trials`.

Each case is an excess over the leave-one-out variance, in the squared unit of each output. It rests
on few groups or few stretches of time, so it comes with degrees of freedom for Student's law.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import optimize

from riesz.checks import Array
from riesz.gaussian.noise.by_inputs import NoiseByInputs
from riesz.regression.solving.small import SmallFit
from riesz.regression.trials import ORIGINS, REACH, Errors, Trial

# Student's law has no mean with fewer degrees of freedom.
LEAST_FREEDOM = 2.0
# The forecasts of a trial cover this many stretches of half their reach, which is their mean one.
FORECAST_FREEDOM = float(1 - ORIGINS[0]) / (REACH / 2)
# Rounds of reweighting in the fit of a variance to squared errors.
ROUNDS = 3


@dataclass(frozen=True, eq=False)
class NewGroup:
    """Rows with an unknown label in this column, or every row if it is None.

    The `variance` is multiplied by the square of any `shape`.
    """

    column: str | None
    variance: Array
    freedom: float
    shape: NoiseByInputs | None = None

    @classmethod
    def of(cls, column: str | None, errors: Errors, usual: Array, count: float) -> Self:
        """From errors on so many groups, and the mean square of leave-one-out errors."""
        excess, shape = np.maximum(np.mean(errors.residuals**2, axis=0) - usual, 0), None
        if errors.points is not None and len(excess) == 1 and excess > usual:
            sizes, dependence = abs(errors.residuals[:, 0]), len(np.unique(errors.rows)) / count
            shape = NoiseByInputs.fit(errors.points, sizes, dependence)[0]
        if shape is not None:
            excess /= np.mean(shape(errors.points) ** 2)
        return cls(column, excess, max(count - 1, LEAST_FREEDOM), shape)

    def __call__(self, points: Array, labels: dict[str, Array]) -> Array:
        new = np.ones(points.shape[0]) if self.column is None else labels[self.column] < 0
        shaped = self.shape(points) ** 2 if self.shape and new.any() else 1
        return np.outer(new * shaped, self.variance)


@dataclass(frozen=True, eq=False)
class NewNumber:
    """Rows whose number in this feature, which may only name a group, is none of the `values`."""

    feature: int
    values: Array
    variance: Array
    freedom: float

    def __call__(self, points: Array, labels: dict[str, Array]) -> Array:
        return np.outer(~np.isin(points[:, self.feature], self.values), self.variance)


@dataclass(frozen=True, eq=False)
class Beyond:
    """Rows outside a box, at the distance h = ‖scales · (x − the nearest point of the box)‖.

    The variance is a + b·h + c·h²: a step, a random walk and an error in the slope.
    """

    columns: Array
    lows: Array
    highs: Array
    scales: Array
    coefficients: Array
    freedom: float

    def __call__(self, points: Array, labels: dict[str, Array]) -> Array:
        own = points[:, self.columns]
        beyond = (own - np.clip(own, self.lows, self.highs)) * self.scales
        return _powers(np.hypot.reduce(abs(beyond), axis=1).clip(max=1e50)) @ self.coefficients


Case = NewGroup | NewNumber | Beyond


def cases(
    trial: Trial, fit: SmallFit, ends: Array | None, usual: Array
) -> Iterator[tuple[Case, Errors | None]]:
    """Yield each case, with its errors if it is one that the user has asked about.

    `ends` holds the least and the greatest value of each column, if there are columns.
    """
    structure, X, times = trial.rows.structure, trial.rows.X, trial.times
    if (groups := structure.groups) is not None:
        name = structure.group_column if structure.group_column in structure.labels else None
        errors = trial.new_groups(fit, groups, name)
        case = NewGroup.of(name, errors, usual, _effective_count(groups))
        # Without a label to take away, the kernel may have learned the groups from other columns.
        yield case if name else replace(case, variance=case.variance * trial.optimism**2), errors
    for name, codes in structure.labels.items():
        if name != structure.group_column and np.ptp(codes):
            errors = trial.new_groups(fit, codes, name)
            yield NewGroup.of(name, errors, usual, _effective_count(codes)), None
    given = trial.given_time
    if structure.times is not None and given is None:
        errors = trial.forecasts(fit, structure.times)
        yield NewGroup.of(None, errors, usual, FORECAST_FREEDOM + 1), errors
    if ends is None:
        return
    for column in times:
        if np.ptp(X[:, column]):
            errors, span = trial.forecasts(fit, X[:, column]), np.ptp(ends[:, column])
            growth = _growth(_powers(errors.distances / span), errors.residuals, usual)
            low, high, scale = np.array([[-np.inf], [ends[1, column]], [1 / span]])
            later = Beyond(np.array([column]), low, high, scale, growth, FORECAST_FREEDOM)
            yield later, errors if column == given else None
    for feature, values in trial.numberings.items():
        errors = trial.new_groups(fit, X[:, feature], None)._replace(points=None)
        group = NewGroup.of(None, errors, usual, _effective_count(X[:, feature]))
        # A true quantity is interpolated about as well as any row is.
        if (group.variance > usual).any():
            yield NewNumber(feature, values, group.variance, group.freedom), None
    yield from _extremes(trial, fit, ends, usual)


def _extremes(
    trial: Trial, fit: SmallFit, ends: Array, usual: Array
) -> Iterator[tuple[Case, None]]:
    """A column's scale is how fast the fit changes along it, between its ends and its median."""
    X = trial.rows.X
    levels = 1 + np.count_nonzero(np.diff(np.sort(X, axis=0), axis=0), axis=0)
    columns = np.setdiff1d(np.flatnonzero(levels > 2), trial.times)
    if not len(columns):
        return
    probes, scales = np.tile(np.median(X, axis=0), (3, len(columns), 1)), np.zeros(X.shape[1])
    probes[::2, np.arange(len(columns)), columns] = ends[:, columns]
    heights = fit.mean(probes.reshape(-1, X.shape[1])).reshape(3, len(columns), -1)
    scales[columns] = abs(np.diff(heights, axis=0)).sum(axis=(0, 2)) / np.ptp(ends, axis=0)[columns]
    if (errors := trial.extremes(fit, scales)) is not None:
        growth = _growth(_powers(errors.distances) * [0, 0, 1], errors.residuals, usual)
        box = ends[0, columns], ends[1, columns], scales[columns]
        yield Beyond(columns, *box, growth, max(len(errors.rows) - 1, LEAST_FREEDOM)), None


def _powers(distances: Array) -> Array:
    return np.column_stack([distances > 0, distances, distances**2])


def _growth(terms: Array, residuals: Array, usual: Array) -> Array:
    """The non-negative multiples of these terms that, with `usual`, best describe the squares.

    A square's own deviation is proportional to its mean, so the weights follow the fit.
    """
    found = np.zeros((terms.shape[1], len(usual)))
    for output, (squares, floor) in enumerate(zip(residuals.T**2, usual, strict=True)):
        means = np.ones(len(terms))
        for _ in range(ROUNDS):
            found[:, output] = optimize.nnls(terms / means[:, None], (squares - floor) / means)[0]
            means = floor + terms @ found[:, output] + 1e-100
            means /= means.max()
    return found


def _effective_count(groups: Array) -> float:
    """Kish's effective number of groups."""
    sizes = np.unique(groups, return_counts=True)[1]
    return float(sizes.sum() ** 2 / (sizes**2).sum())
