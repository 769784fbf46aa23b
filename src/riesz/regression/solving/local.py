"""The solver for the largest tables on one machine, in time nearly linear in the rows."""

import math
from dataclasses import replace

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.filters import Steps
from riesz.gaussian.factorizations.krylov.factorization import Krylov
from riesz.gaussian.factorizations.krylov.preconditioner import least_bytes_per_row
from riesz.gaussian.noise import Independent
from riesz.gaussian.nystrom import Nystrom
from riesz.gaussian.posterior import Posterior
from riesz.gaussian.request import Request
from riesz.regression.solving.cells import as_patch, cut, joined, thinned
from riesz.regression.solving.kernel_fit import KernelFit, TableModel
from riesz.regression.solving.means import Cell
from riesz.regression.solving.partitioned import Partitioned
from riesz.regression.solving.whole import dual_fit, solve_low_rank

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


def hand_over(model: TableModel) -> int:
    """The most rows that are solved as one system."""
    return HAND_OVER if model.xp is np else DEVICE_HAND_OVER


def most_landmarks(budget: float) -> int:
    return int(min(MOST_RANK, budget / LANDMARK_BYTES))


def landmarks(model: TableModel, most: int, ridge: float) -> Nystrom:
    """Take the first rows as landmarks, as many as a fit with this ridge needs."""
    return Nystrom.through(model.gram.embed(slice(most)).without_features(), ENOUGH * ridge)


def rows_in_patch(model: TableModel, size: int, budget: float) -> float:
    """The rows in each patch of a table of this size, within a budget of memory."""
    largest = hand_over(model)
    tapered = max(largest * (largest / size) ** TAPER, SMALLEST_PATCH)
    return min(tapered, budget / least_bytes_per_row(model), size)


def solve_local(model: TableModel, request: Request) -> KernelFit:
    if isinstance(request.regularization, Steps):
        raise InputError(
            "regularization=Steps(k) has no meaning for solver='local', where each patch would "
            "count its own steps. Give a number or a rule, or use solver='iterative'."
        )
    return thinned(_OnOneMachine(model, request).fit(), request.rng)


class _OnOneMachine(Partitioned):
    def __init__(self, model: TableModel, request: Request) -> None:
        self.model, self.size, self._request = model, len(model), request
        self._of_blocks = Krylov(model, request).first_choice(request)[1]
        ridge = model.count * self._of_blocks.evidence.regularization[0]
        self._nystrom = landmarks(model, most_landmarks(request.budget), ridge)
        self.missed = self._nystrom.missed / ridge

    def fit_low_rank(self) -> KernelFit:
        return solve_low_rank(self.model, _reporting(self._request, 0, 0.25), self._nystrom)

    def fit_patches(self) -> KernelFit | None:
        if (points := self.model.gram.coordinates()) is None:
            return None
        request = _reporting(self._request, 0.25, 1)
        return _solve_patches(self.model, request, points, self._of_blocks)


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


def _reporting(request: Request, start: float, stop: float) -> Request:
    return replace(request, report=lambda done: request.report(start + done * (stop - start)))
