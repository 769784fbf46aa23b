"""A dimension-adaptive sparse grid (Gerstner and Griebel, 2003) over chaospy's rules.

The estimate is Σ Δₖf over a set of multi-indices k, where Δₖ is the tensor product of the
differences between each input's rules of level kⱼ and kⱼ − 1. The set grows next to the index
whose term is largest for its number of points. There is no error bar.
"""

import heapq
from functools import cache, reduce
from itertools import pairwise, product

import numpy as np
from scipy import stats

from benchmarks.harness import peer
from benchmarks.integration_peers import from_scores

LEVELS = 9  # as many as chaospy has Gauss–Patterson rules
NORMAL_LEVELS = 5  # and Genz–Keister rules, which are nested rules for the normal law


def sparse_grid(problem, budget, seed):
    laws, values, terms = problem.inputs, {}, {}
    by_axis = [differences(law) for law in laws]
    active, refined = [], set()

    def add(index):
        """Leaves out an index beyond the rules, or whose new points the budget cannot pay for."""
        if any(level == len(levels) for levels, level in zip(by_axis, index, strict=True)):
            return
        rules = [levels[level] for levels, level in zip(by_axis, index, strict=True)]
        points = list(product(*rules))
        new = [point for point in points if point not in values]
        if len(values) + len(new) > budget:
            return
        if new:
            values.update(zip(new, problem.f(np.array(new)), strict=True))
        weights = reduce(np.multiply.outer, (list(rule.values()) for rule in rules))
        terms[index] = np.ravel(weights) @ [values[point] for point in points]
        heapq.heappush(active, (-abs(terms[index]) / len(points), index))

    add((0,) * len(laws))
    while active:
        _, index = heapq.heappop(active)
        refined.add(index)
        for following in neighbours(index, +1):
            if refined.issuperset(neighbours(following, -1)):
                add(following)
    return sum(terms.values())


def neighbours(index, step):
    return [
        (*index[:axis], level + step, *index[axis + 1 :])
        for axis, level in enumerate(index)
        if level + step >= 0
    ]


@cache
def differences(law):
    """Each rule less the one before, as {node: weight}."""
    levels = [{}, *(dict(zip(*rule, strict=True)) for rule in rules_for(law))]
    return [
        {node: fine.get(node, 0) - coarse.get(node, 0) for node in coarse | fine}
        for coarse, fine in pairwise(levels)
    ]


def rules_for(law):
    """Ever finer rules: those made for this law, or else normal ones in its normal score."""
    quadrature, (low, high) = peer("chaospy").quadrature, law.support()
    for level in range(LEVELS):
        match law.dist.name, law.args:
            case "uniform", _:
                (nodes,), weights = quadrature.patterson(level, (0, 1))
                yield law.ppf(nodes), weights
            case "beta", (a, b):
                (nodes,), weights = quadrature.jacobi(2 * level, a - 1, b - 1, 0, 1)
                yield low + (high - low) * nodes, weights
            case "gamma", (shape,):
                (nodes,), weights = quadrature.laguerre(2 * level, shape - 1)
                yield low + law.std() / np.sqrt(shape) * nodes, weights
            case _ if isinstance(law.dist, stats.rv_discrete):
                atoms = np.arange(low, law.isf(1e-15) + 1)
                likeliest = atoms[np.argsort(-law.pmf(atoms))[: 2 * level + 1]]
                yield likeliest, law.pmf(likeliest) / law.pmf(likeliest).sum()
            case _ if level < NORMAL_LEVELS:
                (scores,), weights = quadrature.genz_keister_24(level)
                # Rounding keeps shared nodes equal, so that none is paid for twice.
                yield from_scores(law, scores.round(14)), weights
