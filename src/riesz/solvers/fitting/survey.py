"""Choosing λ for a table too large to decompose, from a few blocks of its rows.

The penalty nλ is the ratio of the noise to the kernel's amplitude, which any rows can show.
Blocks of neighbours see the detail that the whole table resolves, and a random block sees the
trend. Side by side they make one spectrum, to which every rule applies.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from riesz.checks import Array
from riesz.engines.devices import to_host
from riesz.engines.threads import slices
from riesz.filters import Steps
from riesz.gram.rows import Block
from riesz.gram.spectrum import Spectrum, from_gram
from riesz.solvers.fitting.problem import Problem, solve_spectrum
from riesz.solvers.path import Path

# Four blocks of this size take a tenth of a second, and place λ to within about 20%.
BLOCK, BLOCKS = 400, 4
# With a hint the blocks serve only to draw the path.
HINTED_BLOCK = 200
ROWS_AT_ONCE = 2**14


def survey(problem: Problem) -> tuple[float | Steps, float, Path]:
    """Return the λ or steps to use, the λ that best describes the noise, and the path."""
    hint = problem.hint if problem.trusts_hint else None
    size = HINTED_BLOCK if problem.is_ridge and (hint or problem.is_given) else BLOCK
    spectra = [_decompose(problem, rows) for rows in _blocks(problem, size)]
    solution = solve_spectrum(problem, _side_by_side(spectra, len(problem)), hint)
    chosen = problem.request
    if not isinstance(chosen, Steps):
        chosen = float(solution.regularization[0])
    return chosen, float(solution.evidence.regularization[0]), solution.path


def coordinates_of(problem: Problem) -> Array:
    """Return every row's coordinates on the host, without holding every row's features."""
    parts = slices(len(problem), ROWS_AT_ONCE)
    return np.vstack([to_host(problem.embed(rows).coordinates()) for rows in parts])


def _blocks(problem: Problem, size: int) -> list[Array]:
    if len(problem) <= 2 * size:
        return [np.arange(len(problem))]
    if not problem.sample.spatial:
        return np.array_split(np.arange(min(len(problem), BLOCKS * size)), BLOCKS)
    points, blocks = coordinates_of(problem), [np.arange(size)]
    for centre in points[-(BLOCKS - 1) :]:
        offsets = points - centre
        blocks.append(np.argpartition(np.einsum("ij,ij->i", offsets, offsets), size)[:size])
    return blocks


def _decompose(problem: Problem, rows: Array) -> Spectrum:
    rows = problem.xp.asarray(rows)
    sites = problem.embed(rows)
    parts = (sites.matrix(sites), problem.y[rows], sites.free, problem.weights[rows])
    gram, y, free, weights = map(to_host, parts)
    return from_gram(gram, y, free=free, weights=weights)


def _side_by_side(spectra: list[Spectrum], count: int) -> Spectrum:
    """Return the spectrum of a block-diagonal Gram matrix, good for choosing λ but not to fit."""
    eigenvalues = np.concatenate([each.eigenvalues * each.count / count for each in spectra])
    order = np.argsort(-eigenvalues)

    def blocks() -> Iterator[Block]:
        for own in spectra:
            for vectors, free, targets in own.blocks():
                wide = [vectors if s is own else np.zeros((len(free), s.freedom)) for s in spectra]
                ranks = [each.free_whitener.shape[1] for each in spectra]
                place = spectra.index(own)
                padding = [(0, 0), (sum(ranks[:place]), sum(ranks[place + 1 :]))]
                yield np.hstack(wide)[:, order], np.pad(free, padding), targets

    return replace(
        spectra[0],
        eigenvalues=eigenvalues[order],
        projections=np.vstack([each.projections for each in spectra])[order],
        rounding=sum(each.rounding for each in spectra),
        count=count,
        freedom=len(order),
        resolution=max(each.resolution * each.count / count for each in spectra),
        blocks=blocks,
    )
