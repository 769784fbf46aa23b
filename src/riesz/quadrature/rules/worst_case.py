"""The worst-case error of a rule in a kernel's space.

Its square is ∬k dP dP − 2 Σ w_i z_i + Σ w_i w_j k(x_i, x_j), with z the kernel mean. The three
terms cancel as the rule improves, so float64 is trusted only while the result is far above its
rounding error.
"""

import math
import warnings
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.engines import doubledouble
from riesz.errors import ConvergenceWarning, InputError
from riesz.kernels.base import Kernel, Scaled, Sum
from riesz.kernels.korobov import Korobov
from riesz.kernels.means.choice import takes_cubature, weighted_sum
from riesz.kernels.means.cubature import function_means, stand_ins
from riesz.kernels.walsh import Walsh
from riesz.quadrature.rules.groups import Elements, group_of
from riesz.quadrature.rules.precise import precise_square
from riesz.quadrature.rules.weighted_points import WeightedPoints
from riesz.runtime.threads import parallel_stream, slices

EPSILON = float(np.finfo(float).eps)
# Rounding errors in a term of the sum: those of the kernel, its mean and the summation.
ROUNDINGS = 16
# A square this many times its rounding error has the digits that anyone compares. A group is
# cheap to sum again in double-double, so more is asked of it.
_TRUSTED, _TRUSTED_IN_GROUP = 1e5, 1e7
# Below this many times its uncertainty, a square is reported as a bound.
_RESOLVED = 10
# A doubt within this many double-double roundings is that of the weights, and needs no warning.
_HARMLESS = 1e6
# Coordinates in one task of a group's sum, and its fewest points.
_GROUP_TASK, _FEWEST_IN_TASK = 2**17, 2**11
# A rule that misses an unpenalised function by more than this share of its size is not exact.
EXACT = 1e-9


class Square(NamedTuple):
    """A squared error, and how far it may be off."""

    value: float
    doubt: float

    @property
    def visible(self) -> float:
        """The value or, where rounding hides it, the rounding error."""
        return max(self.value, self.doubt)


def worst_case_error(rule: WeightedPoints, kernel: Kernel) -> float:
    """Return the error, or a bound on it with a warning where it is lost in rounding."""
    if not _is_exact_on_null_space(rule, kernel):
        return math.inf
    value, doubt = squared_error(rule, kernel)
    if not math.isfinite(value):
        raise overflow(kernel)
    if value >= _RESOLVED * doubt:
        return math.sqrt(value)
    bound = math.sqrt(max(value, 0) + doubt)
    if doubt > _HARMLESS * doubledouble.EPSILON * _magnitude(kernel, rule.points, rule.weights):
        message = (
            "The worst-case error is too small to resolve for this kernel and measure. "
            f"It is at most {bound:.1e}."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return bound


def overflow(kernel: Kernel) -> InputError:
    """The error for sums that leave the range of float64."""
    return InputError(
        f"{kernel!r:.200} overflows float64 on these points. Lower its importance, degree or scale."
    )


def squared_error(rule: WeightedPoints, kernel: Kernel) -> Square:
    """Return the square by the cheapest way that resolves it, or else by the best."""
    if isinstance(kernel, Scaled):
        return Square(*(kernel.scale * part for part in squared_error(rule, kernel.kernel)))
    if isinstance(kernel, Sum):
        left, right = squared_error(rule, kernel.left), squared_error(rule, kernel.right)
        return Square(left.value + right.value, left.doubt + right.doubt)
    equal = rule.generator is not None or np.ptp(rule.weights) == 0
    if equal and (elements := group_of(rule, kernel)):
        excess, doubt = group_square(kernel, elements, len(rule), rule.over.dim)
        total = 1.0 if rule.generator is not None else rule.weights[0] * len(rule)
        return Square(total**2 * excess + (1 - total) ** 2, doubt)
    points, weights = rule.points, rule.weights
    rough = plain_square(kernel, rule, kernel.matvec(points, points, weights))
    magnitude = _magnitude(kernel, points, weights)
    trusted = rough.value >= _TRUSTED * min(rough.doubt, ROUNDINGS * EPSILON * 4 * magnitude)
    if trusted or not kernel.can_pair(points.shape[1]):
        return rough
    floor = ROUNDINGS * doubledouble.EPSILON * magnitude
    precise = Square(*precise_square(kernel, rule, floor, 1 / _TRUSTED))
    return precise if precise.doubt < rough.doubt else rough


def plain_square(
    kernel: Kernel, rule: WeightedPoints, products: Array, means: Array | None = None
) -> Square:
    """Return the square in float64, from the Gram matrix times the weights."""
    points, weights = rule.points, rule.weights
    # Errors in single entries are independent, and add up like the weights' squares.
    spread = float((weights**2 * kernel.diagonal(points)).sum())

    def square(means: Array, whole: float) -> Square:
        size = abs(whole) + float((np.abs(weights) * (np.abs(products) + np.abs(means))).sum())
        value = whole + math.fsum(weights * (products - 2 * means))
        return Square(value, ROUNDINGS * EPSILON * (size + spread))

    has_own_mean = type(kernel).mean is not Kernel.mean
    if has_own_mean or not takes_cubature(kernel, rule.over):
        means = kernel.mean(points, rule.over) if means is None else means
        return square(means, kernel.double_mean(rule.over))
    fine, coarse = (
        square(weighted_sum(kernel, points, *nodes), weighted_sum(kernel, None, *nodes))
        for nodes in stand_ins(kernel, rule.over)[:2]
    )
    return Square(fine.value, fine.doubt + abs(fine.value - coarse.value))


def group_square(kernel: Kernel, elements: Elements, n: int, dim: int) -> Square:
    """Return the mean of k(g, 0) − 1 over a group, which is the square for equal weights."""

    def square(precise: bool) -> Square:
        origin = elements(slice(0, 1), precise)

        def sums(rows: slice) -> tuple[Array, float]:
            with np.errstate(over="ignore", invalid="ignore"):
                values = kernel.paired(elements(rows, precise), origin)
                return (values - 1).sum(), np.abs(doubledouble.nearest_float(values)).sum()

        total, size = doubledouble.DoubleDouble(0.0), 0.0
        tasks = slices(n, max(_GROUP_TASK // dim, _FEWEST_IN_TASK))
        for part, part_size in parallel_stream(sums, tasks):
            size += part_size
            if not np.isfinite(size):
                raise overflow(kernel)
            total += part
        return Square(float(total) / n, (doubledouble.EPSILON if precise else EPSILON) * size / n)

    rough = square(precise=False)
    return square(precise=True) if rough.value < _TRUSTED_IN_GROUP * rough.doubt else rough


def _is_exact_on_null_space(rule: WeightedPoints, kernel: Kernel) -> bool:
    # These two are asked first, so that a lattice or a net need not make its points.
    if isinstance(kernel, Korobov | Walsh) or kernel.null_space(rule.points[:1]) is None:
        return True
    terms = rule.weights[:, None] * kernel.null_space(rule.points)
    missed = np.abs(terms.sum(axis=0) - function_means(kernel.null_space, rule.over))
    return bool((missed <= EXACT * np.abs(terms).sum(axis=0)).all())


def _magnitude(kernel: Kernel, points: Array, weights: Array) -> float:
    """A bound on the size of the terms that cancel."""
    return float((np.abs(weights) * np.sqrt(np.abs(kernel.diagonal(points)))).sum() ** 2)
