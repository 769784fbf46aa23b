"""The example noise model and the example factorization, in a regression."""

import numpy as np
import pytest

from riesz import InputError, SpectralRegressor, kernels
from riesz.filters import as_filter
from riesz.filters.names import named_filters
from riesz.gaussian.factorizations import choice
from riesz.gaussian.regularization.rules import RULES
from riesz.regression.solving import fit
from tests.gaussian.autoregressive import Autoregressive
from tests.gaussian.implicit_qr import ImplicitQR

SIZE, RHO, KERNEL = 80, 0.9, kernels.Matern(2.5, 0.5)
TIMES = np.arange(SIZE)
CORRELATION = RHO ** np.abs(TIMES[:, None] - TIMES)
rng = np.random.default_rng(0)
X, NEW = rng.uniform(-1, 1, (2, SIZE, 2))
WEIGHTS = rng.uniform(0.5, 2, SIZE)
COVARIANCE = CORRELATION / np.sqrt(np.outer(WEIGHTS, WEIGHTS))
Y = np.sin(3 * X[:, :1]) + 0.3 * np.linalg.cholesky(COVARIANCE) @ rng.standard_normal((SIZE, 1))
EVERY_FILTER_AND_RULE = [
    (filter, rule)
    for filter in named_filters()
    for rule in RULES
    if as_filter(filter).linear or rule not in ("loo", "gcv")
]


def autoregressive(weights, rows):
    return Autoregressive(TIMES[rows], RHO, weights)


def test_autoregressive_noise_gives_generalised_least_squares():
    found = fit(KERNEL, X, Y, weights=WEIGHTS, noise=autoregressive, regularization=1e-3)
    ones, system = np.ones((SIZE, 1)), KERNEL(X) + 1e-3 * WEIGHTS.sum() * COVARIANCE
    solved = np.linalg.solve(np.block([[system, ones], [ones.T, 0]]), np.vstack([Y, 0]))
    expected = KERNEL(NEW, X) @ solved[:-1] + solved[-1]
    np.testing.assert_allclose(found.predict(NEW), expected, atol=1e-9)


@pytest.mark.parametrize(("filter", "rule"), EVERY_FILTER_AND_RULE)
def test_every_filter_and_rule_gains_by_the_true_noise_model(filter, rule):
    options = {"weights": WEIGHTS, "filter": filter, "regularization": rule}
    white, true = fit(KERNEL, X, Y, **options), fit(KERNEL, X, Y, noise=autoregressive, **options)
    # Slow noise hides the mean level from any method, so only the shapes are compared.
    errors = [np.std(model.predict(NEW) - np.sin(3 * NEW[:, :1])) for model in (true, white)]
    assert errors[0] < errors[1]
    assert (
        0.15 < true.scale * np.sqrt(true.noise_variance + true.function_variance(NEW).mean()) < 0.6
    )


@pytest.mark.parametrize("solver", ["iterative", "local"])
def test_the_solvers_that_read_rows_in_blocks_refuse_correlated_noise(solver):
    with pytest.raises(InputError, match="needs independent noise"):
        fit(KERNEL, X, Y, noise=autoregressive, solver=solver)


@pytest.mark.parametrize(("filter", "rule"), EVERY_FILTER_AND_RULE)
def test_a_new_factorization_serves_every_filter_and_rule(filter, rule, monkeypatch):
    options = {"kernel": KERNEL, "filter": filter, "regularization": rule}
    usual = SpectralRegressor(**options).fit(X, Y, WEIGHTS)
    monkeypatch.setattr(choice, "FACTORIZATIONS", [ImplicitQR])
    new = SpectralRegressor(**options).fit(X, Y, WEIGHTS)
    assert (usual.solver_, new.solver_) == ("dense", "implicit_qr")
    np.testing.assert_allclose(new.predict(NEW), usual.predict(NEW), atol=1e-5)
    np.testing.assert_allclose(new.predict_interval(NEW), usual.predict_interval(NEW), atol=1e-5)
