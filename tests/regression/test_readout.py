"""The warp of the target, its limits, and the trees."""

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.tree import ExtraTreeRegressor
from threadpoolctl import threadpool_limits

import riesz
from riesz import SpectralRegressor
from riesz.regression.forest import FOLDS, Forest
from riesz.regression.learning.target import TargetWarp
from tests.regression.tables import rms, wave

X, Y = wave(150)
X_NEW, TRUTH = wave(1000, seed=1, noise=0)


def rare_events(count, seed):
    """A target at its ceiling, except in two small boxes of the columns."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (count, 5))
    first, second = (X[:, 0] > 0.5) & (X[:, 1] > 0), (X[:, 2] < -0.6) & (X[:, 3] < 0.3)
    return X, 10 - (first | second) * rng.uniform(3, 9, count)


@pytest.fixture(scope="module")
def blended():
    return SpectralRegressor().fit(*rare_events(200, 0))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_lognormal_target_gets_its_mean_and_intervals_that_grow_with_it(sign):
    noise, rng = 0.4, np.random.default_rng(2)
    y, new = (np.exp(f + noise * rng.standard_normal(len(f))) for f in (wave(150, 0, 0)[1], TRUTH))
    mean = np.exp(TRUTH + noise**2 / 2)
    model = SpectralRegressor().fit(X, sign * y)
    plain = SpectralRegressor(regularization="evidence").fit(X, sign * y)
    found = sign * model.predict(X_NEW)
    assert rms(found - mean) < 0.9 * rms(sign * plain.predict(X_NEW) - mean)
    # The median would be 8% short of this.
    assert (sign * model.predict(X)).mean() == pytest.approx(y.mean(), rel=0.025)
    assert model.held_out_error_ == pytest.approx(rms(found - new), rel=0.3)
    low, high = model.predict_interval(X_NEW)
    inside, loud = (low <= sign * new) & (sign * new <= high), np.median(TRUTH) < TRUTH
    assert min(inside[loud].mean(), inside[~loud].mean()) > 0.88
    assert (high - low)[loud].mean() > 2 * (high - low)[~loud].mean()


@pytest.mark.parametrize(("scale", "shift"), [(1, 1e6), (1e-170, 0), (1e170, 0)])
def test_the_warp_and_the_trees_follow_the_units_of_the_target(blended, scale, shift):
    skewed = SpectralRegressor().fit(X, np.exp(Y))
    assert skewed.readout_.warp.rate > 0
    for model, (rows, y) in ((skewed, (X, np.exp(Y))), (blended, rare_events(200, 0))):
        moved = SpectralRegressor().fit(rows, scale * y + shift)
        found = (moved.predict(0.9 * rows) - shift) / scale
        np.testing.assert_allclose(found, model.predict(0.9 * rows), atol=1e-3)


@pytest.mark.parametrize("rate", [-3.0, 1e-9, 0.5])
def test_a_warp_rises_everywhere_and_its_inverse_undoes_it(rate):
    warp, y = TargetWarp(rate, -1.0, 2.0), np.linspace(-50, 50, 1001)
    assert (np.diff(warp(y)) > 0).all()
    np.testing.assert_allclose(warp.inverse(warp(y)), y, atol=1e-9)


def test_a_saturated_target_stays_within_its_limits():
    model = SpectralRegressor().fit(X, np.clip(Y, -0.7, 0.7))
    assert np.abs([model.predict(3 * X_NEW), *model.predict_interval(3 * X_NEW)]).max() == 0.7


def test_an_exact_line_through_a_grid_is_not_taken_for_saturation():
    grid = np.mgrid[:5, :12].reshape(2, -1).T
    assert SpectralRegressor().fit(grid, grid[:, 0]).predict([[9, 3]]) == pytest.approx(9, rel=0.02)


def test_far_outside_the_data_a_good_line_takes_over_and_an_idle_column_does_not_call_it():
    model = SpectralRegressor().fit(X, 5 * X[:, 0] + np.sin(4 * X[:, 1]))
    assert model.predict([[8, 0, 0]]) == pytest.approx(40, rel=0.05)
    assert model.predict([[0, 0.4, 2]]) == pytest.approx(np.sin(1.6), abs=0.1)


@pytest.mark.parametrize("noise", [0, 0.01, 0.1])
def test_a_linear_table_on_a_grid_is_extrapolated(noise):
    grid = np.mgrid[:4, :4, :4].reshape(3, -1).T
    y = np.random.default_rng(0).normal(grid @ [1, 2, 3], noise)
    assert SpectralRegressor().fit(grid, y).predict([[9, 9, 9]]) == pytest.approx(54, rel=0.03)


def test_a_skewed_column_that_is_shown_to_be_straight_is_followed_far():
    shares = []
    for rng in map(np.random.default_rng, range(3)):
        x = rng.lognormal(0, 0.6, (100, 1))
        model = SpectralRegressor().fit(x, rng.normal(x[:, 0], 0.15))
        shares.append(model.predict([[20 * x.max()]])[0] / (20 * x.max()))
    assert np.median(shares) == pytest.approx(1, abs=0.15)


def test_a_target_that_bends_is_not_carried_on_though_a_line_explains_most_of_it():
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 0.6, 200)
    y = rng.normal(np.log1p(x), 0.05)
    assert np.corrcoef(x, y)[0, 1] ** 2 > 0.9
    far = SpectralRegressor().fit(x[:, None], y).predict([[10 * x.max()]])
    assert y.max() - 0.3 < far < np.log1p(10 * x.max())


def test_trees_join_where_they_beat_the_kernel_and_not_elsewhere(blended):
    X_new, y_new = rare_events(2000, 1)
    peer = ExtraTreesRegressor(random_state=0).fit(*rare_events(200, 0))
    assert blended.readout_.share > 0.2
    assert rms(blended.predict(X_new) - y_new) < 1.1 * rms(peer.predict(X_new) - y_new)
    low, high = blended.predict_interval(X_new)
    assert np.mean((low <= y_new) & (y_new <= high)) > 0.9
    assert SpectralRegressor().fit(X, Y).readout_.forest is None


def test_a_blend_is_the_same_after_saving_and_on_one_thread(blended, tmp_path):
    X_new = rare_events(700, 1)[0]
    blended.save(tmp_path / "model.riesz")
    with threadpool_limits(1):
        alone = SpectralRegressor().fit(*rare_events(200, 0))
    for other in (riesz.load(tmp_path / "model.riesz"), alone):
        np.testing.assert_array_equal(other.predict(X_new), blended.predict(X_new))
        np.testing.assert_array_equal(
            other.predict_interval(X_new), blended.predict_interval(X_new)
        )


def test_the_stored_trees_predict_as_scikit_learns_do(monkeypatch):
    grown, fit = [], ExtraTreeRegressor.fit
    monkeypatch.setattr(
        ExtraTreeRegressor, "fit", lambda tree, *data: grown.append(tree) or fit(tree, *data)
    )
    stamps = X * 1e3 + 1.7e9
    forest, _ = Forest.grow(
        stamps, Y[:, None], np.ones(150), np.arange(150), 2, np.random.default_rng(0)
    )
    new = X_NEW * 2e3 + 1.7e9
    theirs = np.mean(
        [tree.predict((new - forest.centres) / forest.spans) for tree in grown], axis=0
    )
    assert len(grown) == 2 * FOLDS
    np.testing.assert_allclose(forest(new)[:, 0], forest.offset + forest.scale * theirs, atol=1e-6)
