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
from riesz.errors import InputError
from riesz.filters import Steps
from riesz.gaussian.cross_validation import LEFT_OUT_ROWS
from riesz.gaussian.factorizations.krylov.factorization import Krylov
from riesz.gaussian.factorizations.krylov.preconditioner import least_bytes_per_row
from riesz.gaussian.neighbours import bisect, grouped_order
from riesz.gaussian.noise import Independent
from riesz.gaussian.nystrom import Nystrom
from riesz.gaussian.posterior import Posterior
from riesz.gaussian.request import Request
from riesz.regression.solving.kernel_fit import KernelFit, TableModel
from riesz.regression.solving.means import Blend, Cell, KernelSum, Patchwork
from riesz.regression.solving.whole import dual_fit, solve_low_rank
from riesz.runtime.devices import namespace, to_host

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


def hand_over(model: TableModel) -> int:
    """The most rows that are solved as one system."""
    return HAND_OVER if model.xp is np else DEVICE_HAND_OVER


def most_landmarks(budget: float) -> int:
    return int(min(MOST_RANK, budget / LANDMARK_BYTES))


def landmarks(model: TableModel, most: int, ridge: float) -> Nystrom:
    """Take the first rows as landmarks, as many as a fit with this ridge needs."""
    return Nystrom.through(model.gram.embed(slice(most)).without_features(), ENOUGH * ridge)


def solve_local(model: TableModel, request: Request) -> KernelFit:
    if isinstance(request.regularization, Steps):
        raise InputError(
            "regularization=Steps(k) has no meaning for solver='local', where each patch would "
            "count its own steps. Give a number or a rule, or use solver='iterative'."
        )
    of_blocks = Krylov(model, request).first_choice(request)[1]
    ridge = model.count * of_blocks.evidence.regularization[0]
    nystrom = landmarks(model, most_landmarks(request.budget), ridge)
    if (points := model.gram.coordinates()) is None:
        return solve_low_rank(model, request, nystrom)
    if nystrom.missed > HOPELESS * ridge:
        return thinned(_solve_patches(model, request, points, of_blocks), request.rng)

    overall = solve_low_rank(model, _reporting(request, 0, 0.25), nystrom)
    if not leaves_detail(model, overall, points):
        return overall
    local = _solve_patches(model, _reporting(request, 0.25, 1), points, of_blocks)
    return thinned(blend(model, overall, local, len(model)), request.rng)


def leaves_detail(model: TableModel, fit: KernelFit, points: Array) -> bool:
    """Test whether the products of neighbours' residuals sum to more than chance allows."""
    fitted = np.vstack([fit.mean(model.gram.embed(rows)) for rows in model.gram.parts])
    residuals = to_host(model.noise.whiten(model.y - fitted))
    order = grouped_order(points, GROUP)
    groups = residuals[order[: len(order) // GROUP * GROUP]].reshape(-1, GROUP, residuals.shape[1])
    squares = (groups**2).sum(axis=1)
    products = (groups.sum(axis=1) ** 2 - squares).sum(axis=0)
    variance = 2 * (squares**2 - (groups**4).sum(axis=1)).sum(axis=0)
    return bool((products > SIGNIFICANT * np.sqrt(variance)).any())


def rows_in_patch(model: TableModel, size: int, budget: float) -> float:
    """The rows in each patch of a table of this size, within a budget of memory."""
    largest = hand_over(model)
    tapered = max(largest * (largest / size) ** TAPER, SMALLEST_PATCH)
    return min(tapered, budget / least_bytes_per_row(model), size)


def cut(points: Array, count: int, overlap: float) -> Iterator[tuple[Cell, Array]]:
    """Yield about `count` cells that share the points evenly, each with the rows of its patch."""
    everywhere, everything = Cell(points[:0].T, np.zeros(0), np.inf), np.arange(len(points))
    return _cut(points, everywhere, everything, everything, -(-len(points) // count), overlap)


def as_patch(fit: KernelFit, cell: Cell, rows: Array, points: Array) -> KernelFit:
    """Keep the share of a patch's fit that is its cell's own. `rows` numbers its `points`."""
    xp, inside = namespace(fit.held_rows), cell.distance(points) == 0
    held = to_host(fit.held_rows)
    return replace(
        fit,
        effective_dimension=fit.effective_dimension * float(inside.mean()),
        held_rows=xp.asarray(rows[held[inside[held]]]),
        held_residuals=fit.held_residuals[xp.asarray(inside[held])],
    )


def joined(cells: Sequence[Cell], fits: Sequence[KernelFit]) -> KernelFit:
    """Return the patches as one fit, with the λ and the path of the first."""
    return replace(
        fits[0],
        mean=Patchwork(tuple(cells), tuple(cast(KernelSum, fit.mean) for fit in fits)),
        effective_dimension=sum(fit.effective_dimension for fit in fits),
        held_rows=np.concatenate([fit.held_rows for fit in fits]),
        held_residuals=np.vstack([fit.held_residuals for fit in fits]),
        unsolved=max(fit.unsolved for fit in fits),
    )


def _solve_patches(
    model: TableModel, request: Request, points: Array, of_blocks: Posterior
) -> KernelFit:
    """Every patch has the penalty nλ of the whole. The first one corrects λ for all."""
    size, wanted = len(model), rows_in_patch(model, len(model), request.budget)
    level, noise_level = of_blocks.regularization[0], of_blocks.evidence.regularization[0]
    count = math.ceil(OVERLAP * size / wanted)
    cells: list[Cell] = []
    fits = []
    for cell, rows in cut(points, count, wanted * count / size):
        patch = model[model.xp.asarray(rows)]
        share, weights = patch.count / model.count, patch.noise.weights
        patch = replace(patch, noise=Independent(weights / weights.mean()))
        own = _reporting(request, len(cells) / count, (len(cells) + 1) / count)
        own = replace(own, regularization=float(level / share), exact=False)
        factorization = Krylov(patch, own, fewest_left_out=1)
        posterior = factorization.at(own)
        if not cells and request.seeks_evidence and isinstance(request.regularization, str):
            posterior = factorization.corrected(posterior, own)
            level = noise_level = posterior.regularization[0] * share
        posterior.path = of_blocks.path
        cells.append(cell)
        fits.append(as_patch(dual_fit(patch, posterior), cell, rows, points[rows]))
    return replace(joined(cells, fits), regularization=float(level), noise_level=float(noise_level))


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


def left_out_of(overall: KernelFit, size: float, model: TableModel, rows: Array) -> Array:
    """Return residuals of a low-rank fit to `size` rows, freed of the mean leverage of one."""
    residuals = model.y[rows] - overall.mean(model.gram.embed(rows))
    return residuals / (1 - overall.effective_dimension / size)


def blend(model: TableModel, overall: KernelFit, local: KernelFit, size: float) -> KernelFit:
    """Average two fits to `size` rows, with the shares that leave the least leave-one-out error."""
    left_out = left_out_of(overall, size, model, local.held_rows)
    weights, gain = model.noise.weights[local.held_rows], left_out - local.held_residuals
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


def thinned(fit: KernelFit, rng: np.random.Generator, most: int = LEFT_OUT_ROWS) -> KernelFit:
    """Keep a random few of the held rows."""
    kept = namespace(fit.held_rows).asarray(rng.permutation(len(fit.held_rows))[:most])
    return replace(fit, held_rows=fit.held_rows[kept], held_residuals=fit.held_residuals[kept])


def _reporting(request: Request, start: float, stop: float) -> Request:
    return replace(request, report=lambda done: request.report(start + done * (stop - start)))
