"""One set of data as a user passes it, checked against its operator."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse.linalg import aslinearoperator

from riesz.checks import Array, as_finite
from riesz.errors import InputError
from riesz.gaussian.free_columns import FreeColumns
from riesz.gaussian.repeats.families import Families
from riesz.gaussian.repeats.scatter import originals
from riesz.inversion.arguments import Values, called
from riesz.inversion.baseline import Baseline
from riesz.inversion.problem import unit_of
from riesz.inversion.series import Series
from riesz.inversion.stated import Stated
from riesz.operators import Operator
from riesz.operators.grid import all_pairs

# The sign of a phased curve is judged on this many rows and nodes.
SIGN_ROWS, SIGN_NODES = 512, 24


@dataclass(frozen=True, eq=False)
class DataSet:
    """x and y hold all rows but copies. y has a column for each curve, and its phase is removed."""

    operator: Any  # or a function of parameters that returns one, as is the next
    baseline: Any
    x: Array
    y: Array
    noise: Stated
    measured: Array  # the user's x
    families: Families  # of the user's rows
    phase: Array | None  # (curves,): what y was turned back by, in radians
    shape: tuple[int, ...]  # of the user's y
    many: bool  # whether y has an axis of curves

    @classmethod
    def of(
        cls, source: Any, x: Any, y: Any, baseline: Any, noise: Any, covariance: Any, values: Values
    ) -> Self:
        """Check the measurements, with any parameters at these values."""
        operator, y = as_operator(source, values), as_finite(y, "y", complex_ok=True)
        measured, points = as_places(operator, x)
        if y.shape[: len(points)] != points or y.ndim > len(points) + 1 or not y.size:
            raise InputError(
                f"y has shape {y.shape}, but x has shape {points}. Give y one value for each x, "
                "and a last axis of curves if there are several."
            )
        if isinstance(baseline, str) and baseline == "series":
            baseline = Series.called_for(measured, y.reshape(len(measured), -1))
        free = _columns(baseline, measured, measured, values)
        stated = Stated.of(noise, covariance, y, points)
        shape, y = y.shape, y.reshape(len(measured), -1)
        families = Families.singletons(len(y))
        if stated.may_repeat:
            families = originals(measured, y, stated.least)
        rows = families.rows if len(families.rows) < len(y) else slice(None)
        x, y, free = measured[rows], families.means(y), free[rows]
        complex_model, phase = _is_complex(operator, x, y, free), None
        if np.iscomplexobj(y) and not complex_model:
            phase = _phase(operator, x, y / peak(y), free)
            y = (y * np.exp(-1j * phase)).real
        stated, many = stated.of_rows(families.rows), len(shape) > len(points)
        return cls(source, baseline, x, y, stated, measured, families, phase, shape, many)

    def columns(self, values: Values, x: Array | None = None) -> Array:
        """Return the baseline's at x, or by default at the rows that are kept."""
        if x is None:
            return self.columns(values, self.measured)[self.families.rows]
        return _columns(self.baseline, self.measured, x, values)


def as_operator(source: Any, values: Values) -> Operator:
    """Return an operator, or the one that a function makes from these values."""
    if values and callable(source) and not isinstance(source, Operator):
        made = called(source, values)
        if not isinstance(made, Operator):
            raise InputError(
                f"operator is a function of parameters, but returned {type(made).__name__}. It "
                "must return an operator from riesz.operators."
            )
        return made
    if not isinstance(source, Operator):
        raise InputError(
            f"operator must come from riesz.operators, not be {type(source).__name__}. Wrap a "
            "function in Fredholm(a, domain), or a matrix in Matrix(A, grid). A function that "
            "returns an operator needs parameters=."
        )
    return source


def as_places(operator: Operator, x: Any) -> tuple[Array, tuple[int, ...]]:
    """Return checked x, and the shape of y for it. On a plane, a tuple of two lists is a table."""
    if operator.dim == 2 and isinstance(x, tuple) and len(x) == 2 and np.ndim(x[0]) == 1:
        first, second = (as_finite(side, "x").ravel() for side in x)
        return operator.as_x(all_pairs(first, second)), (len(first), len(second))
    x = operator.as_x(x).copy()
    return x, (len(x),)


def peak(y: Array) -> Array:
    """Return the size of each curve, or 1 if it is all zero."""
    size = np.maximum(abs(y.real).max(axis=0), abs(y.imag).max(axis=0))
    return np.where(size > 0, size, 1)


def _columns(baseline: Any, measured: Array, x: Array, values: Values) -> Array:
    return Baseline.of(called(baseline, values) if callable(baseline) else baseline, measured)(x)


def _is_complex(operator: Operator, x: Array, y: Array, free: Array) -> bool:
    """Return whether the operator is, after checking that y and the baseline agree with it."""
    grid = operator.grid(SIGN_NODES, degree=1)
    row = operator.matrix(x[:1], grid)
    if getattr(row, "shape", None) != (1, grid.size):
        raise InputError(
            f"{operator.name}.matrix must return an array with a row for each x and a column for "
            "each node of the grid. Try check_operator."
        )
    complex_model = row.dtype.kind == "c"
    if complex_model and not np.iscomplexobj(y):
        raise InputError(f"y is real, but {operator.name} is complex. Pass real + 1j * imaginary.")
    if np.iscomplexobj(free) and not complex_model:
        raise InputError(f"baseline is complex, but {operator.name} is real. Pass real columns.")
    return complex_model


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
