"""Values and integrals of f, as weights on the nodes of a fit."""

from collections.abc import Callable
from typing import Any

from scipy import sparse

from riesz.checks import Array, as_finite
from riesz.inversion.solution import Solution
from riesz.operators.base import as_function, evaluate
from riesz.operators.grid import all_pairs

Weight = Callable[[Array], Array]

# A cell gets this many Gauss points, because w often has a step, such as a cut-off in T2. On a
# plane it gets fewer, so that an axis has about this many in all.
CELL_POINTS, PLANE_POINTS = 32, 1024


def reading(fit: Solution, points: Array) -> Any:
    """Return the weights that give f at these points."""
    inside = fit.operator.support(points).astype(float)
    return sparse.csr_array(sparse.diags_array(inside) @ fit.grid.basis(points))


def integrating(fit: Solution, w: Weight | None, unit: float = 1.0) -> Array:
    """Return the weights that give ∫ w f / unit."""
    axes = fit.grid.axes
    orders = [CELL_POINTS if len(axes) == 1 else max(PLANE_POINTS // len(a), 2) for a in axes]
    sides, weights = zip(*(a.quadrature(n) for a, n in zip(axes, orders, strict=True)), strict=True)
    points = all_pairs(*sides)
    factor = 1.0 if w is None else evaluate(as_function(w, "w"), "w", (len(points),), points)
    table = (as_finite(factor, "w(t)") * fit.operator.support(points)).reshape(*map(len, sides))
    for along in (weights[0] / unit, *weights[1:]):
        table = table.T @ along
    return table.ravel()
