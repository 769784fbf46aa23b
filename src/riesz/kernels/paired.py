"""A kernel at arrays of points that broadcast, in float64 or in double-double."""

from functools import reduce
from typing import Any

import numpy as np

from riesz.engines.doubledouble import DoubleDouble, exactly, nearest_float
from riesz.engines.numpy_engine import evaluate
from riesz.kernels.algebra import Product, Scaled, Sum
from riesz.kernels.base import Kernel
from riesz.kernels.folded import Folded
from riesz.kernels.series import Series
from riesz.kernels.walsh import Walsh
from riesz.kernels.warped import Warped


def paired(kernel: Kernel, x: Any, y: Any) -> Any:
    """Return k(x, y) for arrays of shape (..., d), in their precision. It needs `can_pair`."""
    match kernel:
        case Scaled():
            return kernel.scale * paired(kernel.kernel, x, y)
        case Sum():
            return paired(kernel.left, x, y) + paired(kernel.right, x, y)
        case Product():
            return paired(kernel.left, x, y) * paired(kernel.right, x, y)
        case Warped():
            return paired(kernel.kernel, *(_by_rows(kernel.warp, z) for z in (x, y)))
        case Series():
            return _series(kernel, x, y)
        case Walsh():
            return kernel.paired(x, y)
    assert isinstance(kernel, Folded)
    return _folded(kernel, x, y)


def can_pair(kernel: Kernel, dim: int) -> bool:
    """Whether the kernel is made of formulas that run in any precision. A `dim` of 0 is unknown."""
    match kernel:
        case Scaled():
            return can_pair(kernel.kernel, dim)
        case Warped():
            return can_pair(kernel.kernel, 0)
        case Sum() | Product():
            return can_pair(kernel.left, dim) and can_pair(kernel.right, dim)
        case Folded():
            formula = kernel.formula(dim or np.size(getattr(kernel, "importance", 1)))
            steps = formula.term_program.code.steps + formula.finish_program.code.steps
            return not any(step.op in ("lookup", "sin", "cos") for step in steps)
    return isinstance(kernel, Series | Walsh)


def _folded(kernel: Folded, x: Any, y: Any) -> Any:
    dim = x.shape[-1]
    formula, stretch = kernel.formula(dim), kernel.stretch(np.zeros((1, dim)))
    literal = exactly if isinstance(x, DoubleDouble) else float
    if (stretch != 1).any():
        centre = nearest_float(y).reshape(-1, dim)[0]
        x, y = (x - centre) * stretch, (y - centre) * stretch
    terms = (
        evaluate(formula.term_program, literal=literal, x=x[..., j], y=y[..., j], p=p)[0]
        for j, p in enumerate(np.broadcast_to(formula.coordinate_parameter, dim).tolist())
    )
    folded = reduce(getattr(np, formula.fold), terms)
    return evaluate(formula.finish_program, literal=literal, folded=folded)[0]


def _series(kernel: Series, x: Any, y: Any) -> Any:
    def basis(X: Any) -> Any:
        return np.moveaxis(kernel.basis(X), -1, 0)

    left, right, value = _by_rows(basis, x), _by_rows(basis, y), 1.0
    for j, spectrum in enumerate(kernel.spectrum):
        value = value * sum(left[..., j, k] * s * right[..., j, k] for k, s in enumerate(spectrum))
    return value


def _by_rows(function: Any, x: Any) -> Any:
    """Apply a float64 function of rows. Its rounding moves the points, which is harmless."""
    rows = function(nearest_float(x).reshape(-1, x.shape[-1]))
    result = rows.reshape(*x.shape[:-1], *rows.shape[1:])
    return DoubleDouble(result) if isinstance(x, DoubleDouble) else result
