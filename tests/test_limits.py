"""Sizes past those of docs/limits.md are refused before any work."""

import numpy as np
import pytest

import riesz
from riesz import kernels, rules

SQUARE, GAUSSIAN, X = riesz.Uniform([0, 0], 1), kernels.Gaussian(), np.zeros((100_000, 2))
TOO_LARGE = {
    "lattice": lambda: rules.lattice(2**30, 2),
    "points": lambda: rules.digital_net(2**30, 2).points,
    "call": lambda: rules.digital_net(2**25, 2)(np.sin),
    "to": lambda: rules.digital_net(2**24, 2).to(riesz.Normal([0, 0], 1)),
    "monte_carlo": lambda: rules.monte_carlo(2**25, SQUARE),
    "bayesian": lambda: rules.bayesian(X, GAUSSIAN, SQUARE),
    "reweight": lambda: rules.frank_wolfe(2**15, GAUSSIAN, SQUARE, reweight=True),
    "compress": lambda: riesz.compress(X, 4096),
    "features of wide rows": lambda: riesz.QuadratureFeatures().fit(X.T),
    "features of many rows": lambda: riesz.QuadratureFeatures(n_components=2**17).fit_transform(X),
    "matrix": lambda: GAUSSIAN(X),
    "gradient": lambda: GAUSSIAN.gradient(X, X),
    "differences": lambda: kernels.Walsh().mixed_laplacian(X, X),
}


@pytest.mark.parametrize("call", TOO_LARGE.values(), ids=TOO_LARGE)
def test_a_job_too_large_for_a_gigabyte_is_refused(monkeypatch, call):
    monkeypatch.setattr("riesz.runtime.memory.available", lambda: 10**9)
    with pytest.raises(riesz.InputError, match=r"GB of memory, and there is 1\.0 GB"):
        call()
