"""Runs that fail are kept, located and allowed for."""

import numpy as np
import pytest
from scipy import stats

import riesz


@pytest.mark.filterwarnings("ignore::riesz.ConvergenceWarning")
@pytest.mark.parametrize("event", [True, False])
def test_samples_that_fail_where_the_output_is_large_still_cover(event):
    truth = 0.01 if event else np.exp(0.5)
    for seed in range(5):
        X = np.random.default_rng(seed).normal(size=(600, 3))
        z = X.sum(1) / np.sqrt(3)
        y = 1.0 * (z > stats.norm.isf(0.01)) if event else np.exp(z)
        y[z + 0.3 * X[:, 0] > 2.6] = np.nan
        result = riesz.integrate_samples(X, y, riesz.Normal(np.zeros(3), 1))
        assert result.interval[0] < truth < result.interval[1] < 10 * truth
        assert f"{np.isnan(y).sum()} of 600 runs failed" in result.message
