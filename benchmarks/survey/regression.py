"""Fits and predictions, with each filter."""

from functools import cache, partial

import joblib
import numpy as np
import pandas as pd
from scipy import linalg
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeCV

import riesz
from benchmarks.survey import Job, rows, wave
from riesz import SpectralClassifier, SpectralRegressor, filters, kernels

MATERN = kernels.Matern(2.5)
FILTERS = ("Tikhonov", "IteratedTikhonov", "Cutoff", "Landweber", "Nu", "ConjugateGradient")


def noisy(X):
    return wave(X) + np.random.default_rng(0).normal(0, 0.1, len(X))


def fit(model, target=noisy):
    return lambda n: partial(model.fit, rows(n), target(rows(n)))


def high(X):
    return noisy(X) > 2


def wide(model):
    return lambda dim: partial(model.fit, rows(200, dim), noisy(rows(200, dim)))


def many_outputs(count):
    return partial(SpectralRegressor().fit, rows(200), np.sin(rows(200) @ rows(4, count)))


def frame(n):
    """Numbers, and labels, amounts and dates as text."""
    X = rows(n)
    days = pd.Timestamp("2020") + pd.to_timedelta((1000 * X[:, 3]).round(), "D")
    amounts = [f"${value:,.0f}" for value in 1e4 * X[:, 1]]
    towns = np.where(X[:, 2] > 0.5, "Ely", "York")
    return pd.DataFrame({"x": X[:, 0], "cost": amounts, "town": towns, "day": days.astype(str)})


@cache
def fitted(kind, table=rows, target=noisy):
    return kind().fit(table(400), target(rows(400)))


def apply(method, kind, table=rows, target=noisy):
    return lambda n: partial(getattr(fitted(kind, table, target), method), table(n))


def stored(save, load):
    def make(n):
        model = SpectralRegressor(kernels.Linear()).fit(rows(20, n), rows(20, 1))
        return lambda: (save(model, "model.riesz"), load("model.riesz"))

    return make


def eigh(n):
    return partial(linalg.eigh, MATERN(rows(n)))


PREDICTED = 1, 5000, 50_000
JOBS = [
    Job(
        "SpectralRegressor fit",
        "rows",
        (10, 300, 3000),
        fit(SpectralRegressor()),
        "ExtraTrees",
        fit(ExtraTreesRegressor()),
    ),
    Job(
        "fit, 200 rows",
        "columns",
        (2, 30, 300),
        wide(SpectralRegressor()),
        "ExtraTrees",
        wide(ExtraTreesRegressor()),
    ),
    Job("fit, 200 rows", "outputs", (1, 30, 300), many_outputs),
    Job(
        "fit, linear",
        "rows",
        (10, 30_000, 300_000),
        fit(SpectralRegressor(kernels.Linear())),
        "RidgeCV",
        fit(RidgeCV()),
    ),
    Job(
        "fit, linear, a frame",
        "rows",
        (10, 10_000, 100_000),
        lambda n: partial(SpectralRegressor(kernels.Linear()).fit, frame(n), noisy(rows(n))),
    ),
    *(
        Job(
            f"fit, {name}",
            "rows",
            (10, 370, 800),
            fit(SpectralRegressor(MATERN, filter=getattr(filters, name)())),
            "eigh",
            eigh,
            power=3,
        )
        for name in FILTERS
    ),
    Job(
        "fit, Steps, as_filter",
        "rows",
        (10, 370, 800),
        fit(
            SpectralRegressor(
                MATERN, filter=filters.as_filter("nu"), regularization=riesz.Steps(30)
            )
        ),
        "eigh",
        eigh,
        power=3,
    ),
    Job(
        "predict",
        "rows",
        PREDICTED,
        apply("predict", SpectralRegressor),
        "KernelRidge",
        apply("predict", partial(KernelRidge, kernel="rbf")),
    ),
    Job("predict, a frame", "rows", PREDICTED, apply("predict", SpectralRegressor, frame)),
    Job("predict_interval", "rows", PREDICTED, apply("predict_interval", SpectralRegressor)),
    Job(
        "SpectralClassifier fit",
        "rows",
        (20, 150, 1500),
        fit(SpectralClassifier(), high),
        "ExtraTrees",
        fit(ExtraTreesClassifier(), high),
    ),
    Job(
        "predict_proba",
        "rows",
        PREDICTED,
        apply("predict_proba", SpectralClassifier, target=high),
        "ExtraTrees",
        apply("predict_proba", ExtraTreesClassifier, target=high),
    ),
    Job(
        "save, load",
        "columns",
        (2, 2000, 20_000),
        stored(SpectralRegressor.save, riesz.load),
        "joblib",
        stored(joblib.dump, joblib.load),
    ),
]
