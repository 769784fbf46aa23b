"""The estimators behave as scikit-learn expects."""

import pickle

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from riesz import SpectralClassifier, SpectralRegressor
from riesz.kernels import Gaussian, Linear, Matern
from riesz.regression.learning import climb
from tests.regression.tables import wave


@parametrize_with_checks([SpectralRegressor(), SpectralClassifier(), SpectralRegressor(Linear())])
def test_estimator_checks(estimator, check, monkeypatch):
    # The checks fit some hundreds of models. The benchmark runs them with the full search.
    monkeypatch.setattr(climb, "PLANS", dict.fromkeys(climb.PLANS, climb.Plan(1, np.inf, 1, 1)))
    monkeypatch.setattr(climb, "CHECK_EVERY", 3)
    check(estimator)


def test_a_pipeline_can_be_searched_cloned_and_pickled():
    X, y = wave(120)
    pipeline = make_pipeline(StandardScaler(), SpectralRegressor())
    grid = {"spectralregressor__kernel": [Linear(), Matern(2.5, 2.0)]}
    best = GridSearchCV(pipeline, grid, cv=3).fit(X, y).best_estimator_
    assert best[-1].kernel_ == Matern(2.5, 2.0)
    for copy in (clone(best).fit(X, y), pickle.loads(pickle.dumps(best))):
        np.testing.assert_array_equal(copy.predict(X), best.predict(X))


def test_cross_validation_slices_a_precomputed_matrix_both_ways():
    X, y = wave(90)
    np.testing.assert_allclose(
        cross_val_score(SpectralRegressor("precomputed"), Gaussian()(X), y, cv=3),
        cross_val_score(SpectralRegressor(Gaussian()), X, y, cv=3),
        rtol=1e-5,
    )
