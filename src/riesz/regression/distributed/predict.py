"""Predictions for a Dask collection, made where its rows are."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.regression.distributed.table import require_rows


def lazily(
    model: Any,
    X: Any,
    predict: Callable[[Any, Any], Any],
    shape: tuple[int, ...],
    dtype: Any = float,
    count: int = 1,
) -> list[Any]:
    """Return the `count` results of `predict(model, rows)` as collections partitioned like X.

    Each has this shape and dtype for a row. An array gives arrays. A data frame gives series with
    its index, or frames for several outputs.
    """
    from dask import delayed

    # A copy, so that a later fit cannot change predictions that have not been computed yet.
    shared = delayed(copy.copy(model), traverse=False, pure=False)
    columns = require_rows(X)[1]
    width = count * int(np.prod(shape))
    options: dict[str, Any] = {"predict": predict, "empty": np.empty((0, width), dtype)}
    if hasattr(X, "columns"):
        meta = _framed(X._meta, None, **options)
        joined = X.map_partitions(_framed, shared, meta=meta, **options)
        groups = np.arange(width).reshape(count, *shape).tolist()
        return [joined[group] for group in groups]
    if columns != model.n_features_in_:
        raise InputError(
            f"X has {columns} features, but the model was fitted on {model.n_features_in_}. "
            "Pass rows with those columns."
        )
    X = X.rechunk({1: -1})
    chunks = X.chunks[0], (width,)
    joined = X.map_blocks(_joined, shared, chunks=chunks, meta=options["empty"], **options)
    if not shape:
        return [joined[:, i] for i in range(count)]
    return [joined[:, i * shape[0] : (i + 1) * shape[0]] for i in range(count)]


def _joined(rows: Any, model: Any, predict: Callable[[Any, Any], Any], empty: Array) -> Array:
    if not len(rows):
        return empty
    results = predict(model, rows)
    return np.column_stack(results if isinstance(results, tuple) else [results])


def _framed(rows: Any, model: Any, **options: Any) -> Any:
    import pandas as pd

    return pd.DataFrame(_joined(rows, model, **options), index=rows.index)
