"""From what a user passes as x, y, noise and baseline to a checked problem."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse.linalg import aslinearoperator

from riesz.checks import Array, as_finite
from riesz.errors import InputError
from riesz.gaussian.free_columns import FreeColumns
from riesz.gaussian.noise import Noise
from riesz.gaussian.repeats.scatter import originals
from riesz.gaussian.spectrum import EPSILON
from riesz.inversion.baseline import Baseline
from riesz.inversion.noise import noise_models, stated_deviations
from riesz.inversion.problem import Problem, unit_of
from riesz.operators import Operator
from riesz.operators.grid import all_pairs
from riesz.runtime import memory

# The fits under all the kernels that are tried take about this much for each curve.
BYTES_PER_CURVE = 200_000
# Beyond the baseline, one value each goes to the signal, its roughness and the noise.
FEWEST_POINTS = 3
# What a baseline leaves of y is scaled up at most by the inverse of this, to keep rounding small.
LEAST_SCALE = 1e-6
# The sign of a phased curve is judged on this many rows and nodes.
SIGN_ROWS, SIGN_NODES = 512, 24


@dataclass(frozen=True, eq=False)
class Data:
    """The problem to solve, and how to return from it to the user's units and shapes."""

    problem: Problem
    offset: Array  # (columns, curves): the share of the baseline that was taken from y
    scale: Array  # (curves,): what y was then divided by
    phase: Array | None  # (curves,): what y was turned back by, in radians
    shape: tuple[int, ...]  # of the user's y
    many: bool  # whether y has an axis of curves
    baseline: Baseline
    rows: Array  # the user's rows that the problem holds: all but copies
    positions: Array  # where each of the user's rows is in the problem
    unequal_noise: Array | None  # the user's standard deviations, if there are several
    noises: tuple[Noise, ...]  # one for each curve, unless all share the problem's

    def curve(self, index: int) -> Problem:
        """Return the problem of one curve."""
        problem = self.problem
        noise = self.noises[index] if self.noises else problem.noise
        sigma = None if problem.sigma is None else problem.sigma[[index]]
        return replace(problem, y=problem.y[:, [index]], noise=noise, sigma=sigma)


def prepare(operator: Any, x: Any, y: Any, noise: Any, baseline: Any) -> Data:
    """Check the measurements against the operator and one another."""
    if not isinstance(operator, Operator):
        raise InputError(
            f"operator must come from riesz.operators, not be {type(operator).__name__}. Wrap a "
            "function in Fredholm(a, domain), or a matrix in Matrix(A, grid)."
        )
    y = as_finite(y, "y", complex_ok=True)
    x, points = as_places(operator, x)
    if y.shape[: len(points)] != points or y.ndim > len(points) + 1 or not y.size:
        raise InputError(
            f"y has shape {y.shape}, but x has shape {points}. Give y one value for each x, "
            "and a last axis of curves if there are several."
        )
    shape, y = y.shape, y.reshape(len(x), -1)
    curves, columns = y.shape[1], Baseline.of(baseline, x)
    memory.require(BYTES_PER_CURVE * curves, f"Inverting {curves:,} curves", "Pass them in parts.")
    stated = None if noise is None else stated_deviations(noise, points, shape)
    families = originals(x, y, np.inf if stated is None else stated.min(axis=0))
    rows, positions = families
    x, y, free = x[rows], families.means(y), columns(x)[rows]
    grid = operator.grid(SIGN_NODES, degree=1)
    row = operator.matrix(x[:1], grid)
    if getattr(row, "shape", None) != (1, grid.size):
        raise InputError(
            f"{operator.name}.matrix must return an array with a row for each x and a column for "
            "each node of the grid. Try check_operator."
        )
    complex_model = row.dtype.kind == "c"
    _require_agreement(operator, complex_model, y, free)

    phase = None
    if np.iscomplexobj(y) and not complex_model:
        phase = _phase(operator, x, y / _peak(y), free)
        y = (y * np.exp(-1j * phase)).real
    # A large baseline would set the scale, and the signal would pass for rounding beside it.
    offset = FreeColumns.of(np.vstack([free.real, free.imag])).fit(np.vstack([y.real, y.imag]))
    varying = y - free @ offset
    scale = np.maximum(_peak(varying), LEAST_SCALE * _peak(y))
    deviations, sigma = np.ones((len(x), 1)) if stated is None else stated[rows], None
    noises, level = noise_models(deviations, 1 + complex_model)
    if stated is not None:
        scale = np.maximum(scale * y.any(axis=0), LEAST_SCALE * level)
        sigma = np.maximum(level / scale, EPSILON)
    unequal = as_finite(noise, "noise") if np.ndim(noise) else None
    problem = Problem(operator, x, varying / scale, free, noises[0], sigma)
    many, own = len(shape) > len(points), noises if len(noises) > 1 else ()
    return Data(problem, offset, scale, phase, shape, many, columns, rows, positions, unequal, own)


def _peak(y: Array) -> Array:
    """Return the size of each curve, or 1 if it is all zero."""
    peak = np.maximum(abs(y.real).max(axis=0), abs(y.imag).max(axis=0))
    return np.where(peak > 0, peak, 1)


def as_places(operator: Operator, x: Any) -> tuple[Array, tuple[int, ...]]:
    """Return checked x, and the shape of y for it. On a plane, a tuple of two lists is a table."""
    if operator.dim == 2 and isinstance(x, tuple) and len(x) == 2 and np.ndim(x[0]) == 1:
        first, second = (as_finite(side, "x").ravel() for side in x)
        return operator.as_x(all_pairs(first, second)), (len(first), len(second))
    x = operator.as_x(x)
    return x, (len(x),)


def _require_agreement(operator: Operator, complex_model: bool, y: Array, free: Array) -> None:
    if complex_model and not np.iscomplexobj(y):
        raise InputError(f"y is real, but {operator.name} is complex. Pass real + 1j * imaginary.")
    if np.iscomplexobj(free) and not complex_model:
        raise InputError(f"baseline is complex, but {operator.name} is real. Pass real columns.")
    needed = FEWEST_POINTS + free.shape[1]
    if len(y) * (1 + complex_model) < needed:
        raise InputError(
            f"y has {len(y)} points, too few to tell signal from noise. Give at least {needed}."
        )


def _phase(operator: Operator, x: Array, y: Array, free: Array) -> Array:
    """Return the angle of the line along which each curve lies, on the side where f is positive.

    That side is the one where the curve is most like the response to a single positive peak.
    """
    varying = FreeColumns.of(free).remove(y)
    angle = np.angle((varying**2).sum(axis=0)) / 2
    real = (varying * np.exp(-1j * angle)).real
    # Half of the rows are the strongest, since a decay may be over within its first few.
    strongest = np.argsort(abs(real).sum(axis=1), kind="stable")[-SIGN_ROWS // 2 :]
    rows = np.union1d(strongest, np.linspace(0, len(x) - 1, SIGN_ROWS // 2).astype(int))
    grid = operator.grid(SIGN_NODES, degree=1)
    peaks = np.linspace(0, grid.size - 1, min(grid.size, SIGN_NODES**2)).astype(int)
    units = np.arange(grid.size)[:, None] == peaks
    responses = aslinearoperator(operator.matrix(x[rows], grid)) @ units.astype(float)
    responses = FreeColumns.of(free[rows]).remove(responses)
    responses /= unit_of(responses)
    lengths = np.linalg.norm(responses, axis=0)
    likeness = (responses / (lengths + 1e-6 * lengths.max() + 1e-300)).T @ real[rows]
    return np.angle(np.exp(1j * angle) * np.sign(likeness.max(axis=0) + likeness.min(axis=0)))
