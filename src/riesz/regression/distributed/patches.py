"""Fitting detail that no low rank can carry: rows go to the workers that own their patches.

The sample is cut into cells. Each worker fits one cell and its margin at the penalty of the whole
table, as the local solver does on one machine.
"""

import math
import warnings
from dataclasses import dataclass, replace

import numpy as np

from riesz.checks import Array
from riesz.filters import Steps
from riesz.gaussian.cross_validation import LEFT_OUT_ROWS
from riesz.gaussian.factorizations.krylov.factorization import Krylov
from riesz.gaussian.reduction import BLOCK_ROWS
from riesz.gaussian.repeats.gaps import merge_repeats
from riesz.regression.distributed.pilot import Pilot
from riesz.regression.distributed.schedule import require_budget
from riesz.regression.distributed.table import Part, Table
from riesz.regression.solving import local
from riesz.regression.solving.cells import as_patch, cut, joined, thinned
from riesz.regression.solving.kernel_fit import KernelFit, TableModel
from riesz.regression.solving.means import Cell
from riesz.regression.solving.whole import dual_fit, solve_low_rank
from riesz.runtime.threads import serial_blas, slices

# The model must fit on a worker to predict there, so it takes at most this share of a budget.
MODEL_SHARE = 0.25
# A cell holds at least this many rows of the sample, or its size would be left to chance.
FEWEST_SAMPLED = 16
# A patch may come out this much larger than was planned, and still keep its rows.
LEEWAY = 1.5
# A low rank that misses this share of the noise variance multiplies the error by √1.1 < 1.05.
MOST_MISSED = 0.1
# A routed row starts with its cell, its number and its weight.
LEADING = 3
# A worker holds about this many copies of a patch's rows while it receives and sorts them.
COPIES = 4


@dataclass(frozen=True, eq=False)
class Plan:
    """The cells, of which a table that is one patch has none, and how their patches are fitted.

    A patch of more than `most_kept` rows is summed onto landmarks, and the model holds only those.
    """

    pilot: Pilot
    cells: tuple[Cell, ...]
    most_kept: float
    landmarks: int
    width: int  # of a routed row
    seed: int

    @serial_blas()
    def route(self, part: Part) -> Array:
        """Return a copy of each row for every patch that it lies in."""
        if not len(part.y):
            return np.empty((0, self.width))
        part, members = self.pilot.encoder(part), [np.arange(len(part.y))]
        if self.cells:
            blocks = (self.pilot.sites(part.X[rows]) for rows in slices(len(part.y), BLOCK_ROWS))
            places = np.vstack([sites.coordinates() for sites in blocks])
            members = [np.flatnonzero(cell.distance(places) <= cell.margin) for cell in self.cells]
        cells = np.repeat(np.arange(len(members)), [len(rows) for rows in members])
        part = part.take(np.concatenate(members))
        return np.column_stack([cells, part.numbers, part.weights, part.y, part.X])

    @serial_blas()
    def fit(self, routed: Array) -> tuple[KernelFit, Part, float]:
        """Return a patch's fit, its held rows, and the share of the noise that landmarks miss."""
        pilot, number = self.pilot, int(routed[0, 0])
        routed, rng = routed[np.argsort(routed[:, 1])], np.random.default_rng([self.seed, number])
        y, points = np.hsplit(routed[:, LEADING:], [len(pilot.units.scale)])
        heaviness = routed[:, 2].mean() * pilot.size / pilot.weight
        kept, weights = merge_repeats(points, y, routed[:, 2], near=pilot.chooses)
        rows = Part(points[kept], y[kept], weights, routed[kept, 1])
        rows = rows.take(rng.permutation(len(kept)))
        model, request, missed = pilot.model(rows), pilot.request(rows, rng, heaviness), 0.0
        if len(model) <= self.most_kept:
            fit = dual_fit(model, Krylov(model, request).solve())
        else:
            nystrom = local.landmarks(model, self.landmarks, pilot.ridge)
            fit, missed = solve_low_rank(model, request, nystrom), nystrom.missed / pilot.ridge
        if self.cells:
            own, places = np.arange(len(model)), model.gram.coordinates()
            assert places is not None
            fit = as_patch(fit, self.cells[number], own, places)
        fit = thinned(fit, rng, math.ceil(LEFT_OUT_ROWS / (len(self.cells) or 1)))
        share = rows.weights.sum() / pilot.weight
        fit = replace(
            fit,
            regularization=fit.regularization * share,
            noise_level=fit.noise_level * len(model) * heaviness / pilot.distinct,
            path=replace(fit.path, regularization=fit.path.regularization * share),
        )
        return fit, rows.take(fit.held_rows), missed


def planned(pilot: Pilot, sample: TableModel, width: int, rng: np.random.Generator) -> Plan | None:
    """Cut the sample into cells, so that each patch fits in a worker and so does the model.

    Returns None for a table that is too large for one patch, if its kernel has no notion of near.
    """
    size, sites, outputs = math.ceil(pilot.distinct), sample.gram.sample, sample.y.shape[1]
    width += LEADING + outputs
    centre_bytes = 8 * (outputs + sum(term.points[0].size for term in sites.terms))
    holdable = int(MODEL_SHARE * pilot.budget / centre_bytes)
    readable = pilot.budget / (8 * COPIES * width) * size / pilot.size
    wanted = min(local.rows_in_patch(sample, size, pilot.budget), readable)
    count = 1 if wanted >= size else math.ceil(local.OVERLAP * size / wanted)
    rows, most_kept = (
        wanted * count,
        LEEWAY * local.rows_in_patch(sample, local.HAND_OVER, pilot.budget),
    )
    if not sites.spatial and (count > 1 or rows > holdable):
        return None
    if rows > holdable:
        rows, most_kept = local.OVERLAP * size, 0
        count = max(holdable // local.MOST_RANK, math.ceil(rows / readable))
    count = min(count, max(len(sample) // FEWEST_SAMPLED, 1))
    needed = rows / count / readable * pilot.budget / LEEWAY
    require_budget("A patch of this table needs", needed, pilot.budget)
    cells: tuple[Cell, ...] = ()
    if count > 1:
        points = sample.gram.coordinates()
        assert points is not None
        cells = tuple(cell for cell, _ in cut(points, count, rows / size))
        if isinstance(pilot.regularization, Steps):
            pilot = replace(pilot, regularization=pilot.level)
    landmarks = max(min(holdable // count, local.most_landmarks(pilot.budget)), 1)
    seed = int(rng.integers(2**63))
    return Plan(pilot, cells, max(most_kept, landmarks), landmarks, width, seed)


def fit_patches(table: Table, plan: Plan) -> tuple[KernelFit, Part]:
    """Return the joined fit, and the rows of its held residuals."""
    shape = len(plan.cells) or 1, plan.width
    fits, held, missed = zip(*table.regroup(plan.route, shape, plan.fit), strict=True)
    if np.mean(missed) > MOST_MISSED:
        warnings.warn(
            "The table has more detail than a model can hold on workers that spare "
            f"{plan.pilot.budget / 1e6:,.0f} MB. Every row entered the fit, but more memory, or a "
            "larger max_memory, would give a better one.",
            stacklevel=8,
        )
    levels = np.exp(np.log([[fit.regularization, fit.noise_level] for fit in fits]).mean(axis=0))
    fit = joined(plan.cells, fits) if plan.cells else fits[0]
    if len(fits) > 1:
        fit = replace(fit, regularization=float(levels[0]), noise_level=float(levels[1]))
    return fit, Part.stacked(*held)
