"""Fitting a table that no one process need hold.

A sample gives the kernel. Every row then enters a low-rank fit through its moments, or a patch on
some worker, or both. Only the sample and the model come to this process.
"""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import sparse

from riesz.checks import Array, as_rng, on_device
from riesz.errors import InputError
from riesz.gaussian.cross_validation import LEFT_OUT_ROWS
from riesz.regression import training
from riesz.regression.distributed.encoder import Encoder
from riesz.regression.distributed.moments import fit_moments
from riesz.regression.distributed.patches import MOST_MISSED, fit_patches, planned
from riesz.regression.distributed.pilot import Pilot
from riesz.regression.distributed.sampling import distinct_rows, draw
from riesz.regression.distributed.schedule import require_budget
from riesz.regression.distributed.table import Part, Table, is_lazy, require_rows
from riesz.regression.inputs import takes_objects
from riesz.regression.learning.search import MOST_ENTRIES, MOST_ROWS
from riesz.regression.repeats import merge_repeats
from riesz.regression.solving import local
from riesz.regression.solving.entry import expansion_of
from riesz.regression.solving.kernel_fit import KernelFit
from riesz.runtime.progress import Bar, track
from riesz.runtime.threads import serial_blas

# The least sample of a narrow table. A smaller table is its own sample.
SAMPLE_ROWS = 2**14
# A worker holds this many matrices of moments at most, and their spectrum takes as many.
MATRICES = 6
# Moments cannot merge copies, so a table of them is summed only with this many distinct rows.
ROWS_TO_A_FEATURE = 8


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
    training.check_options(model)
    if obstacle := _obstacle(model):
        raise InputError(f"A Dask table cannot be fitted with {obstacle}. Call .compute() first.")
    shape = require_rows(X)
    table = Table(X, y, sample_weight, model.executor, targets)
    rng = as_rng(model.random_state, "random_state")
    sample, rare = draw(table, _sample_size(table.size, shape[1], model.kernel == "auto"), rng)
    # A fit that fails must leave the model as it was.
    fitted = copy.copy(model)
    if len(sample.y) == table.size:
        held = training.fit_targets(fitted, sample.X, sample.y, sample.weights)
        fitted.rows_used_ = table.length
    else:
        with track("Fitting", model.progress) as bar:
            held = _fit_from_sample(fitted, table, sample, rare, rng, bar)
    for name in [name for name in vars(model) if name.endswith("_")]:
        delattr(model, name)
    vars(model).update({name: value for name, value in vars(fitted).items() if name.endswith("_")})
    return held


def _sample_size(rows: int, width: int, learning: bool) -> int:
    """A kernel is best learned from rows that lie nearly as densely as the table's."""
    wanted = np.clip(rows // 2, SAMPLE_ROWS, MOST_ROWS) if learning else SAMPLE_ROWS
    return int(min(wanted, max(MOST_ENTRIES // width, LEFT_OUT_ROWS)))


def _fit_from_sample(
    model: Any, table: Table, random: Part, rare: Part, rng: np.random.Generator, bar: Bar
) -> tuple[Array, Array]:
    sample = Part.stacked(random, rare)
    inputs, _, kept, weights = training.without_copies(model, sample.X, sample.y, sample.weights)
    encoder, distinct = Encoder.of(inputs, table), float(table.size)
    sample = encoder(sample)
    if len(kept) < len(sample.y):
        random = sample.take(slice(len(random.y)))
        ones, near = np.ones(len(random.y)), training.chooses(model)
        copies = merge_repeats(random.X, random.y, ones, near=near)[1]
        distinct = distinct_rows(copies, table.size)
    rows = sample.take(kept)._replace(weights=weights).take(rng.permutation(len(kept)))
    pilot = Pilot.of(model, encoder, table, rows, distinct, rng, bar)
    bar.note, bar.total = "reading every row", None
    fit, rows = _fit_all(table, pilot, rows, rng)
    # The variance is modelled on these rows alone, with the ridge of the whole table.
    fit = replace(fit, noise_level=fit.noise_level * distinct / len(rows.y))
    order = np.arange(len(rows.y))
    model.expansion_ = expansion_of(pilot.model(rows), fit, pilot.units, order, "distributed")
    training.refine(model, rows.X, rows.y, rows.weights, rng)
    training.describe(model, encoder.inputs, "cpu", table.length)
    return rows.y[fit.held_rows], rows.weights[fit.held_rows]


def _obstacle(model: Any) -> str | None:
    if model.kernel == "precomputed" or takes_objects(model.kernel):
        return f"kernel={model.kernel!r}"
    if model.solver not in ("auto", "primal", "local"):
        return f"solver={model.solver!r}, which needs every row in one place"
    return None if model.device == "cpu" else f"device={model.device!r}"


@serial_blas()
def _fit_all(
    table: Table, pilot: Pilot, rows: Part, rng: np.random.Generator
) -> tuple[KernelFit, Part]:
    """Return the fit to the table, and the rows that its held rows refer to."""
    sample, nystrom, missed = pilot.model(rows), None, 0.0
    if sample.gram.sample.terms:
        nystrom = local.landmarks(sample, local.most_landmarks(pilot.budget), pilot.ridge)
        missed = nystrom.missed / pilot.ridge
    width = sample.gram.sample.width + (nystrom.rank if nystrom else 0)
    needed = 8 * MATRICES * width**2
    crowded = pilot.distinct < min(ROWS_TO_A_FEATURE * width, table.size / 2)
    summable = needed <= pilot.budget and not crowded
    overall = cache(partial(fit_moments, table, pilot, nystrom, sample))
    if summable and missed <= MOST_MISSED:
        points = sample.gram.coordinates()
        if points is None or not local.leaves_detail(sample, overall(), points):
            return overall(), rows
    if (plan := planned(pilot, sample, rows.X.shape[1], rng)) is None:
        require_budget(f"The moments of {width:,} features need", needed, pilot.budget)
        return overall(), rows
    fit, held = fit_patches(table, plan)
    rows = Part.stacked(held, rows.take(~np.isin(rows.numbers, held.numbers)))
    fit = replace(fit, held_rows=np.arange(len(held.y)))
    if summable and plan.cells and missed <= local.HOPELESS:
        fit = local.blend(pilot.model(rows), overall(), fit, pilot.distinct)
    return fit, rows
