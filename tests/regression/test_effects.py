"""Importances and main effects are by column, as the user gave them."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import riesz
from riesz import InputError, SpectralClassifier, SpectralRegressor, kernels
from tests.regression.tables import shop, wave


@pytest.fixture(scope="module")
def sales():
    return SpectralRegressor().fit(*shop(200))


def test_a_linear_model_shares_out_its_variance():
    X = np.random.default_rng(0).standard_normal((600, 4)) * [1, 100, 1, 0]
    model = SpectralRegressor(kernels.Linear()).fit(X, X @ [2, 0.01, 0, 0])
    np.testing.assert_allclose(model.feature_importances_, [0.8, 0.2, 0, 0], atol=0.04)
    assert "_importances" not in vars(model.fit(X, X[:, 2]))
    np.testing.assert_allclose(model.feature_importances_, [0, 0, 1, 0], atol=1e-6)


def test_the_features_of_a_column_count_together(sales):
    frame = shop(200)[0]
    towns, saturday = (
        frame.town.map({"Győr": 0, "Pécs": 2, "Szeged": 1}),
        frame.day.dt.day_of_week == 5,
    )
    terms = [0 * towns, towns, saturday, frame["size"].cat.codes / 2, frame.price.fillna(-1)]
    variances = np.var(terms, axis=1)
    np.testing.assert_allclose(sales.feature_importances_, variances / variances.sum(), atol=0.04)


def test_a_period_counts_for_its_column():
    rng = np.random.default_rng(0)
    X = rng.random((150, 2))
    y = np.sin(60 * X[:, 1]) + 0.1 * rng.standard_normal(150)
    model = SpectralRegressor().fit(X, y)
    assert model.inputs_.cycles
    np.testing.assert_allclose(model.feature_importances_, [0, 1], atol=0.01)


def test_main_effects_are_in_the_values_of_the_column(sales):
    towns, days, sizes, prices = (sales._main_effects(column)[0] for column in range(1, 5))
    levels = pd.Series(towns.means, towns.values)[["Győr", "Pécs", "Szeged"]]
    np.testing.assert_allclose(levels - levels.iloc[0], [0, 2, 1], atol=0.15)
    saturday = pd.DatetimeIndex(days.values).day_of_week == 5
    assert days.means[saturday].min() > days.means[~saturday].max()
    assert sizes.values.tolist() == ["small", "medium", "large"]
    assert np.std(prices.means - prices.values) < 0.1


@pytest.mark.parametrize("classes", [2, 3])
def test_a_classifier_has_them_and_keeps_them_in_a_file(classes, tmp_path):
    X = np.random.default_rng(0).random((80, 3))
    model = SpectralClassifier().fit(X, (classes * X[:, 1]).astype(int))
    model.save(tmp_path / "model.riesz")
    copies = riesz.load(tmp_path / "model.riesz"), pickle.loads(pickle.dumps(model))
    assert model.feature_importances_[1] > 0.9
    for each in copies:
        np.testing.assert_array_equal(each.feature_importances_, model.feature_importances_)


def test_a_constant_target_gives_zeros():
    model = SpectralRegressor().fit(wave(20)[0], np.full(20, 0.1))
    assert not model.feature_importances_.any()


def test_a_model_without_columns_says_why_it_has_none():
    X, y = wave(20)
    for model in (
        SpectralRegressor(kernels.Linear()).fit(sparse.csr_array(X), y),
        SpectralRegressor("precomputed").fit(X @ X.T, y),
        riesz.load(Path(__file__).with_name("format-2.riesz")),
    ):
        assert not hasattr(model, "feature_importances_")
        with pytest.raises(InputError, match="array or a data frame"):
            model.plot_effects()


def test_the_figure_ranks_the_columns_and_keeps_names_as_text(sales, tmp_path):
    ax = sales.plot_effects(["$^$"])
    assert [text.get_text() for text in ax.get_yticklabels()][:2] == ["price", "town"]
    riesz.plots.save(ax, tmp_path / "effects.svg")
