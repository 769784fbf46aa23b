"""A model's score on rows that it has not seen, beside that of a linear model."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import clone
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from riesz.checks import Array, as_rng
from riesz.regression.frames.encoding import Encoding

# A score on fewer rows than this says nothing.
FEWEST_HELD_OUT = 4
# The baseline's penalties, for standardised features.
RIDGES = np.logspace(-6, 4, 21)


def held_out_scores(
    model: Any, X: pd.DataFrame, y: Array, share: float, seed: int
) -> dict[str, Any] | None:
    """Fit a copy of the model and a linear one without some rows, and score both on those."""
    # Copies of a row stay on one side, or the score would reward remembering them.
    groups, distinct = pd.factorize(pd.util.hash_pandas_object(X, index=False))
    held = (as_rng(seed).permutation(len(distinct)) < round(share * len(distinct)))[groups]
    classify = y.dtype == object
    if min(held.sum(), (~held).sum()) < FEWEST_HELD_OUT or (classify and len(set(y[~held])) < 2):
        return None
    seen = y[~held]
    targets = pd.get_dummies(seen).to_numpy(float) if classify else seen.reshape(len(seen), -1)
    encoding, features = Encoding.learn(X[~held], targets, np.ones(len(seen)))
    last = LogisticRegression(max_iter=1000) if classify else RidgeCV(RIDGES, alpha_per_target=True)
    linear = make_pipeline(StandardScaler(), last).fit(features, seen)
    return {
        "n_rows": int(held.sum()),
        "model": _score(y[held], clone(model).fit(X[~held], seen).predict(X[held])),
        "linear": _score(y[held], linear.predict(encoding.encode(X[held]))),
    }


def _score(truth: Array, predicted: Array) -> dict[str, Any]:
    if truth.dtype == object:
        return {"accuracy": np.mean(truth == predicted)}
    return {
        "rmse": root_mean_squared_error(truth, predicted, multioutput="raw_values"),
        "r2": r2_score(truth, predicted, multioutput="raw_values"),
    }
