"""Fitting a table that no one process need hold.

A sample gives the kernel. Every row then enters a low-rank fit through its moments. If the
function has detail that a low rank cannot carry, the model must hold rows, so those are fetched.
"""

import copy
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from riesz.checks import Array, as_rng, on_device
from riesz.engines import memory
from riesz.errors import InputError
from riesz.progress import track
from riesz.regression.distributed.moments import Moments
from riesz.regression.distributed.table import Part, Table, is_lazy
from riesz.regression.inputs import takes_objects
from riesz.solvers.fitting.expansion import Expansion, HeldOut
from riesz.solvers.fitting.local import neighbours_agree
from riesz.solvers.fitting.problem import HELD_ROWS
from riesz.solvers.selection import as_regularization

# The sample: enough rows to learn a kernel, but no more than this many numbers of a wide table.
SAMPLE_ROWS, SAMPLE_NUMBERS = 2**14, 2**21
# A model holds at most this many numbers of the table, or one for so many bytes of `max_memory`.
MOST_HELD, BYTES_TO_FIT_A_NUMBER = 2**24, 256
# The moments of more features than this would outweigh the rows that they stand for.
MOST_FEATURES = 4096
# A low rank that misses no more than this share of the noise variance adds under 5% to the error.
MOST_MISSED = 0.1


def is_shared(model: Any, X: Any, *others: Any) -> bool:
    """Whether the table is in Dask collections, or is one that an executor can help with."""
    if any(map(is_lazy, (X, *others))):
        return True
    tall = len(getattr(X, "shape", ())) == 2 and X.shape[0] > SAMPLE_ROWS + HELD_ROWS
    dense = not sparse.issparse(X) and not on_device(X)
    return model.executor is not None and tall and dense and not _obstacle(model)


def fit_in_parts(model: Any, X: Any, y: Any, sample_weight: Any) -> None:
    """Give the model its fitted attributes."""
    if obstacle := _obstacle(model):
        raise InputError(f"A Dask table cannot be fitted with {obstacle}. Call .compute() first.")
    if len(getattr(X, "shape", (0, 0))) != 2:
        raise InputError(f"X has shape {X.shape}. Pass rows, shape (n, d).")
    table, rng = Table(X, y, sample_weight, model.executor), as_rng(model.random_state)
    width = np.shape(X)[1] if not hasattr(X, "columns") else len(X.columns)
    most = MOST_HELD
    if model.max_memory is not None:
        most = memory.as_budget(model.max_memory) // BYTES_TO_FIT_A_NUMBER
    fitted = _fitted(model, table, rng, width, most // width)
    for name in [name for name in vars(model) if name.endswith("_")]:
        delattr(model, name)
    vars(model).update({name: value for name, value in vars(fitted).items() if name.endswith("_")})


def _obstacle(model: Any) -> str | None:
    if model.kernel == "precomputed" or takes_objects(model.kernel):
        return f"kernel={model.kernel!r}"
    if model.solver not in ("auto", "primal", "local"):
        return f"solver={model.solver!r}, which needs every row in one place"
    return None if model.device == "cpu" else f"device={model.device!r}"


def _fitted(model: Any, table: Table, rng: np.random.Generator, width: int, most: int) -> Any:
    """Return a fitted copy of the model, which holds about `most` rows at most."""
    count = min(SAMPLE_ROWS, max(SAMPLE_NUMBERS // width, HELD_ROWS))
    if table.size <= count + HELD_ROWS:
        return _on_rows(model, table, table.rows(np.arange(table.size)))
    sample, held = _draw(table, count, rng)
    pilot, holdable = _on_rows(model, table, sample), table.size <= most
    moments = Moments.following(pilot, sample)
    sites, summed = moments.sites(sample), None
    if sites.width <= MOST_FEATURES and (moments.missed <= MOST_MISSED or not holdable):
        with track("Summing", model.progress):
            overall = moments.fit(table, pilot.expansion_, model.filter, model.regularization)
        summed = _summed(pilot, overall, held, table.size)
        residuals = _residuals(summed, sample) / moments.scale
        detailed = sites.spatial and neighbours_agree(residuals, sites.coordinates())
        if moments.missed <= MOST_MISSED and not detailed:
            return summed
    if holdable:
        return _on_rows(model, table, table.rows(np.arange(table.size)))
    if most > count + HELD_ROWS:
        sample, held = _draw(table, most - HELD_ROWS, rng)
        pilot = _on_rows(model, table, sample)
    if summed is not None and _log_error(summed, held) <= _log_error(pilot, held):
        return summed
    warnings.warn(
        f"The model holds a random {pilot.rows_used_:,} of the {table.size:,} rows, since a "
        "low-rank fit to all of them would do worse. Raise max_memory to hold more.",
        stacklevel=4,
    )
    return pilot


def _draw(table: Table, count: int, rng: np.random.Generator) -> tuple[Part, Part]:
    """Fetch random rows in random order, and some more on which to measure errors."""
    numbers = np.sort(rng.choice(table.size, count + HELD_ROWS, replace=False))
    rows, order = table.rows(numbers), rng.permutation(len(numbers))
    order = order[rows.weights[order] > 0]
    held, kept = np.split(order, [len(order) * HELD_ROWS // len(numbers)])
    if not len(held):
        raise InputError("Nearly every sample weight is zero. Drop the rows that have none.")
    return rows.take(kept), rows.take(held)


def _on_rows(model: Any, table: Table, rows: Part) -> Any:
    """Fit some rows here, with the penalty on the function's norm that λ means for the table."""
    local = copy.copy(model)
    local.executor = None
    request = as_regularization(model.regularization, model.filter)
    if isinstance(request, float | tuple):
        local.regularization = (np.array(request) * (table.size / len(rows.y))).tolist()
    return local.fit(*rows)


def _points(model: Any, rows: Part) -> Array:
    return model.inputs_.convert(rows.X, type(model).__name__)


def _residuals(model: Any, rows: Part) -> Array:
    """Residuals, scaled to those of rows of mean weight."""
    predicted = model.expansion_.predict(_points(model, rows))
    roots = np.sqrt(rows.weights / rows.weights.mean())[:, None]
    return (rows.y.reshape(predicted.shape) - predicted) * roots


def _log_error(model: Any, rows: Part) -> float:
    """A measure of the error in which outputs count alike, whatever their scales."""
    return np.log(np.hypot.reduce(_residuals(model, rows)) + np.finfo(float).tiny).sum()


def _summed(pilot: Any, overall: Expansion, held: Part, size: int) -> Any:
    """Return the pilot with the fit to all rows in place of its own, and intervals to match."""
    model = copy.copy(pilot)
    model.expansion_ = overall
    # The held rows are among those summed, which flatters them by their mean leverage.
    residuals = _residuals(model, held) / (1 - overall.effective_dimension / size)
    deviations = overall.deviation(_points(model, held))
    factor = ((residuals / deviations) ** 2).mean(axis=0) + np.finfo(float).eps
    model.expansion_ = replace(
        overall,
        spread=replace(overall.spread, amplitude=overall.spread.amplitude * factor),
        held_out=HeldOut(np.arange(len(residuals)), residuals, deviations * np.sqrt(factor)),
    )
    model._describe(model.inputs_, model.device_)
    model.held_out_error_ = model._shaped(np.hypot.reduce(residuals) / len(residuals) ** 0.5)
    model.optimism_, model.rows_used_ = 1.0, size
    return model
