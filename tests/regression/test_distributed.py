import os
import pickle
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss

import riesz
from riesz import InputError, SpectralClassifier, SpectralRegressor, Steps, kernels
from riesz.regression.distributed import fit, patches, table
from riesz.regression.distributed.sampling import distinct_rows
from riesz.regression.solving import local
from tests.cluster import local_client

da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")
dask, FORKING = pytest.importorskip("dask"), {"multiprocessing.context": "fork"}

N = 6000
rng = np.random.default_rng(0)
X, X_NEW = rng.random((N, 2)), rng.random((1000, 2))
NOISE = 0.1 * rng.standard_normal(N)
SMOOTH, ROUGH = kernels.Gaussian(0.5), kernels.Matern(2.5, 0.3)


def truth(X):
    return np.sin(4 * X[:, 0]) * X[:, 1]


def ripples(X):
    return np.sin(25 * X).prod(axis=1)


Y, RIPPLED = truth(X) + NOISE, ripples(X) + NOISE / 10
LAZY = da.from_array(X, (1000, 2))
# Three standard errors, for intervals from 375 held rows that are tried on 1,000 new ones.
HONEST = pytest.approx(0.95, abs=0.04)


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    """Let a table of a few thousand rows count as large."""
    monkeypatch.setattr(fit, "SAMPLE_ROWS", 400)
    monkeypatch.setattr(local, "MOST_RANK", 128)
    monkeypatch.setattr(local, "HAND_OVER", 3000)
    monkeypatch.setattr(local, "SMALLEST_PATCH", 1000)
    monkeypatch.setattr(fit, "LEFT_OUT_ROWS", 400)
    monkeypatch.setattr(fit, "MOST_ROWS", 400)
    monkeypatch.setattr(table, "ROWS_IN_PART", 1000)


def error(model, truth=truth):
    return np.sqrt(np.mean((model.predict(X_NEW) - truth(X_NEW)) ** 2))


def coverage(model, truth, noise):
    low, high = model.predict_interval(X_NEW)
    return np.mean((low < truth(X_NEW) + noise[:1000]) & (truth(X_NEW) + noise[:1000] < high))


@pytest.fixture
def rows_at_once(monkeypatch):
    """The rows of every array that was put together from several partitions."""
    counts, stack, fit_patch = [], table._stacked, patches.Plan.fit

    def stacked(*pieces):
        counts.append(sum(map(len, pieces)))
        return stack(*pieces)

    def fitted(plan, routed):
        counts.append(len(routed))
        return fit_patch(plan, routed)

    monkeypatch.setattr(table, "_stacked", stacked)
    monkeypatch.setattr(patches.Plan, "fit", fitted)
    return counts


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
        {"kernel": "auto", "regularization": "evidence"},
        {"regularization": "loo"},
        {"filter": "cutoff"},
        {"filter": "conjugate_gradient", "regularization": "holdout"},
        {"kernel": kernels.Spline(2), "regularization": [1e-4, 1e-5, 1e-6]},
    ],
)
def test_every_row_counts_though_few_are_fetched(options, rows_at_once):
    model = SpectralRegressor(**{"kernel": SMOOTH} | options)
    model.fit(da.from_array(X, (1000, 2)), da.from_array(Y, 1000))
    assert max(rows_at_once) < N / 2
    assert error(model) < 0.7 * error(clone(model).fit(X[:400], Y[:400]))
    assert model.held_out_error_ == pytest.approx(0.1, rel=0.15)
    low, high = model.predict_interval(X[:1000])
    assert 0.91 < np.mean((low < Y[:1000]) & (Y[:1000] < high)) < 0.99


@pytest.mark.parametrize("options", [{}, {"regularization": 1e-8}, {"regularization": "gcv"}])
def test_detail_is_fitted_in_patches_as_well_as_by_one_exact_solve(options, rows_at_once):
    model = SpectralRegressor(ROUGH, **options).fit(LAZY, RIPPLED)
    assert max(rows_at_once) < N / 2
    exact = SpectralRegressor(ROUGH, solver="iterative", **options).fit(X, RIPPLED)
    assert error(model, ripples) < 1.05 * error(exact, ripples)
    assert model.regularization_ == pytest.approx(exact.regularization_, rel=0.6)
    assert model.effective_dimension_ == pytest.approx(exact.effective_dimension_, rel=0.25)
    assert coverage(model, ripples, NOISE / 10) == HONEST


def test_a_skewed_target_is_warped_as_on_one_machine(monkeypatch):
    monkeypatch.setattr(fit, "MOST_ROWS", 1500)
    monkeypatch.setattr(fit, "LEFT_OUT_ROWS", 1500)

    def mean(X):
        return np.exp(3 * truth(X) + 0.3**2 / 2)

    model = SpectralRegressor().fit(LAZY, np.exp(3 * Y))
    assert model.readout_.warp.rate > 0
    assert error(model, mean) < 0.1 * mean(X_NEW).std()
    low, high = model.predict_interval(X_NEW)
    new = np.exp(3 * (truth(X_NEW) + NOISE[:1000]))
    assert np.mean((low < new) & (new < high)) == HONEST


def test_a_table_of_one_patch_gets_the_textbook_fit_with_its_weights():
    weights, options = rng.random(2000) * (1 + 9 * X[:2000, 0]), {"regularization": 1e-7}
    model = SpectralRegressor(ROUGH, fit_intercept=False, **options)
    model.fit(LAZY[:2000], RIPPLED[:2000], da.from_array(weights, 700))
    ridge, kernel = KernelRidge(1e-7 * weights.sum(), kernel="precomputed"), Matern(0.3, nu=2.5)
    ridge.fit(kernel(X[:2000]), RIPPLED[:2000], weights)
    expected = ridge.predict(kernel(X_NEW, X[:2000]))
    assert np.std(model.predict(X_NEW) - expected) < 0.2 * np.std(expected - ripples(X_NEW))


def test_steps_become_a_regularization_once_the_rows_are_divided():
    options = {"filter": "nu", "regularization": Steps(15)}
    model = SpectralRegressor(kernels.Matern(0.5, 0.1), **options).fit(LAZY, RIPPLED)
    alone = clone(model).fit(X, RIPPLED)
    assert error(model, ripples) == pytest.approx(error(alone, ripples), rel=0.3)


def test_copies_in_other_partitions_do_not_narrow_the_intervals():
    twice = np.tile(np.arange(N // 2), 2)
    model = SpectralRegressor(ROUGH).fit(da.from_array(X[twice], 1000), RIPPLED[twice])
    assert coverage(model, ripples, NOISE[::-1] / 10) == HONEST


def test_a_few_rows_copied_many_times_are_not_overfitted():
    rows = np.tile(np.arange(100), 60)
    model = SpectralRegressor(ROUGH).fit(da.from_array(X[rows], 1000), Y[rows])
    assert error(model) < 1.2 * error(clone(model).fit(X[:100], Y[:100]))
    assert coverage(model, truth, NOISE[::-1]) > 0.88


@pytest.mark.parametrize("copies", [[1] * 6000, [3] * 2000, [1] * 5000 + [1000]])
def test_the_distinct_rows_are_estimated_from_a_sample(copies):
    families = np.repeat(np.arange(len(copies)), copies)
    drawn = np.random.default_rng(0).permutation(families)[:1500]
    counts = np.unique(drawn, return_counts=True)[1]
    assert distinct_rows(counts, N) == pytest.approx(len(copies), rel=0.15)


def test_rows_stay_with_their_targets_through_a_shuffle():
    frame = pd.DataFrame({"u": X[:, 0], "key": X[:, 1], "y": 3 * X[:, 0] + NOISE})
    lazy = dd.from_pandas(frame, npartitions=8).sort_values("key").shuffle("u")
    model = SpectralRegressor(kernels.Linear()).fit(lazy[["u"]], lazy["y"])
    assert model.coef_ == pytest.approx(3, abs=0.02)


def test_rare_categories_and_the_means_of_many_labels_come_from_every_row():
    draw = np.random.default_rng(1)
    shop, effects = draw.integers(300, size=N), draw.standard_normal(300)
    kind = np.array(["a", "b"] * (N // 2 - 5) + ["c"] * 5 + ["d"] * 5)
    frame = pd.DataFrame({"shop": [f"shop {i}" for i in shop], "kind": kind})
    exact = effects[shop] + 4 * (kind == "c") - 4 * (kind == "d")
    lazy = dd.from_pandas(frame, npartitions=6)
    model = SpectralRegressor(kernels.Linear()).fit(lazy, exact + 5 * NOISE)
    alone = clone(model).fit(frame, exact + 5 * NOISE)
    assert np.abs(model.predict(frame) - exact)[-10:].max() < 1
    assert np.std(model.predict(frame) - exact) < 1.1 * np.std(alone.predict(frame) - exact)
    assert model.held_out_error_ == pytest.approx(alone.held_out_error_, rel=0.1)


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_broken_process_pool_is_replaced():
    with ProcessPoolExecutor(1, get_context("fork")) as pool, dask.config.set(FORKING):
        pool.submit(signal.raise_signal, signal.SIGKILL).exception()
        model = SpectralRegressor(kernels.Linear(), executor=pool).fit(LAZY, Y)
    assert np.array_equal(model.coef_, SpectralRegressor(kernels.Linear()).fit(LAZY, Y).coef_)


def test_a_model_that_could_not_hold_every_row_still_learns_from_them_all(monkeypatch):
    monkeypatch.setattr(patches, "MODEL_SHARE", 24 * 1500 / 1e8)
    model = SpectralRegressor(ROUGH, max_memory=1e8)
    with pytest.warns(UserWarning, match="more detail than a model can hold.*max_memory"):
        model.fit(LAZY, RIPPLED)
    assert sum(len(patch.centres) for patch in model.expansion_.mean.patches) <= 1500
    assert error(model, ripples) < 0.85 * error(clone(model).fit(X[:1500], RIPPLED[:1500]), ripples)


@pytest.mark.parametrize("as_frame", [False, True])
def test_the_classifier_reads_parts_too_and_finds_a_class_that_the_sample_lacks(
    as_frame, rows_at_once
):
    labels = np.where(Y > 0.2, "high", np.where(Y < -0.1, "low", "level"))
    labels[-1] = "odd"
    rows, lazy = LAZY, da.from_array(labels, 1000)
    if as_frame:
        frame = dd.from_pandas(pd.DataFrame(X).assign(label=labels), npartitions=6)
        rows, lazy = frame[[0, 1]], frame["label"]
    model, alone = SpectralClassifier(SMOOTH).fit(rows, lazy), SpectralClassifier(SMOOTH)
    assert max(rows_at_once) < N / 2
    assert model.classes_.tolist() == ["high", "level", "low", "odd"]
    loss = log_loss(labels, np.asarray(model.predict_proba(rows).compute()))
    assert loss < 1.05 * log_loss(labels, alone.fit(X, labels).predict_proba(X))
    assert np.mean(np.asarray(model.predict(rows).compute()) == alone.predict(X)) > 0.95
    assert model.held_out_error_ == pytest.approx(alone.held_out_error_, abs=0.05)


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


@pytest.mark.parametrize(("kernel", "y"), [(SMOOTH, Y), (ROUGH, RIPPLED)], ids=["sums", "patches"])
def test_every_executor_gives_the_same_model_and_survives_cloning(kernel, y):
    context = get_context("fork" if hasattr(os, "fork") else None)
    with ThreadPoolExecutor(3) as threads, ProcessPoolExecutor(2, context) as processes:
        models = [
            clone(SpectralRegressor(kernel, executor=executor)).fit(rows, y)
            for executor in (threads, processes)
            for rows in (X, LAZY)
        ]
    assert models[0].executor is threads
    predictions = [pickle.loads(pickle.dumps(model)).predict(X_NEW) for model in models]
    assert np.array_equal(predictions[0], predictions[2])
    assert np.array_equal(predictions[1], predictions[3])
    np.testing.assert_allclose(predictions[0], predictions[1], atol=1e-4)


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_cluster_that_loses_a_worker_in_each_pass_gives_the_same_model(tmp_path):
    reads = tmp_path / "reads"

    def read(block, block_id=None):
        if block_id[0] == 3 and reads.exists():
            reads.write_text(reads.read_text() + ".")
            if len(reads.read_text()) in (1, 3):
                os.kill(os.getpid(), signal.SIGKILL)
        return block

    lazy, model = LAZY.map_blocks(read, meta=X[:0]), SpectralRegressor(ROUGH, max_memory="200MB")
    expected = model.fit(lazy, RIPPLED).predict(X_NEW)
    reads.touch()
    with local_client() as client:
        model.set_params(executor=client).fit(lazy, RIPPLED)
        found = client.compute(model.predict(da.from_array(X_NEW))).result()
    assert len(reads.read_text()) >= 4
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("options", "rows", "targets", "message"),
    [
        ({}, X, Y[:-1], "6,000 rows and y has 5,999"),
        ({}, X[:, 0], Y, "1 axes"),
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
