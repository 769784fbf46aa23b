"""What the next blocks of a sparse grid would add, forecast from the blocks that it has.

A forecast says which blocks to buy without running them first, and corrects the integral for those
that are never bought.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.study.designs.sparse_grid import Index, SparseGrid

# A forecast can vanish by accident, as at a point of inflection. So a block's term is taken to
# reach at least this share of the least term below it.
LEAST_SHARE = 0.01


class Forecast(NamedTuple):
    """A block's term in the integral, how large that may be, and its root mean square."""

    term: Array
    reach: Array
    size: Array


class Frontier:
    """The blocks that a grid lacks, although it has all those below them.

    Each block that the grid takes tests its forecast. The reach of later blocks of its kind is
    scaled by the mean of miss over reach, in which a first ratio of 1 stands for no tests at all.
    """

    def __init__(self, grid: SparseGrid) -> None:
        self.grid = grid
        self._passed: set[Index] = set()
        self._open: dict[Index, Forecast | None] = {}
        self._ratios: defaultdict[str, list[Array]] = defaultdict(list)

    def forecasts(self) -> dict[Index, Forecast]:
        """For each such block. The grid must have level 1 of every axis."""
        grid = self.grid
        for index in [index for index in grid.terms if index not in self._passed]:
            self._passed.add(index)
            if made := self._open.pop(index, None):
                miss = np.abs(grid.terms[index] - made.term) + grid.rounding
                self._ratios[_kind(index)].append(quotient(miss, made.reach + grid.rounding))
            for above in (moved(index, axis, 1) for axis in range(len(index))):
                if above not in grid.terms and above not in self._open:
                    self._admit(above)
        # The blocks below one never change, so only the forecasts for pairs are made afresh.
        of_pair, found = _pairs(grid), {}
        record = {kind: (1 + sum(each)) / (1 + len(each)) for kind, each in self._ratios.items()}
        for index, kept in self._open.items():
            kind = _kind(index)
            made = self._open[index] = (
                kept if kept and kind != "pair" else of_pair(*_support(index))
            )
            found[index] = made._replace(reach=made.reach * record.get(kind, 1))
        return found

    def _admit(self, index: Index) -> None:
        grid, axes, kind = self.grid, _support(index), _kind(index)
        if all(moved(index, axis, -1) in grid.terms for axis in axes):
            if kind == "axis":
                self._open[index] = _along_axis(grid, axes[0], sum(index))
            else:
                self._open[index] = None if kind == "pair" else _as_product(grid, index)


def moved(index: Index, axis: int, step: int) -> Index:
    """The neighbour of an index along one axis."""
    return (*index[:axis], index[axis] + step, *index[axis + 1 :])


def quotient(above: Array, below: Array) -> Array:
    """above / below, or 0 where that is undefined, as for an output that ignores an input."""
    return np.divide(above, below, out=np.zeros_like(above), where=below != 0)


def _along_axis(grid: SparseGrid, axis: int, level: int) -> Forecast:
    """The error of the last rule, if the coefficients along the axis go on falling at their rate.

    The rate comes from their upper half, two at a time, since symmetry cancels every second one.
    """
    sizes, rule = np.abs(grid.section(axis)), grid.axes[axis]
    last, errors = sizes[:, -1], rule.errors[level - 1]
    if level == 2:
        # So few say little of the rate, and the fall between them is spread over twice the degrees.
        decay = quotient(last, sizes.max(1)) ** (1 / 2)
    else:
        upper = np.hypot(sizes[:, 1:], sizes[:, :-1])[:, (sizes.shape[1] - 3) // 2 :]
        decay = quotient(upper[:, -1], upper.max(1)) ** (1 / (upper.shape[1] - 1))
    # Even a jump has coefficients that fall as 1/degree.
    decay = decay.clip(max=sizes.shape[1] / (sizes.shape[1] + 1))
    if level > 2:
        last = np.maximum(last, decay * sizes[:, -2])
    count, steps = sizes.shape[1], np.arange(1.0, len(errors) + 1)
    if level > 2 and grid.polynomials.normal[axis]:
        # Hermite's coefficients of a function that is analytic in a strip fall only as exp(−c√k).
        steps = np.sqrt(3 * count) * (np.sqrt(count + steps) - np.sqrt(count))
    reach = last * (decay[:, None] ** steps @ errors)
    # Nothing ties the value at one atom to those at the others.
    reach += rule.unvisited[level - 1] * np.ptp(grid.values, axis=1)
    return Forecast(np.zeros_like(reach), reach, last * decay * errors.any())


def _pairs(grid: SparseGrid) -> Callable[..., Forecast]:
    """How to forecast the first block of two axes: κ·dᵢ·dⱼ, for the terms d of each alone.

    That is exact for a constant plus a product, whose κ the pairs in the grid give. Since other
    pairs may be coupled where those are not, the term may reach dᵢ·dⱼ over the deviation of f.
    """
    alone = [moved(grid.origin, axis, 1) for axis in range(len(grid.axes))]
    terms, sizes = ([held[index] for index in alone] for held in (grid.terms, grid.sizes))
    known = {k: _support(k) for k in grid.terms if _kind(k) == "pair"}
    prior = quotient(np.ones_like(terms[0]), grid.deviation)
    coupling, spread = np.zeros_like(prior), prior
    if known:
        ratios = [quotient(grid.terms[k], terms[i] * terms[j]) for k, (i, j) in known.items()]
        coupling = np.median(ratios, axis=0)
        found = np.sum(
            [(grid.sizes[k], sizes[i] * sizes[j]) for k, (i, j) in known.items()], axis=0
        )
        spread = quotient(*found)

    def forecast(i: int, j: int) -> Forecast:
        product, least = terms[i] * terms[j], np.minimum(np.abs(terms[i]), np.abs(terms[j]))
        reach = np.maximum(np.abs(coupling), prior) * np.abs(product)
        term, size = (coupling * product).clip(-least, least), spread * sizes[i] * sizes[j]
        return Forecast(term, reach.clip(LEAST_SHARE * least, least), size)

    return forecast


def _as_product(grid: SparseGrid, index: Index) -> Forecast:
    """The median over two axes i and j of d(k − eᵢ)·d(k − eⱼ) / d(k − eᵢ − eⱼ).

    Each is exact if f is a product along the axes. It is kept within the least term below it.
    """
    below = {axis: moved(index, axis, -1) for axis in _support(index)}

    def extrapolated(held: dict[Index, Array]) -> tuple[Array, Array]:
        guesses = [
            quotient(held[below[i]], held[moved(below[i], j, -1)]) * held[below[j]]
            for i, j in itertools.combinations(below, 2)
        ]
        least = np.abs([held[each] for each in below.values()]).min(0)
        return np.median(guesses, axis=0).clip(-least, least), least

    term, least = extrapolated(grid.terms)
    reach = np.maximum(np.abs(term), LEAST_SHARE * least)
    return Forecast(term, reach, extrapolated(grid.sizes)[0])


def _support(index: Index) -> list[int]:
    return [axis for axis, level in enumerate(index) if level]


def _kind(index: Index) -> str:
    return "axis" if max(index) == sum(index) else "pair" if sum(index) == 2 else "higher"
