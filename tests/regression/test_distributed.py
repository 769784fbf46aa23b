import os
import pickle
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge

import riesz
from riesz import InputError, SpectralRegressor, kernels
from riesz.regression.distributed import fit, moments, table
from tests.cluster import local_client

da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")

N = 6000
rng = np.random.default_rng(0)
X, X_NEW = rng.random((N, 2)), rng.random((1000, 2))
NOISE = 0.1 * rng.standard_normal(N)
SMOOTH = kernels.Gaussian(0.5)


def truth(X):
    return np.sin(4 * X[:, 0]) * X[:, 1]


Y = truth(X) + NOISE


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    """Let a table of a few thousand rows count as large."""
    monkeypatch.setattr(fit, "SAMPLE_ROWS", 400)
    monkeypatch.setattr(moments, "MOST_RANK", 128)
    monkeypatch.setattr(fit, "HELD_ROWS", 400)
    monkeypatch.setattr(table, "ROWS_IN_PART", 1000)


def error(model):
    return np.sqrt(np.mean((model.predict(X_NEW) - truth(X_NEW)) ** 2))


def test_a_linear_fit_is_ridge_regression_on_every_row_however_the_parts_are_cut():
    weights, targets = rng.random(N) * (np.arange(N) >= 900), np.column_stack([Y, 1e6 * X[:, 0]])
    model = SpectralRegressor(kernels.Linear(), regularization=0.01)
    model.fit(da.from_array(X + 1e4, (900, 1)), da.from_array(targets, 1700), weights)
    ridge = Ridge(alpha=0.01 * weights.sum()).fit(X + 1e4, targets, weights)
    np.testing.assert_allclose(model.coef_, ridge.coef_, rtol=1e-7)
    np.testing.assert_allclose(model.intercept_, ridge.intercept_, rtol=1e-7)
    assert (model.solver_, model.rows_used_) == ("distributed", N)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "auto"},
        {"regularization": "loo"},
        {"filter": "cutoff"},
        {"filter": "conjugate_gradient", "regularization": "holdout"},
        {"kernel": kernels.Spline(2), "regularization": [1e-4, 1e-5, 1e-6]},
    ],
)
def test_every_row_counts_though_few_are_fetched(options, monkeypatch):
    fetched, rows = [], table.Table.rows
    monkeypatch.setattr(table.Table, "rows", lambda t, i: fetched.extend(i) or rows(t, i))
    model = SpectralRegressor(**{"kernel": SMOOTH} | options)
    model.fit(da.from_array(X, (1000, 2)), da.from_array(Y, 1000))
    assert len(fetched) == 800
    assert error(model) < 0.7 * error(clone(model).fit(X[:400], Y[:400]))
    assert model.held_out_error_ == pytest.approx(0.1, rel=0.15)
    low, high = model.predict_interval(X[:1000])
    assert 0.91 < np.mean((low < Y[:1000]) & (Y[:1000] < high)) < 0.99


def test_a_function_too_detailed_for_a_low_rank_gets_the_single_machine_fit():
    options = {"kernel": kernels.Matern(1.5, 0.2), "regularization": 1e-8}
    inputs, targets = X[:1500], np.sin(20 * X[:1500]).prod(axis=1)
    shared = SpectralRegressor(**options).fit(da.from_array(inputs, (400, 2)), targets)
    alone = SpectralRegressor(**options).fit(inputs, targets)
    assert np.array_equal(shared.predict(X_NEW), alone.predict(X_NEW))


def test_rows_that_a_model_cannot_hold_are_not_dropped_silently(monkeypatch):
    monkeypatch.setattr(fit, "MOST_HELD", 2 * 1300)
    model = SpectralRegressor(kernels.Matern(1.5, 0.2))
    with pytest.warns(UserWarning, match="900 of the 6,000 rows.*max_memory"):
        model.fit(da.from_array(X, (1000, 2)), np.sin(20 * X).prod(axis=1))
    assert model.rows_used_ == 900


def test_data_frames_with_categories_blanks_and_empty_partitions(tmp_path):
    frame = pd.DataFrame({"u": X[:, 0], "v": X[:, 1], "site": rng.choice(["a", "b"], N)})
    frame["y"] = 2 * frame.u + (frame.site == "a") + NOISE
    frame.loc[::50, "v"] = np.nan
    lazy = dd.from_pandas(frame, npartitions=6)
    lazy = lazy.map_partitions(lambda part: part[part.index >= 1000])
    model = SpectralRegressor(kernels.Linear()).fit(lazy[["u", "v", "site"]], lazy["y"])
    residuals = (model.predict(lazy) - lazy["y"]).compute()
    assert residuals.index.equals(frame.index[1000:])
    assert residuals.std() == pytest.approx(0.1, rel=0.05)
    model.save(tmp_path / "model.riesz")
    assert np.array_equal(riesz.load(tmp_path / "model.riesz").predict(frame), model.predict(frame))


@pytest.mark.parametrize("targets", [Y, Y[:, None], np.column_stack([Y, -Y])])
@pytest.mark.parametrize(
    "lazy", [da.from_array(X_NEW, (300, 1)), dd.from_pandas(pd.DataFrame(X_NEW), npartitions=3)]
)
def test_predictions_are_lazy_and_equal_to_those_in_memory(targets, lazy):
    model = SpectralRegressor(SMOOTH).fit(X[:100], targets[:100])
    found = model.predict(lazy), *model.predict_interval(lazy, 0.8)
    expected = model.predict(X_NEW), *model.predict_interval(X_NEW, 0.8)
    model.fit(X[:10], -targets[:10])
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours.compute(), theirs, atol=1e-9)


def test_every_executor_gives_the_same_model_and_survives_cloning():
    lazy = da.from_array(X, (1000, 2))
    context = get_context("fork" if hasattr(os, "fork") else None)
    with ThreadPoolExecutor(3) as threads, ProcessPoolExecutor(2, context) as processes:
        models = [
            clone(SpectralRegressor(SMOOTH, executor=executor)).fit(rows, Y)
            for executor in (threads, processes)
            for rows in (X, lazy)
        ]
    assert models[0].executor is threads
    predictions = [pickle.loads(pickle.dumps(model)).predict(X_NEW) for model in models]
    assert np.array_equal(predictions[0], predictions[2])
    assert np.array_equal(predictions[1], predictions[3])
    np.testing.assert_allclose(predictions[0], predictions[1], atol=1e-4)


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_cluster_that_loses_a_worker_gives_the_same_model(tmp_path):
    fuse = tmp_path / "fuse"

    def read(block, block_id=None):
        if block_id[0] == 3 and fuse.exists():
            fuse.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    lazy = da.from_array(X, (1000, 2)).map_blocks(read, meta=X[:0])
    expected = SpectralRegressor(SMOOTH).fit(lazy, Y).predict(X_NEW)
    fuse.touch()
    with local_client() as client:
        model = SpectralRegressor(SMOOTH, executor=client).fit(lazy, Y)
        found = client.compute(model.predict(da.from_array(X_NEW))).result()
    assert not fuse.exists()
    assert np.array_equal(found, expected)


@pytest.mark.parametrize(
    ("options", "rows", "targets", "message"),
    [
        ({}, X, Y[:-1], "6,000 rows and y has 5,999"),
        ({}, X[:, 0], Y, "shape"),
        ({}, X[:0], Y[:0], "at least one row"),
        ({}, np.where(X[4321, 1] == X, np.nan, X), Y, "row 4,000: X holds NaN at row 321"),
        ({}, X, np.where(Y[5] == Y, np.inf, Y), "y holds inf at row 5"),
        ({"kernel": "precomputed"}, X, Y, "compute"),
        ({"solver": "dense"}, X, Y, "every row in one place"),
        ({"executor": 4}, X, Y, "executor must be"),
    ],
)
def test_bad_input_is_named(options, rows, targets, message):
    with pytest.raises(InputError, match=message):
        SpectralRegressor(**options).fit(da.from_array(rows, 1000), targets)
