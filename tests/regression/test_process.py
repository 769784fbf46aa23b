"""What users of Gaussian processes expect, held to scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel

import riesz
from riesz import InputError, SpectralRegressor
from riesz.kernels import Gaussian, Spline
from tests.regression.tables import rms, wave

T = np.linspace(0, 1, 200)[:, None]


def test_a_given_process_has_scikit_learn_s_deviation_and_covariance():
    (X, y), new = wave(40), wave(6, seed=1)[0] / 3
    peer = GaussianProcessRegressor(RBF(0.7, "fixed"), alpha=0.04).fit(X, y)
    model = SpectralRegressor(Gaussian(0.7), regularization=1e-3, fit_intercept=False)
    model.fit(X, y, noise=0.2)
    mean, covariance = peer.predict(new, return_cov=True)
    found, deviations = model.predict(new, return_std=True)
    np.testing.assert_allclose(found, mean, atol=1e-8)
    # The amplitude is estimated here, and is 1 there.
    ratios = deviations / np.sqrt(covariance.diagonal())
    assert 0.7 < ratios.min() <= ratios.max() < 1.4
    draws, scales = model.sample_y(new, 4000), np.sqrt(covariance.diagonal())
    np.testing.assert_allclose(draws.std(axis=1), deviations, rtol=0.06)
    np.testing.assert_allclose(np.corrcoef(draws), covariance / np.outer(scales, scales), atol=0.12)


@pytest.mark.parametrize(("kernel", "count"), [(Gaussian(), 600), (Spline(2), 40)])
def test_draws_are_smooth_for_many_rows_splines_and_several_outputs(kernel, count):
    X, y = wave(count)
    model = SpectralRegressor(kernel).fit(X, np.column_stack([y, -y]))
    draws = model.sample_y(T * [1, 1, 1], 5)
    errors = draws - model.predict(T * [1, 1, 1])[..., None]
    assert draws.shape == (200, 2, 5)
    assert rms(np.diff(errors, axis=0)) < 0.2 * rms(errors)


def test_the_interval_for_the_mean_holds_the_function_and_is_the_narrower():
    new, truth = wave(300, seed=9, noise=0)
    models = [SpectralRegressor().fit(*wave(80, seed)) for seed in range(4)]
    ends = np.array([model.predict_interval(new, of="mean") for model in models])
    assert np.mean((ends[:, 0] < truth) & (truth < ends[:, 1])) > 0.88
    assert (np.diff(ends[0], axis=0) < np.diff(models[0].predict_interval(new), axis=0)).all()
    with pytest.raises(InputError, match="'observation', 'mean'"):
        models[0].predict_interval(new, of="function")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_ten_clean_points_of_a_sine_are_fitted_as_well_as_by_scikit_learn():
    x = np.linspace(0, 1, 10)[:, None]
    y, truth = np.sin(6 * x[:, 0]), np.sin(6 * T[:, 0])
    peer = GaussianProcessRegressor(ConstantKernel() * RBF(0.3), normalize_y=True).fit(x, y)
    ours = SpectralRegressor().fit(x, y).predict(T)
    assert rms(ours - truth) < 1.2 * rms(peer.predict(T) - truth)


def test_a_noisy_wave_is_fitted_without_corners():
    rng = np.random.default_rng(0)
    x = rng.random((150, 1))
    model = SpectralRegressor().fit(x, rng.normal(np.sin(12 * x[:, 0]) * np.exp(-x[:, 0]), 0.1))
    assert abs(np.diff(model.predict(T), 2)).max() < 2 * (12 / 199) ** 2


def test_twelve_even_points_are_covered():
    x, inside = np.vstack([np.linspace(0, 1, 12)[:, None], T]), []
    for seed in range(16):
        y = np.random.default_rng(seed).normal(1 - x / 2 + np.sin(4 * np.pi * x) / 10, 0.008)[:, 0]
        low, high = SpectralRegressor().fit(x[:12], y[:12]).predict_interval(T)
        inside.append((low < y[12:]) & (y[12:] < high))
    assert np.mean(inside) > 0.87


def test_a_period_is_found_continued_saved_and_kept_in_the_kernel(tmp_path):
    rng = np.random.default_rng(0)
    old, new = (pd.DataFrame({"hour": rng.uniform(*ends, 120)}) for ends in ((0, 100), (100, 150)))
    y, truth = (np.sin(2 * np.pi * rows.hour / 7.3) for rows in (old, new))
    y = rng.normal(y, 0.1)
    SpectralRegressor().fit(old, y).save(tmp_path / "model.riesz")
    model = riesz.load(tmp_path / "model.riesz")
    assert float(model.columns_["hour"].split()[-1]) == pytest.approx(7.3, rel=0.005)
    assert rms(model.predict(new) - truth) < 0.15
    assert rms(SpectralRegressor(model.kernel_).fit(old, y).predict(new) - truth) < 0.15


@pytest.mark.parametrize("seed", [0, 9])
def test_a_dozen_points_that_happen_to_show_little_noise_still_cover_most(seed):
    x, rng = np.r_[0:1:12j, 0:1:500j], np.random.default_rng(seed)
    y = rng.normal(1 - x / 2 + np.sin(4 * np.pi * x) / 10, 0.008)
    low, high = SpectralRegressor().fit(x[:12, None], y[:12]).predict_interval(x[12:, None])
    assert np.mean((low < y[12:]) & (y[12:] < high)) > 0.7
