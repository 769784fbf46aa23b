"""`groups`, `time` and `noise`."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.model_selection import GroupKFold, cross_validate

from riesz import InputError, SpectralRegressor
from riesz.kernels import Linear, Matern
from riesz.regression.solving.small import SmallFit
from tests.regression.tables import rms, visits, wave

FRAME, Y = visits(230)
OLD, NEW = slice(150), slice(150, None)
X, PATIENTS = FRAME[["weight", "dose"]].to_numpy(), np.arange(230).repeat(5)


@pytest.mark.parametrize("kernel", ["auto", Matern(1.5, [0.1, 1])])
def test_groups_steer_the_fit_its_error_and_its_intervals(kernel):
    blind = SpectralRegressor(kernel).fit(X[OLD], Y[OLD])
    model = SpectralRegressor(kernel).fit(X[OLD], Y[OLD], groups=PATIENTS[OLD])
    error, (low, high) = rms(model.predict(X[NEW]) - Y[NEW]), model.predict_interval(X[NEW])
    assert error < rms(blind.predict(X[NEW]) - Y[NEW])
    assert model.held_out_error_ == pytest.approx(error, rel=0.35)
    # The spread of 30 groups is known to 13%, and two such errors leave 85% covered.
    assert np.mean((low < Y[NEW]) & (high > Y[NEW])) > 0.85


def test_a_column_of_numbered_groups_is_labels_by_name_or_by_value():
    frame = FRAME.assign(patient=PATIENTS)
    named, given = (
        SpectralRegressor().fit(frame[OLD], Y[OLD], groups=groups)
        for groups in ("patient", PATIENTS[OLD])
    )
    assert named.columns_["patient"] == "30 categories"
    np.testing.assert_array_equal(named.predict_interval(frame), given.predict_interval(frame))
    error = rms(named.predict(frame[NEW]) - Y[NEW])
    assert named.held_out_error_ == pytest.approx(error, rel=0.35)


@pytest.mark.parametrize(
    ("kernel", "rows"), [(Linear(), sparse.csr_array(X[OLD])), ("precomputed", X[OLD] @ X[OLD].T)]
)
def test_groups_need_no_columns(kernel, rows):
    model = SpectralRegressor(kernel).fit(rows, Y[OLD], groups=PATIENTS[OLD])
    dense = SpectralRegressor(Linear()).fit(X[OLD], Y[OLD], groups=PATIENTS[OLD])
    assert model.held_out_error_ == pytest.approx(dense.held_out_error_, rel=0.01)
    assert (np.diff(model.predict_interval(rows), axis=0) > 2).all()


def test_time_gives_the_error_of_forecasts_by_name_or_by_value():
    y = np.random.default_rng(0).standard_normal(120).cumsum()
    frame = pd.DataFrame({"step": np.arange(120.0)})
    dates = pd.date_range("2020", periods=120).astype(str)
    blind, named, given = (SpectralRegressor().fit(frame, y, time=t) for t in (None, "step", dates))
    assert named.held_out_error_ == given.held_out_error_ > 2 * blind.held_out_error_


def test_groups_pass_through_metadata_routing():
    model, rows = SpectralRegressor(Matern()), (X[OLD], Y[OLD])
    with sklearn.config_context(enable_metadata_routing=True):
        options = {"cv": GroupKFold(2), "params": {"groups": PATIENTS[OLD]}}
        found = cross_validate(model, *rows, return_estimator=True, return_indices=True, **options)
    train = found["indices"]["train"][0]
    direct = model.fit(X[train], Y[train], groups=PATIENTS[train])
    assert found["estimator"][0].held_out_error_ == direct.held_out_error_


def test_known_noise_weighs_the_rows_and_gives_each_new_one_its_interval():
    rng, (X, truth) = np.random.default_rng(0), wave(1100, noise=0)
    noise = rng.choice([0.02, 1], 1100)
    y = rng.normal(truth, noise)
    model = SpectralRegressor().fit(X[:100], y[:100], noise=noise[:100])
    assert rms(model.predict(X) - truth) < 0.1
    low, high = model.predict_interval(X, noise=noise)
    assert min(((low < y) & (y < high))[noise == each].mean() for each in (0.02, 1)) > 0.88


def test_a_fit_without_some_rows_is_the_fit_to_the_others():
    (X, y), weights = wave(40), np.linspace(0.5, 2, 40)
    out, rest = np.arange(10), np.arange(10, 40)
    whole = SmallFit(Matern(), X, y[:, None], weights, 0.1)
    others = SmallFit(Matern(), X[rest], y[rest, None], weights[rest], 0.1)
    expected = y[out, None] - others.mean(X[out] + 1)
    np.testing.assert_allclose(whole.without(out, out, X[out] + 1), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"groups": "ward"}, "'ward' is not a column of X"),
        ({"groups": [1, 2]}, "one value for each of 150 rows"),
        ({"groups": np.ones(150)}, "one value for all rows"),
        ({"groups": [None] + ["a", "b"] * 74 + ["c"]}, "no value at row 0"),
        ({"time": "patient"}, "Pass dates or numbers"),
        ({"noise": -1}, "must not be negative"),
        ({"noise": "dose"}, "noise is the text"),
    ],
)
def test_bad_facts_are_named(facts, message):
    with pytest.raises(InputError, match=message):
        SpectralRegressor().fit(FRAME[OLD], Y[OLD], **facts)
