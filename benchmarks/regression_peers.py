"""The peers on tables, with their defaults, each prepared as its own manual asks.

Each takes a training frame, its targets and a test frame. It predicts targets that are floats, and
gives the probabilities of targets that are integers.
"""

import io
import warnings
from contextlib import redirect_stderr, redirect_stdout

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.harness import peer


def are_classes(y):
    return y.dtype.kind == "i"


def catboost(X, y, X_test):
    """It handles labels and blank numbers itself, but a blank label must be text."""
    module, labels = peer("catboost"), _label_columns(X)
    make = module.CatBoostClassifier if are_classes(y) else module.CatBoostRegressor
    model = make(cat_features=labels, thread_count=1, verbose=False, allow_writing_files=False)
    X, X_test = (frame.fillna(dict.fromkeys(labels, "")) for frame in (X, X_test))
    model.fit(X, y)
    return (model.predict_proba if are_classes(y) else model.predict)(X_test, thread_count=1)


def xrfm(X, y, X_test):
    """It needs rows to validate on, and gets a fifth."""
    model = peer("xrfm").xRFM(device="cpu", n_threads=1, random_state=0, verbose=False)
    X, X_test = (points.astype(np.float32) for points in _encoded(X, X_test))
    targets, strata = (y, y) if are_classes(y) else ((y - y.mean()) / y.std(), None)
    X, X_held, targets, held = train_test_split(
        X, targets, test_size=0.2, random_state=0, stratify=strata
    )
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        model.fit(X, targets, X_held, held)
    if are_classes(y):
        return model.predict_proba(X_test)
    return y.mean() + y.std() * model.predict(X_test).ravel()


def gaussian_process(X, y, X_test, order=2.5):
    """A Matérn kernel with a length for each column, which is Gaussian at an order of infinity."""
    X, X_test = _encoded(X, X_test)
    lengths = np.full(X.shape[1], X.shape[1] ** 0.5)
    kernel = ConstantKernel() * Matern(lengths, nu=order) + WhiteKernel(0.1, (1e-10, 10))
    # It warns of every length that reaches its bound, as those of idle columns should.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return GaussianProcessRegressor(kernel, normalize_y=True).fit(X, y).predict(X_test)


def _label_columns(X):
    return list(X.select_dtypes(exclude=["number", "bool"]))


def _encoded(X, X_test):
    """Labels as indicators, and numbers standardised, with a mark for each blank."""
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), _label_columns(X)),
        remainder=make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
    )
    return encoder.fit_transform(X), encoder.transform(X_test)
