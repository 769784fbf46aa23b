"""Fitting a table that no one process need hold.

A sample gives the kernel. Every row then enters a low-rank fit through its moments, or a patch on
some worker, or both. Only the sample and the model come to this process.
"""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from riesz.checks import Array, as_rng, on_device
from riesz.errors import InputError
from riesz.gram.nystrom import Nystrom
from riesz.progress import Bar, track
from riesz.regression.distributed.moments import fit_moments, left_out_of
from riesz.regression.distributed.patches import MOST_MISSED, fit_patches, planned
from riesz.regression.distributed.pilot import Pilot
from riesz.regression.distributed.table import Part, Table, is_lazy
from riesz.regression.inputs import takes_objects
from riesz.solvers.fitting import local
from riesz.solvers.fitting.entry import expansion_of
from riesz.solvers.fitting.problem import HELD_ROWS, Fit, Problem
from riesz.solvers.fitting.survey import coordinates_of
from riesz.solvers.learning.search import MOST_ENTRIES, MOST_ROWS

# The least sample of a narrow table. A smaller table is its own sample.
SAMPLE_ROWS = 2**14
# A worker holds this many matrices of moments at most, and their spectrum takes as many.
MATRICES = 6


def is_shared(model: Any, X: Any, *others: Any) -> bool:
    """Whether the table is in Dask collections, or is one that an executor can help with."""
    if any(map(is_lazy, (X, *others))):
        return True
    tall = len(getattr(X, "shape", ())) == 2 and X.shape[0] > SAMPLE_ROWS
    dense = not sparse.issparse(X) and not on_device(X)
    return model.executor is not None and tall and dense and not _obstacle(model)


def fit_in_parts(
    model: Any, X: Any, y: Any, sample_weight: Any, targets: Callable[[Any], Array]
) -> tuple[Array, Array]:
    """Give the model its expansion. Returns the targets and the weights of the held-out rows."""
    model._check_options()
    if obstacle := _obstacle(model):
        raise InputError(f"A Dask table cannot be fitted with {obstacle}. Call .compute() first.")
    if len(shape := np.shape(X)) != 2:
        raise InputError(f"X has shape {shape}. Pass rows, shape (n, d).")
    table = Table(X, y, sample_weight, model.executor, targets)
    rng = as_rng(model.random_state, "random_state")
    sample = table.sample(_sample_size(table.size, shape[1], model.kernel == "auto"), rng)
    # A fit that fails must leave the model as it was.
    fitted = copy.copy(model)
    if len(sample.y) == table.size:
        held = fitted._fit_targets(sample.X, sample.y, sample.weights)
        fitted.rows_used_ = table.length
    else:
        with track("Fitting", model.progress) as bar:
            held = _fit_from_sample(fitted, table, sample, rng, bar)
    for name in [name for name in vars(model) if name.endswith("_")]:
        delattr(model, name)
    vars(model).update({name: value for name, value in vars(fitted).items() if name.endswith("_")})
    return held


def _sample_size(rows: int, width: int, learning: bool) -> int:
    """A kernel is best learned from rows that lie nearly as densely as the table's."""
    wanted = np.clip(rows // 2, SAMPLE_ROWS, MOST_ROWS) if learning else SAMPLE_ROWS
    return int(min(wanted, max(MOST_ENTRIES // width, HELD_ROWS)))


def _fit_from_sample(
    model: Any, table: Table, sample: Part, rng: np.random.Generator, bar: Bar
) -> tuple[Array, Array]:
    inputs, points, kept, weights = model._distinct(sample.X, sample.y, sample.weights)
    rows = sample.take(kept)._replace(X=points, weights=weights).take(rng.permutation(len(kept)))
    pilot = Pilot.of(model, inputs, table, rows, rng, bar)
    bar.note, bar.total = "reading every row", None
    fit, rows = _fit_all(table, pilot, rows, rng)
    problem, order = pilot.problem(rows, rng), np.arange(len(rows.y))
    model.expansion_ = expansion_of(problem, fit, pilot.units, order, "distributed")
    model._refine(rows.X, rows.y, rows.weights, rng)
    model._describe(inputs, "cpu", table.length)
    return rows.y[fit.held_rows], rows.weights[fit.held_rows]


def _obstacle(model: Any) -> str | None:
    if model.kernel == "precomputed" or takes_objects(model.kernel):
        return f"kernel={model.kernel!r}"
    if model.solver not in ("auto", "primal", "local"):
        return f"solver={model.solver!r}, which needs every row in one place"
    return None if model.device == "cpu" else f"device={model.device!r}"


def _fit_all(table: Table, pilot: Pilot, rows: Part, rng: np.random.Generator) -> tuple[Fit, Part]:
    """Return the fit to the table, and the rows of the problem that its held rows refer to."""
    sample, nystrom, missed = pilot.problem(rows, rng), None, 0.0
    if sample.sample.terms:
        first = sample.embed(slice(local.most_landmarks(pilot.budget))).without_features()
        nystrom = Nystrom.through(first, local.ENOUGH * pilot.ridge)
        missed = nystrom.missed / pilot.ridge
    needed = 8 * MATRICES * (sample.sample.width + (nystrom.rank if nystrom else 0)) ** 2
    summable, overall = needed <= pilot.budget, None
    if summable and missed <= MOST_MISSED:
        overall = fit_moments(table, pilot, nystrom, sample)
        if not _leaves_detail(overall, sample):
            return overall, rows
    plan = planned(pilot, sample, rows.X.shape[1])
    if plan is None and not summable:
        raise InputError(
            f"The moments of {sample.sample.width:,} features need {needed / 1e6:,.0f} MB, and a "
            f"worker can spare {pilot.budget / 1e6:,.0f} MB. Give the workers more memory, raise "
            "max_memory, or drop columns."
        )
    if plan is None:
        return overall or fit_moments(table, pilot, nystrom, sample), rows
    if summable and plan.cells and missed <= local.HOPELESS:
        overall = overall or fit_moments(table, pilot, nystrom, sample)
    fit, held = fit_patches(table, plan)
    rows = Part.stacked(held, rows.take(~np.isin(rows.numbers, held.numbers)))
    fit = replace(fit, held_rows=np.arange(len(held.y)), probable=fit.probable / len(rows.y))
    if overall and plan.cells:
        problem, leverage = pilot.problem(rows, rng), overall.effective_dimension / table.size
        left_out = left_out_of(overall.mean, leverage, problem, fit.held_rows)
        fit = local.blend(problem, overall, fit, left_out)
    return fit, rows


def _leaves_detail(overall: Fit, sample: Problem) -> bool:
    if not sample.sample.spatial:
        return False
    residuals = sample.root * (sample.y - overall.mean(sample.sites))
    return local.neighbours_agree(residuals, coordinates_of(sample))
