"""Kernels that are cut to one signed curve: to its jumps, its shape or its size."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from riesz.inversion import priors
from riesz.inversion.candidates import Candidate
from riesz.inversion.design import Design
from riesz.inversion.jumps import with_jumps
from riesz.inversion.mixture import Mixture, search
from riesz.inversion.search import DROP
from riesz.inversion.shapes import shaped_ladders
from riesz.kernels import Kernel, Matern

# A coarser grid than these shows no shape, and data that need a finer one leave none to guess.
NODES_TO_SHAPE = range(16, 258)
# The focused kernels' order, the share of the domain over which their variance is blurred, and
# the floor under that variance.
ORDER, BLUR, FLOOR = 3.5, 0.06, 0.003
# A focused kernel has seen the data already, which is worth about this much log evidence.
HINDSIGHT = 6.0

# `search`, on the rows of one design.
Search = Callable[..., tuple[list[Candidate], dict[int, int]]]


def tailored(design: Design, mixture: Mixture, smooth: list[Kernel]) -> list[Candidate]:
    """Return the kernels tried, given the plain ones' fit and a family to add jumps to."""
    (axis,) = design.grid.axes
    best = max(mixture.candidates, key=lambda candidate: candidate.score[0])
    explore = partial(search, axis, design.model, floor=best.score[0] - DROP)
    return [
        *with_jumps(mixture.candidates, smooth, axis, design.model),
        *_shaped(design, mixture, explore),
        *_focused(design, mixture, explore),
    ]


def _shaped(design: Design, mixture: Mixture, explore: Search) -> list[Candidate]:
    (axis,) = design.grid.axes
    if len(axis) not in NODES_TO_SHAPE:
        return []
    ladders = shaped_ladders(axis, mixture.effective_dimension[0], design.problem.operator.even)
    return explore(ladders, {i: len(ladder) // 4 for i, ladder in enumerate(ladders)})[0]


def _focused(design: Design, mixture: Mixture, explore: Search) -> list[Candidate]:
    (axis,), even = design.grid.axes, design.problem.operator.even
    family: list[Kernel] = [Matern(ORDER, length) for length in priors.lengths(axis)]
    family = [priors.Even(kernel) if even else kernel for kernel in family]
    focused = priors.focused(family, axis, abs(mixture.mean[: len(axis), 0]), BLUR, FLOOR)
    return [replace(each, score=each.score - HINDSIGHT) for each in explore([focused])[0]]
