import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.metrics import log_loss

from riesz import InputError, SpectralClassifier, load
from riesz.kernels import Matern


def blobs(count, classes, seed):
    """Overlapping normal classes of unequal size, and the true probability of each."""
    rng = np.random.default_rng(seed)
    centres, shares = 2 * np.eye(3)[:classes], np.array([3, 1, 2])[:classes]
    labels = rng.choice(classes, count, p=shares / shares.sum())
    X = centres[labels] + rng.standard_normal((count, 3))
    return X, labels, special.softmax(X @ centres.T + np.log(shares), axis=1)


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_are_close_to_the_true_ones(classes):
    X, labels, _ = blobs(400, classes, seed=0)
    X_new, labels_new, truth = blobs(2000, classes, seed=1)
    model = SpectralClassifier().fit(X, np.array(["a", "b", "c"])[labels])
    assert np.abs(model.predict_proba(X_new) - truth).mean() < 0.07  # 0.3 for the base rates
    error = np.mean(model.predict(X_new) != model.classes_[labels_new])
    assert error < np.mean(truth.argmax(axis=1) != labels_new) + 0.015
    assert model.held_out_error_ == pytest.approx(error, abs=0.05)


def test_separate_classes_get_high_but_not_certain_probabilities():
    X = np.r_[-2:-1:20j, 1:2:20j][:, None]
    top = (
        SpectralClassifier(Matern()).fit(X, X[:, 0] > 0).predict_proba([[-1.5], [1.5]]).max(axis=1)
    )
    assert np.all((top > 0.95) & (top < 0.9999))


@pytest.mark.parametrize("labels", [[7] * 6, [0, 0, 0, 1, 1, 2]])
def test_a_class_may_be_alone_or_have_one_row(labels):
    model = SpectralClassifier().fit(np.arange(6)[:, None], labels)
    assert model.predict([[0]]) == labels[0]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0.5, 0.7, 0.1], "continuous"),
        ([0, np.nan, 1], "NaN at row 1"),
        (["a", None, "b"], "None at row 1"),
        (np.eye(3), "1d array"),
    ],
)
def test_bad_labels_are_named(labels, message):
    with pytest.raises(InputError, match=message):
        SpectralClassifier().fit(np.eye(3), labels)


@pytest.mark.parametrize("kind", ["boolean", "category", "Int64"])
def test_labels_in_a_series_keep_their_type(kind):
    rows = np.linspace(-1, 1, 30)[:, None]
    labels = pd.Series(rows[:, 0] > 0).astype(kind)
    found = SpectralClassifier(Matern()).fit(rows, labels).predict(rows)
    np.testing.assert_array_equal(found, np.array(labels.tolist()), strict=True)


@pytest.mark.parametrize("labels", [[0, 1], [0, 1, 2], [0, 1, 2, 3, 4, 5, 5]])
def test_classes_of_one_row_each_are_told_apart(labels):
    X = np.random.default_rng(0).standard_normal((len(labels), 3))
    model = SpectralClassifier().fit(X, labels)
    assert model.predict(X + 0.01).tolist() == labels


@pytest.mark.parametrize("classes", [2, 3])
def test_trees_share_in_classes_that_follow_rules(classes, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1300, 8))
    labels = np.where(X[:, 0] > 0, X[:, 1] > X[:, 2], abs(X[:, 3]) > 1)
    labels = np.where((classes == 3) & (X[:, 5] > 1), 2, labels)
    labels = np.where(rng.random(1300) < 0.1, rng.integers(classes, size=1300), labels)
    model = SpectralClassifier().fit(X[:300], labels[:300])
    plain = SpectralClassifier(regularization="evidence").fit(X[:300], labels[:300])
    losses = [log_loss(labels[300:], each.predict_proba(X[300:])) for each in (model, plain)]
    assert model.readout_.share > 0
    assert losses[0] < losses[1]
    model.save(tmp_path / "model.riesz")
    found = load(tmp_path / "model.riesz").predict_proba(X)
    np.testing.assert_array_equal(found, model.predict_proba(X))
    alone = list(map(load(tmp_path / "model.riesz").predict_proba, X[:9, None]))
    np.testing.assert_allclose(np.vstack(alone), found[:9], rtol=1e-7)


@pytest.mark.parametrize("fact", ["groups", "time"])
def test_classes_that_belong_to_a_batch_are_not_promised_for_new_ones(fact):
    rng = np.random.default_rng(0)
    batch = np.arange(40).repeat(6)
    X, labels = rng.normal(rng.normal(size=(40, 5))[batch], 0.25), (rng.random(40) < 0.5)[batch]
    assert SpectralClassifier().fit(X, labels).held_out_error_ < 0.1
    model = SpectralClassifier().fit(X, labels, **{fact: batch})
    assert model.held_out_error_ > 0.25
    assert model.predict_proba(rng.normal(size=(200, 5))).max(axis=1).mean() < 0.75
