"""Weighted nodes that stand in for a measure, where a kernel's mean has no better route."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.kernels.means.integrable import Integrable
from riesz.measures import Empirical, Measure, Normal, Uniform
from riesz.points.sobol import sobol

# Points and their weights.
Nodes = tuple[Array, Array]

# The double mean costs the square of these. A Python function is a thousand times slower.
_MOST_NODES, _MOST_FOR_PYTHON = 2**14, 2**10
# A product rule is used as soon as it agrees this closely with the one before.
_CONVERGED = 1e-13
# Points at which two rules are compared.
_PROBES = 16
# Nodes on one axis that integrate a polynomial to rounding under any common law.
_FINEST_ORDER = 128
# Longer Gauss–Hermite rules put most nodes where there is no mass. The trapezoid rule does not.
_LONGEST_HERMITE = 24


class StandIns(NamedTuple):
    """A rule, a coarser one to check it by, and the share by which their kernel means differ."""

    fine: Nodes
    coarse: Nodes
    gap: float


def stand_ins(kernel: Integrable, over: Measure) -> StandIns:
    """Return product rules or nets, whichever suit the kernel.

    The choice does not depend on where the mean is wanted. Means and the double mean then belong
    to one measure, and a worst-case error made from them is a true distance.
    """
    most = _MOST_FOR_PYTHON if kernel.calls_python() else _MOST_NODES
    probes = net_rule(over, _PROBES, seed=2)[0]

    def compared(fine: Nodes, coarse: Nodes) -> StandIns:
        terms, others = (kernel(probes, nodes) * weights for nodes, weights in (fine, coarse))
        # The size is that of the terms, since a mean may be zero.
        size = np.abs(terms).sum(axis=1).max() or 1
        return StandIns(fine, coarse, np.abs(terms.sum(axis=1) - others.sum(axis=1)).max() / size)

    nets = compared(net_rule(over, most, seed=0), net_rule(over, most // 2, seed=1))
    products = nets
    largest = largest_order(over, most)
    for order in (order for order in (largest // 4, largest // 2, largest) if order > 2):
        fine = product_rule(over, order)
        if len(fine[0]) > most:
            break
        products = compared(fine, product_rule(over, 3 * order // 4))
        if products.gap < _CONVERGED:
            break
    return products if products.gap < max(nets.gap, _CONVERGED) else nets


def largest_order(over: Measure, most: int) -> int:
    """Return the nodes on each axis of the largest product rule that has at most `most` in all."""
    return int(most ** (1 / over.unit_dim) + 1e-9)  # A whole root may be rounded down.


def net_rule(over: Measure, n: int, *, seed: int) -> Nodes:
    """Return the nodes and weights of a scrambled net."""
    nodes = over.from_unit(sobol(over.unit_dim, seed).points(0, n))
    return nodes, over.weigh(nodes, np.full(n, 1 / n))


def product_rule(over: Measure, order: int) -> Nodes:
    """Return the product of one-dimensional rules with `order` nodes each."""
    marginals, normal = over.marginals, over.gaussian_axes.all()
    # A discrete law's own rule is all its atoms, whose product could fill the memory.
    if over.discrete_axes.sum() > 1:
        marginals = None
    standard = Normal(0, 1) if normal else Uniform(0, 1)
    axes = [_line_rule(axis, order) for axis in marginals or [standard] * over.unit_dim]
    nodes = np.stack(np.meshgrid(*(nodes for nodes, _ in axes), indexing="ij"), axis=-1)
    nodes = nodes.reshape(-1, len(axes))
    if not marginals:
        nodes = over.from_normal(nodes) if normal else over.from_unit(nodes)
    return nodes, over.weigh(nodes, reduce(np.multiply.outer, (w for _, w in axes)).ravel())


def function_means(function: Callable[[Array], Array | None], over: Measure) -> Array:
    """Return the integrals of the columns of a smooth function, such as low-order polynomials."""
    order = min(largest_order(over, _MOST_NODES), _FINEST_ORDER)
    if isinstance(over, Empirical):
        nodes, weights = over.points, over.weights
    elif order > 1:
        nodes, weights = product_rule(over, order)
    else:
        nodes, weights = net_rule(over, _MOST_NODES, seed=0)
    values = function(nodes)
    assert values is not None
    return np.einsum("i,ij->j", weights, values)


def _line_rule(over: Measure, order: int) -> Nodes:
    wasteful = isinstance(over, Normal) and order > _LONGEST_HERMITE
    return Measure.quadrature(over, order) if wasteful else over.quadrature(order)
