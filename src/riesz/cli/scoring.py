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
from riesz.regression.structure import as_times

# A score on fewer rows than this says nothing.
FEWEST_HELD_OUT = 4
# The baseline's penalties, for standardised features.
RIDGES = np.logspace(-6, 4, 21)


def held_out_scores(
    model: Any, X: pd.DataFrame, y: Array, share: float, seed: int, facts: dict[str, pd.Series]
) -> dict[str, Any] | None:
    """Fit a copy of the model and a linear one without some rows, and score both on those.

    `facts` may hold the `groups` and the `time` of each row. The model's outliers count nowhere.
    """
    if not share:
        return None
    known, held = _split(X, share, seed, facts)
    classify = y.dtype == object
    if not classify:
        known[model.outliers_] = held[model.outliers_] = False
    if min(held.sum(), known.sum()) < FEWEST_HELD_OUT or (classify and len(set(y[known])) < 2):
        return None
    seen, facts = y[known], {key: values[known] for key, values in facts.items()}
    facts = {key: values for key, values in facts.items() if values.nunique() > 1}
    targets = pd.get_dummies(seen).to_numpy(float) if classify else seen.reshape(len(seen), -1)
    encoding, features = Encoding.learn(X[known], targets, np.ones(len(seen)))
    last = LogisticRegression(max_iter=1000) if classify else RidgeCV(RIDGES, alpha_per_target=True)
    linear = make_pipeline(StandardScaler(), last).fit(features, seen)
    return {
        "n_rows": int(held.sum()),
        "model": _score(y[held], clone(model).fit(X[known], seen, **facts).predict(X[held])),
        "linear": _score(y[held], linear.predict(encoding.encode(X[held]))),
    }


def _split(
    X: pd.DataFrame, share: float, seed: int, facts: dict[str, pd.Series]
) -> tuple[Array, Array]:
    """The rows to fit and to score: of other groups, at later times, both, or else random."""
    sides = []
    if "time" in facts:
        times = as_times(facts["time"])
        sides.append(times > np.quantile(times, 1 - share, method="lower"))
    if "groups" in facts or not sides:
        # Copies of a row stay on one side, or the score would reward remembering them.
        labels = facts["groups"] if facts else pd.util.hash_pandas_object(X, index=False)
        groups, distinct = pd.factorize(labels)
        count = max(round(share * len(distinct)), 1)
        sides.append((as_rng(seed).permutation(len(distinct)) < count)[groups])
    return ~np.any(sides, axis=0), np.all(sides, axis=0)


def _score(truth: Array, predicted: Array) -> dict[str, Any]:
    if truth.dtype == object:
        return {"accuracy": np.mean(truth == predicted)}
    return {
        "rmse": root_mean_squared_error(truth, predicted, multioutput="raw_values"),
        "r2": r2_score(truth, predicted, multioutput="raw_values"),
    }
