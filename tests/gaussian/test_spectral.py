from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, optimize, stats

from riesz import InputError
from riesz.filters import Filter, Steps, Tikhonov
from riesz.filters.names import as_filter, named_filters
from riesz.gaussian import cross_validation
from riesz.gaussian.evidence import log_evidence, maximise
from riesz.gaussian.gram import Dense, Features
from riesz.gaussian.model import LinearModel
from riesz.gaussian.noise import Independent
from riesz.gaussian.path import Sweep
from riesz.gaussian.reduction import reduced
from riesz.gaussian.regularization.choice import as_regularization
from riesz.gaussian.regularization.rules import RULES
from riesz.gaussian.request import Request
from riesz.gaussian.spectral_posterior import SpectralPosterior
from riesz.gaussian.spectrum import dual_spectrum, primal_spectrum


class Showalter(Filter):
    def gain(self, t, regularization):
        return -np.expm1(-t / regularization) / t


def model_of(gram, y, free=None, weights=None):
    return LinearModel.of(gram, y, free=free, noise=weights is not None and Independent(weights))


def from_features(F, y, **parts):
    return primal_spectrum(model_of(Features.of(F), y, **parts))


def from_gram(G, y, **parts):
    return dual_spectrum(model_of(Dense(G), y, **parts))


def solve(spectrum, filter="tikhonov", regularization="auto", pooled=False):
    request = Request(as_filter(filter), as_regularization(regularization, filter), pooled)
    return SpectralPosterior(spectrum, request)


def problem(n, p, seed=0):
    rng = np.random.default_rng(seed)
    F = rng.standard_normal((n, p)) / np.arange(1, p + 1)
    free = np.column_stack([np.ones(n), rng.standard_normal(n)])
    y = F @ rng.standard_normal((p, 2)) + 5 + 0.2 * rng.standard_normal((n, 2))
    return F, free, y, rng.uniform(0.5, 2, n)


def ridge(F, free, y, w, penalty):
    """Return the coefficients and the inverse Hessian from the normal equations."""
    A = np.hstack([F, free])
    inverse = np.linalg.inv(A.T * w @ A + np.diag([penalty] * F.shape[1] + [0] * free.shape[1]))
    return inverse @ (A.T * w @ y), inverse


def blurred(seed, noise=0.01, n=80):
    """A Gaussian blur of a smooth profile."""
    x = np.linspace(0, 1, n)
    A = np.exp(-((x[:, None] - x) ** 2) / 0.005) / 10
    truth = np.sin(np.pi * x) + 0.5 * np.sin(2 * np.pi * x)
    return A, truth, (A @ truth + noise * np.random.default_rng(seed).standard_normal(n))[:, None]


@pytest.mark.parametrize(("n", "p"), [(30, 50), (30, 20), (5000, 8)])
def test_features_give_the_bayesian_linear_model(n, p):
    F, free, y, w = problem(n, p)
    fit = solve(from_features(F, y, free=free, weights=w), pooled=True)
    exact, inverse = ridge(F, free, y, w, w.sum() * fit.regularization[0])
    np.testing.assert_allclose(np.vstack([fit.coefficients, fit.free_coefficients]), exact, 1e-8)
    new = np.random.default_rng(1).standard_normal((4, p + 2))
    variance = (new @ inverse * new).sum(axis=1)[:, None] * fit.evidence.sigma**2
    np.testing.assert_allclose(fit.variance(new[:, :p], new[:, p:]), variance, rtol=1e-8)
    root = new @ np.vstack(fit.root(output=1))
    np.testing.assert_allclose((root**2).sum(axis=1), variance[:, 1])


@pytest.mark.parametrize("filter", [*named_filters(), Showalter()])
@pytest.mark.parametrize("largest_svd", [0, 600])
@pytest.mark.parametrize("p", [20, 50])
def test_the_shift_rule_gives_one_fit_from_either_side(filter, largest_svd, p):
    F, free, y, w = problem(30, p)
    L, new_free, _, _ = problem(5, p, seed=1)
    primal = solve(
        primal_spectrum(model_of(Features.of(F), y, free, w), largest_svd), filter, 0.003
    )
    dual = solve(from_gram(F @ F.T, y, free=free, weights=w), filter, 0.003)
    np.testing.assert_allclose(dual.mean(L @ F.T, new_free), primal.mean(L, new_free), rtol=1e-7)
    variance = dual.variance(L @ F.T, new_free, (L**2).sum(axis=1))
    np.testing.assert_allclose(variance, primal.variance(L, new_free), rtol=0.02)


def test_whole_weights_equal_repeated_rows():
    F, free, y, _ = problem(20, 6)
    counts = np.arange(20) % 3 + 1
    weighted = from_features(F, y, free=free, weights=counts)
    F, free, y = (np.repeat(each, counts, axis=0) for each in (F, free, y))
    fits = [solve(s, "landweber", 0.01) for s in (weighted, from_features(F, y, free=free))]
    np.testing.assert_allclose(fits[0].coefficients, fits[1].coefficients)


def test_evidence_is_the_density_of_the_contrasts():
    F, free, y, _ = problem(25, 10)
    spectrum, contrasts = from_features(F, y, free=free), linalg.null_space(free.T)

    def density(level, noise):
        covariance = noise**2 * (np.eye(25) + F @ F.T / (25 * level))
        law = stats.multivariate_normal(cov=contrasts.T @ covariance @ contrasts)
        return law.logpdf(contrasts.T @ y[:, 0])

    assert log_evidence(replace(spectrum, sigma=0.3), 0.02)[0, 0] == pytest.approx(
        density(0.02, 0.3)
    )
    best = optimize.minimize(lambda logs: -density(*np.exp(logs)), [-5, -1])
    found = np.array(maximise(spectrum))[:, 0]
    np.testing.assert_allclose(found, [*np.exp(best.x), -best.fun], rtol=0.02)


@pytest.mark.parametrize(("n", "p"), [(15, 30), (15, 9), (40, 5)])
def test_leave_one_out_equals_refitting(n, p):
    F, free, y, w = problem(n, p)
    total = 0
    for row in range(n):
        fitted = ridge(F, free, y, w * (np.arange(n) != row), 0.01 * w.sum())[0]
        total += w[row] * (y[row] - np.append(F[row], free[row]) @ fitted) ** 2
    for decompose, matrix in [(from_features, F), (from_gram, F @ F.T)]:
        sweep = Sweep(decompose(matrix, y, free=free, weights=w), Tikhonov(), np.array([0.01]))
        np.testing.assert_allclose(cross_validation.leave_one_out_error(sweep)[0], total)


@pytest.mark.parametrize("rule", RULES)
def test_reduced_rows_with_a_factor_choose_as_the_whole_matrix_does(rule):
    F, free, y, _ = problem(3000, 12)
    factor = np.random.default_rng(2).standard_normal((12, 7))
    model = reduced(model_of(Features.of(F), y, free))
    assert len(model) == 14
    later = primal_spectrum(model.transformed(lambda A, N: (A @ factor, N)))
    whole = from_features(F @ factor, y, free=free)
    fits = [solve(spectrum, regularization=rule) for spectrum in (later, whole)]
    np.testing.assert_allclose(fits[0].coefficients, fits[1].coefficients, rtol=1e-5)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("filter", [*named_filters(), Showalter()])
def test_every_rule_regularizes_every_filter(filter, rule):
    A, _, _ = blurred(0)
    rng = np.random.default_rng(1)
    truth = rng.standard_normal(80)
    spectrum = from_features(A, (A @ truth + 0.01 * rng.standard_normal(80))[:, None])
    if filter == "conjugate_gradient" and rule in ("loo", "gcv"):
        with pytest.raises(InputError, match="not linear"):
            solve(spectrum, filter, rule)
        return
    fit, oracle = solve(spectrum, filter, rule), solve(spectrum, "tikhonov", 0.01**2 / 80)
    errors = fit.coefficients[:, 0] - truth
    assert np.linalg.norm(errors) < 1.25 * np.linalg.norm(oracle.coefficients[:, 0] - truth)
    assert np.mean(errors**2 <= 1.96**2 * fit.variance(np.eye(80))[:, 0]) > 0.85
    assert fit.path.score.shape == fit.path.residual_norm.shape == (len(fit.path.regularization), 1)


@pytest.mark.parametrize("rule", ["auto", "gcv", "loo", "discrepancy", "lepskii"])
def test_no_false_minimum_in_200_curves(rule):
    A, truth, _ = blurred(0)
    y = np.hstack([blurred(seed)[2] for seed in range(200)])
    fit = solve(from_features(A, y), regularization=rule)
    assert np.linalg.norm(fit.coefficients.T - truth, axis=1).max() < 1.5 * np.linalg.norm(truth)
    alone = solve(from_features(A, y[:, [150]]), regularization=rule)
    assert alone.regularization[0] == pytest.approx(fit.regularization[150])


def test_the_search_reaches_both_extremes():
    F, _, y, _ = problem(200, 5)
    exact = solve(from_features(F, F @ np.ones((5, 1))))
    np.testing.assert_allclose(exact.coefficients, 1, rtol=1e-8)
    unrelated = y - F @ np.linalg.lstsq(F, y)[0]
    assert solve(from_features(F, unrelated)).effective_dimension.max() < 1e-3


@pytest.mark.parametrize("rule", RULES)
def test_a_shared_level_ignores_scales_and_constant_outputs(rule):
    F, free, y, _ = problem(60, 20)
    plain = solve(from_features(F, y, free=free), regularization=rule, pooled=True)
    y = np.column_stack([y * [1e8, 1e-8], np.full(60, 3.0)])
    scaled = solve(from_features(F, y, free=free), regularization=rule, pooled=True)
    assert scaled.regularization[0] == pytest.approx(plain.regularization[0])


@pytest.mark.parametrize("n", [1, 2, 3])
@pytest.mark.parametrize("filter", named_filters())
def test_tiny_problems_give_finite_fits(filter, n):
    F, free, y, _ = problem(n, 4)
    for rule in ["auto", "lcurve", "lepskii", "discrepancy", 0.0]:
        fit = solve(from_gram(F @ F.T, y, free=free[:, :1]), filter, rule)
        assert np.isfinite(fit.mean(F @ F.T, free[:, :1])).all()


def test_a_list_of_levels_yields_one_of_them():
    A, _, y = blurred(0)
    fit = solve(from_features(A, y), regularization=[1e-12, 1.0, 1e-6])
    assert fit.regularization[0] == 1e-6


def test_an_indefinite_gram_matrix_is_reported():
    with pytest.warns(UserWarning, match="not positive semi-definite"):
        from_gram(np.diag([1.0, -1.0]), np.ones((2, 1)))


@pytest.mark.parametrize(
    ("regularization", "words"),
    [
        (Steps(3), "takes no steps"),
        (-1.0, "zero or positive"),
        (float("nan"), "finite"),
        ("cv", "'gcv'"),
        (None, "'gcv'"),
        ([1.0, -2.0], "Each value"),
    ],
)
def test_meaningless_regularization_is_refused(regularization, words):
    A, _, y = blurred(0)
    with pytest.raises(InputError, match=words):
        solve(from_features(A, y), "tikhonov", regularization)


@pytest.mark.parametrize(
    ("filter", "decay", "noise", "worst"),
    [("nu", 1, 1e-4, 3), ("cutoff", 3, 1e-2, 3), ("conjugate_gradient", 1.5, 1e-2, 30)],
)
def test_the_l_curve_is_not_misled_by_momentum_or_long_steps(filter, decay, noise, worst):
    order, rng = np.arange(1, 301.0), np.random.default_rng(0)
    truth, A = order**-1.5, np.diag(order**-decay)
    spectrum = from_features(A, rng.normal(A @ truth, noise)[:, None])
    ours, smooth = (
        np.linalg.norm(solve(spectrum, each, "lcurve").coefficients[:, 0] - truth)
        for each in (filter, "tikhonov")
    )
    assert ours < worst * smooth
