"""The solver for the largest tables, in time nearly linear in the rows.

A low-rank fit to all rows is as good as exact when noise hides the kernel's detail. Where its
residuals still agree between neighbours, the table is also cut into overlapping patches, each
solved exactly, and the two fits are averaged by their leave-one-out errors.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from riesz.checks import Array
from riesz.engines.devices import namespace, to_host
from riesz.engines.threads import slices
from riesz.errors import InputError
from riesz.filters import Steps
from riesz.gram.neighbours import bisect, grouped_order
from riesz.gram.nystrom import Nystrom
from riesz.solvers.fitting.direct import solve_low_rank
from riesz.solvers.fitting.iterative import polished, seeks_evidence, solve_at
from riesz.solvers.fitting.means import Blend, Cell, KernelSum, Patchwork
from riesz.solvers.fitting.preconditioner import least_bytes_per_row
from riesz.solvers.fitting.problem import HELD_ROWS, Fit, Problem
from riesz.solvers.fitting.survey import ROWS_AT_ONCE, coordinates_of, survey
from riesz.solvers.path import Path

# The exact solver hands over here. Patches start at this size, so accuracy does not drop, and
# then shrink as n^−TAPER, more slowly than more rows make up for it.
HAND_OVER, TAPER, SMALLEST_PATCH = 50_000, 0.6, 8_000
# On a GPU, products begin to outweigh the work of making patches at about this many rows.
DEVICE_HAND_OVER = 300_000
# A patch holds this many times the rows of its cell.
OVERLAP = 1.6
# Landmarks for the low-rank fit: at most this many, or enough to miss this share of the noise.
MOST_RANK, ENOUGH = 1024, 1e-3
# The memory for each landmark: its share of the moments, of their spectrum and of a block of rows.
LANDMARK_BYTES = 200_000
# Landmarks that miss this many times the noise cannot compete with the patches.
HOPELESS = 1.0
# Residuals are compared within groups of this size, and count from this many standard errors.
GROUP, SIGNIFICANT = 16, 3.0


def hand_over(problem: Problem) -> int:
    """The most rows that are solved as one system."""
    return HAND_OVER if problem.xp is np else DEVICE_HAND_OVER


def most_landmarks(budget: int) -> int:
    return min(MOST_RANK, budget // LANDMARK_BYTES)


def landmarks(problem: Problem, most: int, ridge: float) -> Nystrom:
    """Take the first rows as landmarks, as many as a fit with this ridge needs."""
    return Nystrom.through(problem.embed(slice(most)).without_features(), ENOUGH * ridge)


def solve_local(problem: Problem) -> Fit:
    if isinstance(problem.request, Steps):
        raise InputError(
            "regularization=Steps(k) has no meaning for solver='local', where each patch would "
            "count its own steps. Give a number or a rule, or use solver='iterative'."
        )
    level, probable, path = survey(problem)
    assert isinstance(level, float)
    ridge = len(problem) * probable
    nystrom = landmarks(problem, most_landmarks(problem.budget), ridge)
    if not problem.sample.spatial:
        return solve_low_rank(problem, nystrom)
    points, first = coordinates_of(problem), (level, probable, path)
    if nystrom.missed > HOPELESS * ridge:
        return thinned(_solve_patches(problem, points, *first), problem)

    overall = solve_low_rank(_reporting(problem, 0, 0.25), nystrom)
    parts = slices(len(problem), ROWS_AT_ONCE)
    residuals = problem.y - np.vstack([overall.mean(problem.embed(rows)) for rows in parts])
    if not neighbours_agree(to_host(problem.root * residuals), points):
        return overall
    local = _solve_patches(_reporting(problem, 0.25, 1), points, *first)
    return thinned(blend(problem, overall, local, len(problem)), problem)


def neighbours_agree(residuals: Array, points: Array) -> bool:
    """Test whether the products of neighbours' residuals sum to more than chance allows."""
    order = grouped_order(points, GROUP)
    groups = residuals[order[: len(order) // GROUP * GROUP]].reshape(-1, GROUP, residuals.shape[1])
    squares = (groups**2).sum(axis=1)
    products = (groups.sum(axis=1) ** 2 - squares).sum(axis=0)
    variance = 2 * (squares**2 - (groups**4).sum(axis=1)).sum(axis=0)
    return bool((products > SIGNIFICANT * np.sqrt(variance)).any())


def rows_in_patch(problem: Problem, size: int) -> float:
    """The rows in each patch of a table of this size, within the problem's budget."""
    largest = hand_over(problem)
    tapered = max(largest * (largest / size) ** TAPER, SMALLEST_PATCH)
    return min(tapered, problem.budget / least_bytes_per_row(problem), size)


def cut(points: Array, count: int, overlap: float) -> Iterator[tuple[Cell, Array]]:
    """Yield about `count` cells that share the points evenly, each with the rows of its patch."""
    everywhere, everything = Cell(points[:0].T, np.zeros(0), np.inf), np.arange(len(points))
    return _cut(points, everywhere, everything, everything, -(-len(points) // count), overlap)


def as_patch(fit: Fit, cell: Cell, rows: Array, points: Array) -> Fit:
    """Keep the share of a patch's fit that is its cell's own. `rows` numbers its `points`."""
    xp, inside = namespace(fit.held_rows), cell.distance(points) == 0
    held = to_host(fit.held_rows)
    return replace(
        fit,
        effective_dimension=fit.effective_dimension * float(inside.mean()),
        held_rows=xp.asarray(rows[held[inside[held]]]),
        held_residuals=fit.held_residuals[xp.asarray(inside[held])],
    )


def joined(cells: Sequence[Cell], fits: Sequence[Fit]) -> Fit:
    """Return the patches as one fit, with the λ and the path of the first."""
    return replace(
        fits[0],
        mean=Patchwork(tuple(cells), tuple(cast(KernelSum, fit.mean) for fit in fits)),
        effective_dimension=sum(fit.effective_dimension for fit in fits),
        held_rows=np.concatenate([fit.held_rows for fit in fits]),
        held_residuals=np.vstack([fit.held_residuals for fit in fits]),
        excess=max(fit.excess for fit in fits),
    )


def _solve_patches(
    problem: Problem, points: Array, level: float, probable: float, path: Path
) -> Fit:
    size, wanted = len(problem), rows_in_patch(problem, len(problem))
    count = math.ceil(OVERLAP * size / wanted)
    cells: list[Cell] = []
    fits = []
    for cell, rows in cut(points, count, wanted * count / size):
        part = _reporting(problem, len(cells) / count, (len(cells) + 1) / count)
        part = replace(part, request=level, exact=False).subset(problem.xp.asarray(rows))
        fit = solve_at(part, probable, path)
        if not cells and seeks_evidence(problem):
            surveyed, fit = fit.regularization, polished(part, fit)
            level = probable = level * fit.regularization / surveyed
        cells.append(cell)
        fits.append(as_patch(fit, cell, rows, points[rows]))
    return replace(joined(cells, fits), regularization=level, probable=probable)


def _cut(
    points: Array, cell: Cell, own: Array, near: Array, size: int, overlap: float
) -> Iterator[tuple[Cell, Array]]:
    """Yield cells of `size` own rows, each with the rows nearest to it, in their old order."""
    if len(own) <= size:
        yield cell, np.sort(near)
        return
    below, above, normal, offset = bisect(points[own], size)
    for side, sign in ((own[below], 1), (own[above], -1)):
        normals = np.column_stack([cell.normals, sign * normal])
        child = Cell(normals, np.append(cell.offsets, sign * offset), np.inf)
        distances = child.distance(points[near])
        # A cell that will be cut again keeps a wider margin, for its parts to choose from.
        wanted = int(overlap * max(len(side), size) * (1 if len(side) <= size else 1.5))
        nearest = np.argpartition(distances, min(wanted, len(near)) - 1)[:wanted]
        margin = max(float(distances[nearest].max()), 1e-12)
        yield from _cut(points, replace(child, margin=margin), side, near[nearest], size, overlap)


def left_out_of(overall: Fit, size: float, problem: Problem, rows: Array) -> Array:
    """Return residuals of a low-rank fit to `size` rows, freed of the mean leverage of one."""
    residuals = problem.y[rows] - overall.mean(problem.embed(rows))
    return residuals / (1 - overall.effective_dimension / size)


def blend(problem: Problem, overall: Fit, local: Fit, size: float) -> Fit:
    """Average two fits to `size` rows, with the shares that leave the least leave-one-out error."""
    left_out = left_out_of(overall, size, problem, local.held_rows)
    weights, gain = problem.weights[local.held_rows], left_out - local.held_residuals
    share = np.clip(weights @ (gain * left_out) / (weights @ gain**2 + 1e-290), 0, 1)
    assert isinstance(overall.mean, KernelSum)
    assert isinstance(local.mean, Patchwork)
    extra = float(share.mean()) * (local.effective_dimension - overall.effective_dimension)
    return replace(
        local,
        mean=Blend(overall.mean, local.mean, share),
        effective_dimension=overall.effective_dimension + extra,
        held_residuals=left_out - share * gain,
    )


def thinned(fit: Fit, problem: Problem, most: int = HELD_ROWS) -> Fit:
    """Keep a random few of the held rows."""
    kept = problem.xp.asarray(problem.rng.permutation(len(fit.held_rows))[:most])
    return replace(fit, held_rows=fit.held_rows[kept], held_residuals=fit.held_residuals[kept])


def _reporting(problem: Problem, start: float, stop: float) -> Problem:
    return replace(problem, report=lambda done: problem.report(start + done * (stop - start)))
