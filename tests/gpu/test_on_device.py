"""The jobs give the same results on a GPU as on the host. Without a GPU, a stand-in runs them."""

import pickle
import sys

import numpy as np
import pytest

import riesz
from riesz import kernels
from riesz.regression.solving import local
from tests.gpu import stand_in
from tests.kernels.catalogue import KERNELS


@pytest.fixture(params=["gpu", "stand-in"])
def xp(request, monkeypatch):
    if request.param == "gpu":
        return request.getfixturevalue("cupy")
    for name, module in stand_in.modules().items():
        monkeypatch.setitem(sys.modules, name, module)
    return sys.modules["cupy"]


def table(size, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((size, 3))
    return X, np.sin(5 * X[:, 0] * X[:, 1]) + X[:, 2] + 0.05 * rng.normal(size=size)


NUMERIC = [kernel for kernel in KERNELS if not isinstance(kernel, kernels.FromFunction)]
OTHERS = [
    kernels.Korobov(1.5),
    kernels.Sobolev(2),
    kernels.Walsh(1),
    kernels.Series([1, 0.5, 0.1], riesz.Uniform([0, 0], [1, 1])),
    kernels.Stein(kernels.Gaussian(), lambda x: -x),
]


@pytest.mark.parametrize("kernel", NUMERIC + OTHERS, ids=lambda kernel: type(kernel).__name__)
def test_kernels_take_and_return_device_arrays(xp, kernel):
    X, y = table(40)
    X, there = X[:, :2], xp.asarray(X[:, :2])
    pairs = [
        (kernel(there, X[:9]), kernel(X, X[:9])),
        (kernel.matvec(there, there, xp.asarray(y)), kernel.matvec(X, X, y)),
        (kernel.diagonal(there), kernel.diagonal(X)),
    ]
    for found, expected in pairs:
        assert isinstance(found, xp.ndarray)
        np.testing.assert_allclose(xp.asnumpy(found), expected, atol=1e-10 * abs(expected).max())


FILTERS = ["tikhonov", "iterated_tikhonov", "cutoff", "landweber", "nu", "conjugate_gradient"]
RULES = ["evidence", "loo", "gcv", "holdout", "discrepancy", "lcurve", "lepskii"]
OPTIONS = [
    *({"filter": name} for name in FILTERS),
    *({"regularization": name} for name in RULES),
    *({"filter": name, "solver": "iterative"} for name in ("tikhonov", "nu")),
    {"solver": "local"},
    {"kernel": kernels.Linear()},
    {"kernel": kernels.Spline(2)},
    {"regularization": 1e-4, "size": 1100},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_solvers_agree_with_the_host(xp, options):
    options = {"kernel": kernels.Matern(2.5), "size": 300} | options
    (X, y), (new, _) = table(options.pop("size")), table(50, seed=1)
    host = riesz.SpectralRegressor(**options).fit(X, y)
    device = riesz.SpectralRegressor(**options, device="cuda").fit(X, y)
    # An iterative solver stops anywhere well inside the noise, which is 0.05.
    tolerance = 0.02 if "solver" in options or "filter" in options else 1e-6
    np.testing.assert_allclose(device.predict(new), host.predict(new), atol=tolerance)
    np.testing.assert_allclose(device.predict_interval(new), host.predict_interval(new), atol=0.03)


def test_patches(xp, monkeypatch):
    monkeypatch.setattr(local, "DEVICE_HAND_OVER", 2000)
    monkeypatch.setattr(local, "SMALLEST_PATCH", 1000)
    (X, y), (new, truth) = table(3000), table(200, seed=1)
    options = {"regularization": 1e-5, "solver": "local", "device": "cuda"}
    model = riesz.SpectralRegressor(kernels.Matern(0.5), **options).fit(X, y)
    assert len(model.expansion_.mean.cells) > 1
    assert np.std(model.predict(new) - truth) < 0.07


def test_a_learned_model_works_later_without_a_gpu(xp, tmp_path, monkeypatch):
    (X, y), (new, truth) = table(530), table(200, seed=1)
    model = riesz.SpectralRegressor(device="cuda").fit(xp.asarray(X), xp.asarray(y))
    predicted = model.predict(xp.asarray(new))
    assert isinstance(predicted, xp.ndarray)
    assert isinstance(model.predict_interval(xp.asarray(new))[0], xp.ndarray)
    predicted = xp.asnumpy(predicted)
    assert np.std(predicted - truth) < 0.07
    model.save(tmp_path / "model.riesz")
    pickled = pickle.dumps(model)
    monkeypatch.setitem(sys.modules, "cupy", None)
    for copy in (riesz.load(tmp_path / "model.riesz"), pickle.loads(pickled)):
        np.testing.assert_allclose(copy.predict(new), predicted, atol=1e-8)


def test_classifier(xp):
    X, y = table(200)
    options = {"kernel": kernels.Matern(1.5)}
    host = riesz.SpectralClassifier(**options).fit(X, y > 1)
    device = riesz.SpectralClassifier(**options, device="cuda").fit(
        xp.asarray(X), xp.asarray(y > 1)
    )
    found = xp.asnumpy(device.predict_proba(xp.asarray(X)))
    np.testing.assert_allclose(found, host.predict_proba(X), atol=1e-4)


def test_compress(xp):
    X, kernel = table(2000)[0], kernels.Gaussian(0.5)
    host = riesz.compress(X, 30, kernel=kernel)
    for few in (
        riesz.compress(X, 30, kernel=kernel, device="cuda"),
        riesz.compress(xp.asarray(X), 30, kernel=kernel),
    ):
        rule = riesz.Rule(X[xp.asnumpy(few.indices)], xp.asnumpy(few.weights), riesz.Empirical(X))
        assert rule.worst_case_error(kernel) < 2 * host.worst_case_error(kernel)
