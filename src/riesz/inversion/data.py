"""From what a user passes as operators, x, y, noise and baseline to one checked problem."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.ndimage import median_filter

from riesz.checks import Array
from riesz.errors import InputError
from riesz.gaussian.free_columns import FreeColumns
from riesz.gaussian.noise import Noise
from riesz.gaussian.tolerances import EPSILON, ROUNDING
from riesz.inversion.arguments import as_ranges
from riesz.inversion.forward import Forward
from riesz.inversion.joint import Joint
from riesz.inversion.problem import Problem
from riesz.inversion.sets import DataSet, peak
from riesz.inversion.stated import Stated
from riesz.inversion.thresholds import EXACT
from riesz.operators import Operator
from riesz.runtime import memory

# The fits under all the kernels that are tried take about this much for each curve.
BYTES_PER_CURVE = 200_000
# Beyond the baseline, one value each goes to the signal, its roughness and the noise.
FEWEST_POINTS = 3
# What a baseline leaves of y is scaled up at most by the inverse of this, to keep rounding small.
LEAST_SCALE = ROUNDING / EXACT
# One or two rows, which may be outliers, set the scale up to this many times what three rows reach.
ABOVE_NEIGHBOURS = 10
# Beyond this many times they are cut, or the rest would be lost in rounding. An overload is 9.9e37.
ABSURD = 1 / EXACT


@dataclass(frozen=True, eq=False)
class Data:
    """The problem to solve, and how to return from it to the user's units and shapes."""

    problem: Problem
    forward: Forward
    offset: Array  # (columns, curves): the share of the baseline that was taken from y
    scale: Array  # (curves,): what y was then divided by
    stated: Stated
    noises: tuple[Noise, ...]  # one for each curve, unless all share the problem's
    listed: bool  # whether the user passed a list of sets

    @property
    def sets(self) -> tuple[DataSet, ...]:
        return self.forward.sets

    @property
    def many(self) -> bool:
        """Whether y has an axis of curves."""
        return self.sets[0].many

    @property
    def rows(self) -> list[slice]:
        """The rows of the problem that each set has."""
        ends = np.cumsum([0] + [len(each.x) for each in self.sets]).tolist()
        return list(map(slice, ends[:-1], ends[1:]))

    def curve(self, index: int) -> Problem:
        """Return the problem of one curve."""
        one = self.problem.of_curves([index])
        return replace(one, noise=self.noises[index]) if self.noises else one

    def unscaled(self, y: Array, columns: Array | None = None) -> Array:
        """Undo the scale and the offset, given the baseline's columns. The sets' units stay."""
        return y * self.scale + (self.problem.free if columns is None else columns) @ self.offset


def prepare(
    operator: Any,
    x: Any,
    y: Any,
    *,
    noise: Any = None,
    covariance: Any = None,
    baseline: Any = None,
    parameters: Any = None,
    free_scales: bool = False,
    squared: bool = False,
) -> Data:
    """Check the measurements against their operators and one another."""
    ranges, listed = as_ranges(parameters), _lists_operators(operator)
    middle = {name: unknown.moved(unknown.low, 1 / 2) for name, unknown in ranges.items()}
    sets = _sets(operator, x, y, [baseline, noise, covariance], middle) if listed else ()
    sets = sets or (DataSet.of(operator, x, y, baseline, noise, covariance, middle),)
    if free_scales and len(sets) == 1:
        raise InputError("free_scales=True needs lists of several operators, x and y.")
    curves = sets[0].y.shape[1]
    memory.require(BYTES_PER_CURVE * curves, f"Inverting {curves:,} curves", "Pass them in parts.")

    # Until their noise is known, each set is weighed by its own size.
    sizes = np.array(
        [peak(v - v.mean())[0] for v in (_drawn_in(each.y[:, :1], 1) for each in sets)]
    )
    forward = Forward(sets, ranges, sizes / sizes[0], free_scales, 1 + squared)
    x = Joint.places([each.x for each in sets]) if len(sets) > 1 else sets[0].x
    y = np.vstack([each.y / unit for each, unit in zip(sets, forward.units, strict=True)])
    free, parts = forward.columns({}), 1 + np.iscomplexobj(y)
    if len(y) * parts < (needed := FEWEST_POINTS + free.shape[1] + len(ranges)):
        raise InputError(
            f"y has {len(y)} points, too few to tell signal from noise. Give at least {needed}."
        )

    # A large baseline would set the scale, and the signal would pass for rounding beside it.
    tame = _drawn_in(y, ABOVE_NEIGHBOURS)
    offset = FreeColumns.of(np.vstack([free.real, free.imag])).fit(
        np.vstack([tame.real, tame.imag])
    )
    offset *= not any(callable(each.baseline) for each in sets)
    scale = peak(_drawn_in(tame - free @ offset, ABOVE_NEIGHBOURS))
    scale, varying = (
        np.maximum(scale, LEAST_SCALE * peak(tame)),
        _drawn_in(y, ABSURD) - free @ offset,
    )
    stated = Stated.joined([each.noise for each in sets], forward.units)
    noises, sigma = stated.models(len(x), parts)
    if sigma is not None:
        scale = np.maximum(scale * y.any(axis=0), LEAST_SCALE * sigma)
        sigma = np.maximum(sigma / scale, EPSILON)
    problem = Problem(forward.operator({}), x, varying / scale, free, noises[0], sigma)
    return Data(problem, forward, offset, scale, stated, noises if len(noises) > 1 else (), listed)


def _drawn_in(y: Array, factor: float) -> Array:
    """Cut each curve to this many times the size of its running median, unless that is zero."""
    sizes = abs(y)
    limit = median_filter(sizes, (5, 1), mode="mirror").max(axis=0)
    far = (sizes / factor > limit) & (limit > 0)
    return y * np.divide(limit, sizes / factor, where=far, out=np.ones(y.shape)) if far.any() else y


def _lists_operators(operator: Any) -> bool:
    listed = isinstance(operator, list | tuple) and len(operator) > 0
    return listed and all(isinstance(each, Operator) or callable(each) for each in operator)


def _sets(
    operators: Any, x: Any, y: Any, options: list[Any], values: dict[str, float]
) -> tuple[DataSet, ...]:
    """An option that is a list has an entry for each set. Any other serves for all."""
    count = len(operators)
    options = [each if isinstance(each, list | tuple) else [each] * count for each in options]
    for name, given in zip(
        ["x", "y", "baseline", "noise", "covariance"], [x, y, *options], strict=True
    ):
        if not hasattr(given, "__len__") or len(given) != count:
            raise InputError(
                f"There are {count} operators, so {name} must be a list with an entry for each."
            )
    sets = []
    for number, arguments in enumerate(zip(operators, x, y, *options, strict=True)):
        try:
            sets.append(DataSet.of(*(*arguments, values)))
        except InputError as error:
            raise InputError(f"Set {number}: {error}") from error
    if count > 1 and any(each.many for each in sets):
        raise InputError("With several operators, each y must be one curve. Invert stacks in turn.")
    if len({np.iscomplexobj(each.y) for each in sets}) > 1:
        raise InputError("Some operators are complex and some are real. All must be of one sort.")
    return tuple(sets)
