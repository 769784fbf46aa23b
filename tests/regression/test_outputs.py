"""Each of several outputs is predicted as by a fit of its own."""

import numpy as np
import pandas as pd
import pytest

import riesz
from riesz import SpectralRegressor
from tests.regression.tables import wave

X, FIRST = wave(50)
Y = pd.DataFrame({"wave": FIRST, "cost": 1000 * np.exp(3 * X[:, 2] + FIRST / 10)})
Y.loc[7, "wave"] = -999
NEW = wave(20, seed=1)[0]


@pytest.fixture(scope="module")
def model():
    return SpectralRegressor().fit(X, Y)


def answers(model):
    intervals = (model.predict_interval(NEW, of=of) for of in ("observation", "mean"))
    return np.vstack([[model.predict(NEW)], model.predict(NEW, return_std=True), *intervals])


def test_they_answer_as_their_own_fits_do_also_from_a_file(model, tmp_path):
    alone = [SpectralRegressor().fit(X, Y[name]) for name in Y]
    model.save(tmp_path / "model.riesz")
    for each in (model, riesz.load(tmp_path / "model.riesz")):
        np.testing.assert_array_equal(answers(each), np.stack(list(map(answers, alone)), axis=-1))
        assert each.held_out_error_.tolist() == [own.held_out_error_ for own in alone]
        assert each.outliers_.tolist() == [7]
        shares = np.mean([own.feature_importances_ for own in alone], axis=0)
        np.testing.assert_allclose(each.feature_importances_, shares)


def test_draws_and_the_figure_have_each_output(model, tmp_path):
    means, deviations = model.predict(NEW, return_std=True)
    assert (abs(model.sample_y(NEW, 50).mean(axis=-1) - means) < deviations).all()
    riesz.plots.save(model.plot_effects(list(Y)), tmp_path / "effects.svg")


def test_a_later_fit_of_one_output_forgets_the_others():
    model = SpectralRegressor().fit(X[:12], Y[:12]).fit(X[:12], FIRST[:12])
    assert model.predict(NEW).shape == (20,)
