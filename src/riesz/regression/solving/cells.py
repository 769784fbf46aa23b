"""Cutting points into cells with overlapping patches, and joining the fits of those."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from riesz.checks import Array
from riesz.gaussian.cross_validation import LEFT_OUT_ROWS
from riesz.gaussian.neighbours import bisect
from riesz.regression.solving.kernel_fit import KernelFit
from riesz.regression.solving.means import Cell, KernelSum, Patchwork
from riesz.runtime.devices import namespace, to_host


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


def thinned(fit: KernelFit, rng: np.random.Generator, most: int = LEFT_OUT_ROWS) -> KernelFit:
    """Keep a random few of the held rows."""
    kept = namespace(fit.held_rows).asarray(rng.permutation(len(fit.held_rows))[:most])
    return replace(fit, held_rows=fit.held_rows[kept], held_residuals=fit.held_residuals[kept])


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
