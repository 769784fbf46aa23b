"""The learned kernel finds each kind of structure, and invents none."""

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import RidgeCV

from riesz import SpectralClassifier, SpectralRegressor
from tests.regression.tables import rms


def errors(function, rows, columns, noise, peer=None, show=np.asarray):
    """Our test error and the peer's, on standard normal columns seen through `show`."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows + 1000, columns))
    X, y = show(X), function(X.T) + noise * rng.standard_normal(len(X))
    models = [SpectralRegressor(), *([peer] if peer is not None else [])]
    return [rms(model.fit(X[:rows], y[:rows]).predict(X[rows:]) - y[rows:]) for model in models]


@pytest.mark.parametrize(
    ("rows", "columns", "signal"), [(250, 60, 1), (150, 1500, 1), (200, 10, 0), (25, 3, 1)]
)
def test_it_keeps_up_with_ridge_on_linear_wide_empty_and_tiny_tables(rows, columns, signal):
    slopes = signal * np.random.default_rng(1).standard_normal(columns) / columns**0.5
    ridge = RidgeCV(np.logspace(-3, 6, 19))
    ours, theirs = errors(lambda x: slopes @ x, rows, columns, 0.3, ridge)
    assert ours < 1.05 * theirs


def test_skew_costs_little():
    def function(x):
        return np.sin(x[0]) + x[1] * x[2] / 2

    (plain,) = errors(function, 300, 4, 0.2)
    (skewed,) = errors(function, 300, 4, 0.2, show=lambda X: np.exp(2 * X))
    assert skewed < 1.3 * plain


def test_steps_are_sharper_than_those_of_trees():
    def function(x):
        return (x[0] > -0.5) + 2.0 * (x[1] > 0.3) * (x[2] > -0.8)

    ours, theirs = errors(function, 300, 5, 0.1, ExtraTreesRegressor(30, random_state=0))
    assert ours < 0.8 * theirs


def test_a_sum_of_many_curves_is_learned_from_few_rows():
    (error,) = errors(lambda x: np.sin(2 * x).sum(axis=0), 300, 10, 0.2)
    assert error < 0.45  # The target's own spread is 2.2.


def test_a_few_columns_are_found_among_many():
    (error,) = errors(lambda x: x[:4].sum(axis=0), 150, 500, 0.5)
    assert error < 0.7  # Ridge reaches about 1.8.


def test_a_ridge_across_the_axes_is_found_in_blocks_of_a_larger_table():
    (error,) = errors(lambda x: np.sin(x.sum(axis=0)), 700, 6, 0.1)
    assert error < 0.14


def test_numbers_that_are_only_labels_are_told_apart():
    rng = np.random.default_rng(0)
    patient, day = rng.integers(40, size=600), rng.random(600)
    X, y = np.column_stack([patient, day]), day * (3 + rng.standard_normal(40)[patient])
    noisy = y + 0.05 * rng.standard_normal(600)
    assert (
        rms(SpectralRegressor().fit(X[:300], noisy[:300]).predict(X[300:]) - y[300:]) < 0.15
    )  # 0.55 if pooled


def test_a_target_that_is_nearly_always_zero_does_not_mislead_it():
    def rain(x):
        return np.maximum(
            x[0] + x[1] * x[2] / 2 + np.random.default_rng(1).normal(size=x[0].shape) - 2, 0
        )

    ours, theirs = errors(rain, 400, 6, 0, ExtraTreesRegressor(30, random_state=0))
    assert ours < 1.1 * theirs


def test_the_classifier_learns_a_metric_where_that_pays():
    X = np.random.default_rng(0).standard_normal((1300, 12))
    labels = X[:, 0] * X[:, 1] > 0
    assert SpectralClassifier().fit(X[:300], labels[:300]).score(X[300:], labels[300:]) > 0.92
