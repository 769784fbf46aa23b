"""Intervals hold for each kind of row: noisy, limited, of a new group, later, or far out."""

import numpy as np
import pandas as pd
import pytest

import riesz
from riesz import SpectralRegressor
from tests.regression.tables import rms, visits, wave


def covered(model, X, y, **options):
    low, high = model.predict_interval(X, **options)
    return (low <= y) & (y <= high)


def fitted(X, y, count, **options):
    return SpectralRegressor().fit(X[:count], y[:count], **options)


def test_a_noisy_sensor_is_covered_and_is_no_outlier():
    rng, (X, truth) = np.random.default_rng(0), wave(2300, noise=0)
    loud = rng.random(2300) < 0.1
    y, frame = rng.normal(truth, np.where(loud, 1, 0.1)), pd.DataFrame(X)
    frame["sensor"] = np.where(loud, "old", rng.choice(["a", "b"], 2300))
    model = fitted(frame, y, 300)
    inside, loud = covered(model, frame[300:], y[300:]), loud[300:]
    assert min(inside[loud].mean(), inside[~loud].mean()) > 0.88
    assert not len(model.outliers_)


def test_noise_that_grows_twentyfold_gets_narrow_intervals_where_it_is_quiet():
    rng = np.random.default_rng(0)
    X = rng.random((2300, 2))
    deviations = 0.05 * 20 ** X[:, 0]
    y = rng.normal(np.sin(5 * X[:, 1]), deviations)
    model, quiet, loud = fitted(X, y, 300), X[:, 0] < 0.2, X[:, 0] > 0.8
    low, high = model.predict_interval(X[quiet])
    assert np.mean((high - low) / (2 * 1.96 * deviations[quiet])) < 2
    assert min(covered(model, X[rows], y[rows]).mean() for rows in (quiet, loud)) > 0.88


def test_a_target_that_saturates_is_covered_between_its_limits():
    X, y = wave(2000, noise=0.1)
    y = np.clip(y, -0.4, 0.4)
    between = abs(wave(2000, noise=0)[1]) < 0.4
    assert covered(fitted(X, y, 250), X[between], y[between]).mean() > 0.9


@pytest.mark.parametrize("mean", [0.03, 0.5, 8])
def test_counts_get_whole_ends_that_are_apart_and_not_negative(mean):
    X, truth = wave(1150, noise=0)
    y = np.random.default_rng(0).poisson(mean * np.exp(truth))
    model = fitted(X, y, 150)
    low, high = model.predict_interval(X)
    assert min(low.min(), model.predict(X).min()) >= 0
    assert (high - low).min() >= 1
    np.testing.assert_array_equal([low, high], np.round([low, high]))
    assert covered(model, X[150:], y[150:]).mean() > 0.9
    assert not len(model.outliers_)


def test_weights_that_are_inverse_variances_leave_new_rows_covered():
    rng, (X, truth) = np.random.default_rng(0), wave(1150, noise=0)
    deviations = 0.1 * rng.lognormal(0, 1, 1150)
    y = rng.normal(truth, deviations)
    model = fitted(X, y, 150, sample_weight=deviations[:150] ** -2)
    assert covered(model, X[150:], y[150:]).mean() > 0.9


@pytest.mark.parametrize("patients", [20, 45])
def test_a_new_label_is_covered_and_a_known_one_keeps_its_narrow_interval(patients, tmp_path):
    frame, y = visits(patients + 100, seed=1)
    model, new = fitted(frame, y, 5 * patients), slice(5 * patients, None)
    assert covered(model, frame[new], y[new]).mean() > 0.88
    widths = np.diff(model.predict_interval(frame), axis=0)[0]
    assert np.median(widths[: 5 * patients]) < np.median(widths[new]) / 2
    model.save(tmp_path / "model.riesz")
    again = riesz.load(tmp_path / "model.riesz").predict_interval(frame.to_numpy())
    np.testing.assert_array_equal(again, model.predict_interval(frame))


def test_a_new_patient_is_covered_where_patients_are_only_numbered():
    frame, y = visits(130, seed=1)
    frame["patient"] = np.random.default_rng(0).permutation(130).repeat(5)
    assert covered(fitted(frame, y, 150), frame[150:], y[150:]).mean() > 0.88


def test_later_dates_are_covered_by_intervals_that_widen():
    inside, months = [], np.arange(120)
    frame = pd.DataFrame({"month": pd.date_range("1990", periods=120, freq="MS")})
    for seed in range(4):
        level = np.random.default_rng(seed).normal(0.01, 0.03, 120).cumsum()
        y = 100 * np.exp(level + 0.2 * np.sin(np.pi * months / 6))
        model = fitted(frame, y, 96)
        inside.append(covered(model, frame[96:], y[96:]))
        widths = np.diff(model.predict_interval(frame), axis=0)[0]
        assert widths[-1] > 2 * widths[83]
    assert np.mean(inside) > 0.88


@pytest.mark.parametrize("shape", [np.log1p, lambda x: np.minimum(x, 8) / 3])
def test_a_row_far_along_a_skewed_column_gets_a_modest_prediction_and_is_covered(shape):
    rng = np.random.default_rng(0)
    X = rng.lognormal(0, 0.7, (201, 3))
    X[200, 0] = 19 * X[:200, 0].max()
    y = rng.normal(shape(X[:, 0]) + X[:, 1] / 2, 0.25)
    model = fitted(X, y, 200)
    assert abs(model.predict(X[200:]) - y[200]) < np.ptp(y[:200])
    assert covered(model, X[200:], y[200:]).all()


@pytest.mark.parametrize(
    ("rows", "wrong"), [([7], -999), ([3, 50, 51, 90, 140], -999), ([7], 110), ([20, 80], 11)]
)
def test_gross_errors_are_named_and_leave_the_fit_as_it_was(rows, wrong):
    X = np.random.default_rng(0).random((650, 2))
    truth = 11 + np.sin(5 * X[:, 0])
    y = np.random.default_rng(1).normal(truth, 0.01)
    y[rows] = wrong
    model = fitted(X, y, 150)
    assert model.outliers_.tolist() == rows
    assert rms(model.predict(X) - truth) < 0.01


def test_the_copies_of_an_outlier_are_named_too_with_several_outputs():
    X, y = wave(60)
    y = np.column_stack([y, y])
    y[4, 1] = 9999
    assert SpectralRegressor().fit(X[np.r_[:60, 4]], y[np.r_[:60, 4]]).outliers_.tolist() == [4, 60]


def test_large_targets_that_the_columns_explain_are_no_outliers():
    X, y = wave(150)
    rare = X[:, 0] > 0.92
    model = SpectralRegressor().fit(X, y + 500 * rare)
    assert not len(model.outliers_)
    assert np.median(model.predict(X[rare])) > 400
    X[0, 2] = 300
    assert not len(SpectralRegressor().fit(X, y + 3 * X[:, 2]).outliers_)
