"""Tables on which kernel methods often fail silently."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from riesz import InputError, SpectralRegressor
from riesz.kernels import Linear, Matern
from tests.regression.tables import NOISE, rms, wave

X, Y = wave(120)
X_NEW, TRUTH = wave(300, seed=1, noise=0)


@pytest.fixture(scope="module")
def plain():
    return SpectralRegressor().fit(X, Y).predict(X_NEW)


def test_columns_may_be_timestamps_or_in_any_units(plain):
    def in_units(X):
        return X * [1e4, 1e-170, 1e170] + [1.7e9, 0, 0]

    found = SpectralRegressor().fit(in_units(X), Y).predict(in_units(X_NEW))
    np.testing.assert_allclose(found, plain, atol=1e-4)


@pytest.mark.parametrize(("scale", "shift"), [(1, 1e6), (1e-170, 0), (1e170, 0)])
def test_targets_may_be_shifted_or_scaled(plain, scale, shift):
    model = SpectralRegressor().fit(X, scale * Y + shift)
    np.testing.assert_allclose((model.predict(X_NEW) - shift) / scale, plain, atol=1e-4)
    low, high = model.predict_interval(X_NEW)
    assert np.median(high - low) / scale == pytest.approx(4.5 * NOISE, rel=0.25)


def test_a_learned_kernel_copes_without_an_intercept():
    plain = SpectralRegressor(regularization="evidence").fit(X, Y).predict(X_NEW)
    found = SpectralRegressor(fit_intercept=False).fit(X, Y + 100).predict(X_NEW)
    np.testing.assert_allclose(found - 100, plain, atol=0.01)


def test_no_output_dominates_another():
    both, units = np.column_stack([Y, wave(120)[0][:, 0] ** 2 + Y / 5]), np.array([1e-6, 1e6])
    even, uneven = (SpectralRegressor().fit(X, y).predict(X_NEW) for y in (both, both * units))
    np.testing.assert_allclose(uneven / units, even, atol=1e-4)


@pytest.mark.parametrize(("copies", "jitter"), [(2, 0), (5, 0), (2, 1e-8), (3, 1e-3), (12, 1e-4)])
@pytest.mark.parametrize("options", [{}, {"kernel": Matern(2.5), "regularization": "loo"}])
def test_repeated_rows_change_nothing(copies, jitter, options):
    rows = np.tile(np.column_stack([X, Y]), (copies, 1))
    rows += jitter * np.random.default_rng(0).standard_normal(rows.shape)
    once = SpectralRegressor(**options).fit(X, Y)
    repeated = SpectralRegressor(**options).fit(rows[:, :3], rows[:, 3])
    assert rms(repeated.predict(X_NEW) - TRUTH) < 1.05 * rms(once.predict(X_NEW) - TRUTH)
    assert repeated.held_out_error_ == pytest.approx(once.held_out_error_, rel=0.05)


def test_rows_that_are_equal_by_chance_all_count():
    rng = np.random.default_rng(0)
    cells, chances = rng.integers(4, size=(400, 1)), np.array([0.1, 0.8, 0.3, 0.9])
    model = SpectralRegressor().fit(cells, rng.random(400) < chances[cells[:, 0]])
    np.testing.assert_allclose(model.predict(np.arange(4)[:, None]), chances, atol=0.12)


def test_constant_duplicate_and_irrelevant_columns_do_no_harm(plain):
    def padded(X):
        irrelevant = np.random.default_rng(len(X)).standard_normal((len(X), 4))
        return np.column_stack([np.full(len(X), 7.0), X, X[:, 0], irrelevant])

    found = SpectralRegressor().fit(padded(X), Y).predict(padded(X_NEW))
    assert np.hypot(rms(found - TRUTH), NOISE) < 1.05 * np.hypot(rms(plain - TRUTH), NOISE)


def read_only(table):
    table = table.copy()
    table.flags.writeable = False
    return table


@pytest.mark.parametrize(
    "form",
    [
        lambda table: table.astype(np.uint16),
        lambda table: table.astype(np.float32),
        lambda table: table.tolist(),
        lambda table: np.asfortranarray(table.repeat(2, axis=0))[::2],
        pd.DataFrame,
        read_only,
    ],
)
def test_the_form_of_the_table_does_not_matter(form):
    counts, y = (30_000 * (X[:30] + 1)).round(), (10_000 * (Y[:30, None] + 3)).round()
    expected = SpectralRegressor().fit(counts, y).predict(counts)
    found = SpectralRegressor().fit(form(counts), form(y)).predict(form(counts))
    np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_a_few_rows_give_a_sensible_fit_and_honest_intervals(count):
    covered = []
    for seed in range(6):
        X, y = wave(200, seed)
        model = SpectralRegressor().fit(X[:count], y[:count])
        low, high = model.predict_interval(X[count:])
        assert np.abs(model.predict(X)).max() < 10
        covered.append(np.mean((low < y[count:]) & (y[count:] < high)))
    assert np.mean(covered) > 0.85


def test_a_constant_target_is_predicted_with_a_band_of_some_width():
    model = SpectralRegressor().fit(X, np.full(120, 3.5))
    low, high = model.predict_interval(X_NEW)
    np.testing.assert_array_equal(model.predict(X_NEW), 3.5)
    assert np.all((low < 3.5) & (high > 3.5))


def test_constant_columns_alone_give_the_mean():
    model = SpectralRegressor().fit(np.ones((120, 2)), Y)
    np.testing.assert_allclose(model.predict([[1, 1], [5, 0]]), Y.mean(), atol=1e-5)


def test_without_noise_the_fit_is_close_and_the_intervals_hold():
    model = SpectralRegressor().fit(*wave(200, noise=0))
    low, high = model.predict_interval(X_NEW)
    assert rms(model.predict(X_NEW) - TRUTH) < 0.003
    assert np.mean((low < TRUTH) & (high > TRUTH)) > 0.85


def test_a_budget_that_nothing_fits_is_refused_with_the_size_needed():
    with pytest.raises(InputError, match=r"needs.*B"):
        SpectralRegressor(Matern(), solver="dense", max_memory="1MB").fit(*wave(3000))


@pytest.mark.parametrize("regularization", ["auto", "loo", [1e-2, 1e-4, 1e-6, 1e-9]])
@pytest.mark.parametrize("copied", [15, 120])
def test_rows_that_came_again_through_float32_change_nothing(regularization, copied):
    model = SpectralRegressor(Matern(2.5), regularization=regularization)
    exact = model.fit(np.vstack([X, X[:copied]]), np.r_[Y, Y[:copied]]).predict_interval(X_NEW)
    model.fit(np.vstack([X, X[:copied].astype("f4")]), np.r_[Y, Y[:copied]])
    np.testing.assert_allclose(model.predict_interval(X_NEW), exact, atol=1e-6)


@pytest.mark.parametrize("fitted", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("new", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shift", [3, 1.7e9])
def test_a_linear_fit_is_the_same_on_sparse_and_shifted_rows(fitted, new, shift):
    expected = SpectralRegressor(Linear()).fit(X, Y)
    model, rows = SpectralRegressor(Linear()).fit(fitted(X + shift), Y), new(X_NEW + shift)
    np.testing.assert_allclose(model.predict(rows), expected.predict(X_NEW), atol=1e-4)
    ends = model.predict_interval(rows)
    np.testing.assert_allclose(ends, expected.predict_interval(X_NEW), atol=1e-3)


@pytest.mark.parametrize(
    ("options", "rows", "y", "complaint"),
    [
        ({}, {"a": X[:, 0]}, Y, "X is a dict"),
        ({}, iter(X), Y, "X is a .*iterator"),
        ({}, X, sparse.csr_array(Y[:, None]), "y is sparse"),
        ({}, X, pd.Series(pd.date_range("2020", periods=120)), "y holds dates"),
        ({"regularization": [[1], [2, 3]]}, X, Y, "Each value in regularization"),
        ({"fit_intercept": np.ones(2)}, X, Y, "fit_intercept must be"),
    ],
)
def test_input_of_the_wrong_kind_is_named(options, rows, y, complaint):
    with pytest.raises(InputError, match=complaint):
        SpectralRegressor(**options).fit(rows, y)


@pytest.mark.parametrize("jitter", [1e-2, 3e-3, 1e-3])
def test_near_copies_of_a_few_rows_do_no_harm(jitter):
    once = SpectralRegressor(Matern(2.5)).fit(X, Y)
    again = SpectralRegressor(Matern(2.5)).fit(np.vstack([X, X[:18] + jitter]), np.r_[Y, Y[:18]])
    assert rms(again.predict(X_NEW) - TRUTH) < 1.1 * rms(once.predict(X_NEW) - TRUTH)


def test_a_linear_fit_to_a_frame_takes_sparse_rows():
    model = SpectralRegressor(Linear()).fit(pd.DataFrame(X), Y)
    np.testing.assert_allclose(model.predict(sparse.csr_array(X)), model.predict(X))


def test_precise_replicates_are_measurements_and_not_copies():
    rng = np.random.default_rng(0)
    sites, values = np.mgrid[:7, :7].reshape(2, -1).T, rng.standard_normal(49)
    rows = np.repeat(np.arange(49), 4)
    model = SpectralRegressor(Matern(0.5)).fit(sites[rows], rng.normal(values[rows], 0.01))
    assert rms(model.predict(sites) - values) < 0.01


def test_the_iterative_solver_has_the_dense_one_s_intervals_on_a_small_table():
    fits = [
        SpectralRegressor(Matern(2.5), solver=s).fit(X[:60], Y[:60]) for s in ("dense", "iterative")
    ]
    dense, iterative = (np.diff(fit.predict_interval(X_NEW), axis=0).mean() for fit in fits)
    assert iterative == pytest.approx(dense, rel=0.3)
