"""Sobol' indices: the shares of the variance that each input, and each pair, causes."""

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.measures import Measure
from riesz.study.analysis import Analysis
from riesz.study.answer import Answer, Indices
from riesz.study.questions import shares
from riesz.study.questions.base import Interval, Question


class Sobol(Question):
    """The first-order indices, then the total ones, then those of the pairs, along one axis."""

    name = "Sobol' indices"

    def __init__(self, measure: Measure) -> None:
        if measure.marginals is None:
            raise InputError(
                "Sobol' indices are defined only for independent inputs, and these depend on one "
                "another. Use shapley(), whose shares of the variance allow for that."
            )
        self.dim = measure.dim

    def estimate(self, analysis: Analysis) -> Interval:
        dim = self.dim
        found = shares.bounded(analysis, analysis.cached(self.name, lambda: _shares(analysis)))
        left, right = np.triu_indices(dim, 1)
        rows = np.full((dim, dim), -1)
        rows[left, right] = rows[right, left] = 2 * dim + np.arange(len(left))
        rows = np.r_[: 2 * dim, rows.ravel()]
        value, low, high, lasting = (
            np.vstack([part, np.zeros_like(part[:1])])[rows]
            for part in (*found[:3], found.failures + 0 * found.value)
        )
        if dim == 1:
            value[:2] = low[:2] = np.where(analysis.flat, 0, 1)
            high[:2] = 1
        # An input's own share is part of its total.
        first, total = slice(dim), slice(dim, 2 * dim)
        value[total] = np.maximum(value[total], value[first])
        high[total], low[total] = (
            np.maximum(high[total], value[total]),
            np.minimum(low, value)[total],
        )
        return Interval(value, low, high, found.method, lasting)

    def size(self, estimate: Array) -> Array:
        """The largest index, since many are all but zero."""
        return estimate.max(0)

    def split(self, answer: Answer, names: tuple[str, ...]) -> Indices:
        dim = self.dim
        return Indices(
            answer.part("first-order indices", slice(dim), (dim,)),
            answer.part("total indices", slice(dim, 2 * dim), (dim,)),
            answer.part("indices of pairs", slice(2 * dim, None), (dim, dim)),
            names,
        )


def _shares(analysis: Analysis) -> shares.Shares:
    moments = analysis.moments
    involved = moments.expansion.degrees.T > 0
    order, (left, right) = involved.sum(0), np.triu_indices(len(involved), 1)
    rows = np.vstack(
        [involved & (order == 1), involved, involved[left] & involved[right] & (order == 2)]
    )
    first, total, missed = moments.frozen
    # A pair has at most the interactions of either input. The middle of that is taken.
    joint = (total - first).mean(0).clip(0)
    half = np.minimum(joint[left], joint[right]) / 2
    remainders = np.concatenate([first, total, np.broadcast_to(half, (len(first), *half.shape))], 1)
    slack = np.vstack([0 * joint, 0 * joint, half]) + missed
    # The effect of one input is learned from all n runs, so what is unexplained is mostly joint.
    alone, dim = len(analysis.sample.points) ** -0.5, len(involved)
    reach = np.repeat([alone, 1, max(alone, 2 / dim)], [dim, dim, len(left)])[:, None]
    return shares.of_terms(analysis, rows.astype(float), remainders, slack, reach)
