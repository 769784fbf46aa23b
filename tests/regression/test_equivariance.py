"""A change of origin or unit changes a prediction and its interval in just that way."""

import numpy as np
import pandas as pd
import pytest

from riesz import SpectralRegressor


def answers(X, y, new):
    model = SpectralRegressor().fit(X, y)
    return np.array([model.predict(new), *model.predict_interval(new)])


@pytest.mark.parametrize("seed", range(3))
def test_shifting_and_scaling(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((70, 3)), columns=list("abc"))
    y = (np.sin(4 * X.a) + X.b**2 + rng.normal(0, 0.05, 70))[:50]
    X.loc[::9, "c"] = np.nan
    expected = answers(X[:50], y, X[50:])
    scales = 10 ** rng.uniform(-6, 6, 4)
    shifts = scales * rng.uniform(-100, 100, 4)

    moved = X * scales[:3] + shifts[:3]
    np.testing.assert_allclose(answers(moved[:50], y, moved[50:]), expected, atol=1e-3)
    found = answers(X[:50], y * scales[3] + shifts[3], X[50:])
    np.testing.assert_allclose((found - shifts[3]) / scales[3], expected, atol=1e-3)
