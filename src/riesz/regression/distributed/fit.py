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
from riesz.progress import track
from riesz.regression.distributed.moments import fit_moments, left_out_of
from riesz.regression.distributed.patches import MOST_MISSED, fit_patches, planned
from riesz.regression.distributed.pilot import Pilot
from riesz.regression.distributed.table import Part, Table, is_lazy
from riesz.regression.inputs import takes_objects
from riesz.solvers.fitting import local
from riesz.solvers.fitting.entry import expansion_of
from riesz.solvers.fitting.problem import HELD_ROWS, Fit, Problem
from riesz.solvers.fitting.survey import coordinates_of
from riesz.solvers.selection import as_regularization

# The sample: enough rows to learn a kernel, but no more than this many numbers of a wide table.
SAMPLE_ROWS, SAMPLE_NUMBERS = 2**14, 2**21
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
    sample = table.sample(min(SAMPLE_ROWS, max(SAMPLE_NUMBERS // shape[1], HELD_ROWS)), rng)
    fitted = copy.copy(model)
    fitted.regularization = _for_sample(model, sample.weights.sum() / table.weight)
    held, weights = fitted._fit_targets(sample.X, sample.y, sample.weights)
    y = sample.y
    if len(y) < table.size:
        pilot = Pilot.of(fitted, model, table, table.schedule.budget(model.max_memory))
        with track("Fitting every row", model.progress):
            fit, rows = _fit_all(table, pilot, pilot.distinct(pilot.encoded(sample), rng), rng)
        order = np.arange(len(rows.y))
        problem = pilot.problem(rows, rng)
        fitted.expansion_ = expansion_of(problem, fit, pilot.units, order, "distributed")
        fitted._describe(pilot.inputs, "cpu")
        held, y = fit.held_rows, pilot.units.offset + pilot.units.scale * rows.y
        weights = rows.weights[held]
    for name in [name for name in vars(model) if name.endswith("_")]:
        delattr(model, name)
    vars(model).update({name: value for name, value in vars(fitted).items() if name.endswith("_")})
    model.rows_used_ = table.length
    return y[held], weights


def _obstacle(model: Any) -> str | None:
    if model.kernel == "precomputed" or takes_objects(model.kernel):
        return f"kernel={model.kernel!r}"
    if model.solver not in ("auto", "primal", "local"):
        return f"solver={model.solver!r}, which needs every row in one place"
    return None if model.device == "cpu" else f"device={model.device!r}"


def _for_sample(model: Any, share: float) -> Any:
    """Return the regularization that puts the table's penalty on a share of its weight."""
    request = as_regularization(model.regularization, model.filter)
    return (np.array(request) / share).tolist() if isinstance(request, float | tuple) else request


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
