import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from riesz import InputError, Steps, kernels
from riesz.filters.names import named_filters
from riesz.gaussian.factorizations import cholesky
from riesz.gaussian.factorizations.krylov import filtering
from riesz.gaussian.factorizations.spectral import Spectral
from riesz.gaussian.regularization.rules import RULES
from riesz.regression.solving import fit, local

MATERN = kernels.Matern(1.5, 0.7)


def deviation(model, X):
    """That of a new y of mean weight."""
    return model.scale * np.sqrt(model.noise_variance + model.function_variance(X))


def table(n, d=3, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n, d))
    truth = np.sin(3 * X[:, :1]) * np.cos(2 * X[:, -2:][:, :1]) + X[:, -1:]
    return X, truth + noise * rng.standard_normal((n, 1)), truth


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.fixture
def early_cholesky(monkeypatch):
    monkeypatch.setattr(cholesky, "MOST_SPECTRAL", 0)


@pytest.mark.parametrize("solver", ["spectral", "dense", "iterative"])
@pytest.mark.usefixtures("early_cholesky")
def test_a_given_level_is_kernel_ridge(solver):
    (X, y, _), new = table(500), table(20, seed=1)[0]
    y, w = np.hstack([y, 1e6 * y**2]), np.arange(500) % 4
    ours = fit(MATERN, X, y, weights=w, regularization=1e-5, intercept=False, solver=solver)
    peer = KernelRidge(alpha=1e-5 * w.sum(), kernel="precomputed").fit(MATERN(X), y, w)
    assert np.abs((ours.predict(new) - peer.predict(MATERN(new, X))) / [1, 1e6]).max() < 1e-7


@pytest.mark.parametrize("max_memory", [None, "11MB"], ids=["float32 factor", "low rank and local"])
def test_both_preconditioners_reach_the_exact_solution(max_memory):
    (X, y, _), new = table(1400), table(20, seed=1)[0]
    options = {"regularization": 1e-6, "weights": 1 + np.arange(1400) % 3}
    iterated = fit(MATERN, X, y, solver="iterative", max_memory=max_memory, **options)
    direct = fit(MATERN, X, y, solver="dense", **options)
    np.testing.assert_allclose(iterated.predict(new), direct.predict(new), atol=1e-7)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kernel", [kernels.Gaussian(0.5), kernels.Spline(2)], ids=repr)
def test_iterating_on_data_without_noise(kernel):
    (X, y, _), (new, _, truth) = table(1500, d=1, noise=0), table(200, d=1, seed=1)
    assert rms(fit(kernel, X, y, solver="iterative").predict(new) - truth) < 1e-5


def test_float32_products_are_checked_on_a_few_rows():
    (X, y, _), (new, _, truth) = table(4200), table(500, seed=1)
    loose = fit(MATERN, X, y + 5, hint=2e-5, solver="iterative").predict(new) - 5
    exact = fit(MATERN, X, y, regularization=2e-5, solver="iterative").predict(new)
    assert rms(loose - exact) < 0.2 * rms(exact - truth)


@pytest.mark.parametrize("solver", ["spectral", "dense", "iterative"])
@pytest.mark.usefixtures("early_cholesky")
def test_a_spline_keeps_its_polynomials_free(solver):
    (X, y, _), new = table(400, d=2), table(20, d=2, seed=1)[0]
    ours = fit(kernels.Spline(2), X, y, regularization=1e-4, solver=solver)
    peer = RBFInterpolator(X, y, smoothing=400e-4)
    np.testing.assert_allclose(ours.predict(new), peer(new), atol=1e-7)


@pytest.mark.parametrize("solver", ["auto", "primal", "dense", "iterative"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(("n", "d"), [(300, 5), (60, 200)])
def test_the_linear_kernel_is_ridge(solver, form, n, d):
    X, y, _ = table(n, d)
    X = np.maximum(X, 0)
    ours = fit(kernels.Linear(), form(X), y, regularization=0.01, solver=solver)
    peer = Ridge(alpha=0.01 * n).fit(X, y[:, 0])
    np.testing.assert_allclose(ours.coefficients[:, 0], peer.coef_, atol=1e-8)
    np.testing.assert_allclose(ours.intercept, peer.intercept_, atol=1e-8)
    assert (deviation(ours, form(X[:3])) > 0).all()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_tall_and_wide_features_go_through_their_moments(form):
    X, y, _ = table(9000, 500)
    X = X * (np.abs(X) > 0.9)
    ours = fit(kernels.Linear(), form(X), y, regularization=0.01)
    np.testing.assert_allclose(ours.coefficients[:, 0], Ridge(90).fit(X, y[:, 0]).coef_, atol=1e-9)


@pytest.mark.parametrize("solver", ["spectral", "dense", "iterative"])
@pytest.mark.usefixtures("early_cholesky")
def test_a_sum_of_warped_kernels_equals_its_precomputed_matrix(solver):
    kernel = 2 * kernels.Warped(MATERN, np.tanh) + 0.5 * kernels.Warped(kernels.Linear(), np.exp)
    (X, y, _), new = table(400), table(20, seed=1)[0]
    options = {"regularization": 1e-4, "weights": np.arange(400) % 3}
    ours = fit(kernel, X, y, solver=solver, **options)
    matrix = fit("precomputed", kernel(X), y, solver=solver, **options)
    np.testing.assert_allclose(ours.predict(new), matrix.predict(kernel(new, X)), atol=1e-7)
    assert len(pickle.dumps(matrix)) < 100_000


@pytest.mark.usefixtures("early_cholesky")
def test_a_conditionally_definite_matrix_needs_no_spectrum(monkeypatch):
    (X, y, _), new = table(400), table(20, seed=1)[0]
    monkeypatch.delattr(Spectral, "spectrum")
    ours = fit("precomputed", -cdist(X, X), y, regularization=1e-3)
    peer = RBFInterpolator(X, y, kernel="linear", smoothing=1e-3 * len(X))
    np.testing.assert_allclose(ours.predict(-cdist(new, X)), peer(new), atol=1e-8)


@pytest.mark.parametrize("solver", ["spectral", "dense"])
@pytest.mark.usefixtures("early_cholesky")
def test_held_out_residuals_equal_refitting(solver):
    X, y, _ = table(80)
    w = 1.0 + np.arange(80) % 3
    held = fit(MATERN, X, y, weights=w, regularization=1e-3, solver=solver).held_out
    others = w * (np.arange(80) != held.rows[5])
    refit = fit(MATERN, X, y, weights=others, regularization=1e-3 * w.sum() / others.sum())
    np.testing.assert_allclose(held.residuals[5], (y - refit.predict(X))[held.rows[5]])


def test_the_probe_estimates_leverages():
    X, y, _ = table(1500)
    exact, probed = (
        fit(MATERN, X, y, regularization=1e-5, solver=s) for s in ("spectral", "iterative")
    )
    by_row = exact.held_out.residuals[np.argsort(exact.held_out.rows)][probed.held_out.rows]
    assert rms(probed.held_out.residuals - by_row) < 0.1 * rms(by_row)
    assert probed.effective_dimension == pytest.approx(exact.effective_dimension, rel=0.2)


@pytest.mark.parametrize("rule", ["auto", list(np.geomspace(1e-9, 1, 20))])
@pytest.mark.usefixtures("early_cholesky")
def test_correcting_by_factorizations_finds_the_spectrum_s_choice(rule):
    X, y, _ = table(850)
    found, whole = (fit(MATERN, X, y, regularization=rule, solver=s) for s in ("dense", "spectral"))
    assert found.regularization == pytest.approx(whole.regularization, rel=0.3)
    assert found.effective_dimension == pytest.approx(whole.effective_dimension, rel=0.1)


@pytest.mark.parametrize("rule", ["loo", "gcv"])
@pytest.mark.parametrize("kernel", [MATERN, kernels.Spline(2)], ids=repr)
@pytest.mark.usefixtures("early_cholesky")
def test_a_line_search_finds_the_least_cross_validation_error(rule, kernel):
    X, y, _ = table(300, noise=0.3)
    y, options = np.hstack([y, 0 * y]), {"regularization": rule, "weights": 1 + np.arange(300) % 3}
    found, whole = (fit(kernel, X, y, solver=s, **options) for s in ("dense", "spectral"))
    assert found.regularization == pytest.approx(whole.regularization, rel=0.3, abs=0)
    tried, levels = found.path.regularization, whole.path.regularization
    assert len(tried) < 6
    assert tried[-1] < found.regularization < tried[0]
    for name in ("score", "residual_norm", "solution_norm", "effective_dimension"):
        ours, exact = (getattr(model.path, name)[:, 0] for model in (found, whole))
        np.testing.assert_allclose(ours, np.interp(-np.log(tried), -np.log(levels), exact), 0.02)


@pytest.mark.parametrize(
    ("filter", "regularization"),
    [(name, 1e-3) for name in named_filters()]
    + [(name, Steps(12)) for name in ("cutoff", "landweber", "nu", "conjugate_gradient")]
    + [("landweber", Steps(10_000))],
)
def test_matrix_free_filters_equal_dense_ones(filter, regularization):
    (X, y, _), new = table(300), table(20, seed=1)[0]
    options = {"filter": filter, "regularization": regularization}
    dense, free = (fit(MATERN, X, y, solver=s, **options) for s in ("dense", "iterative"))
    np.testing.assert_allclose(free.predict(new), dense.predict(new), atol=1e-6)
    assert free.regularization == pytest.approx(dense.regularization)


@pytest.mark.filterwarnings("ignore::riesz.ConvergenceWarning")
@pytest.mark.parametrize("filter", named_filters())
def test_filters_stay_accurate_where_lanczos_would_take_too_long(filter, monkeypatch):
    monkeypatch.setattr(filtering, "MOST_STEPS", 40)
    (X, y, _), (new, _, truth) = table(600, noise=0.02), table(500, seed=1)
    options = {"filter": filter, "regularization": 1e-5}
    dense, free = (fit(MATERN, X, y, solver=s, **options) for s in ("dense", "iterative"))
    assert rms(free.predict(new) - truth) < 1.1 * rms(dense.predict(new) - truth)


@pytest.mark.parametrize("solver", ["dense", "iterative"])
@pytest.mark.parametrize("filter", ["cutoff", "landweber", "conjugate_gradient"])
@pytest.mark.parametrize("length", [0.3, 5.0])
@pytest.mark.filterwarnings("ignore::riesz.ConvergenceWarning")
def test_held_out_errors_stay_honest_when_a_filter_interpolates(
    solver, filter, length, monkeypatch
):
    monkeypatch.setattr(filtering, "MOST_STEPS", 200)
    (X, y, _), (new, new_y, _) = table(500, d=6, noise=0), table(500, d=6, noise=0, seed=1)
    level = 1e-5 / length**4 / 100
    model = fit(
        kernels.Matern(1.5, length), X, y, filter=filter, regularization=level, solver=solver
    )
    assert 0.7 < rms(model.held_out.residuals) / rms(model.predict(new) - new_y) < 1.6


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_chooses_well_from_blocks(rule):
    (X, y, _), (new, _, truth) = table(900, noise=0.3), table(500, seed=1)
    blocks, whole = (
        fit(MATERN, X, y, regularization=rule, solver=s) for s in ("iterative", "dense")
    )
    assert rms(blocks.predict(new) - truth) < 1.4 * rms(whole.predict(new) - truth)


@pytest.mark.parametrize("noise", [0.01, 0.5])
def test_accuracy_and_coverage_hold_across_every_hand_over(noise, monkeypatch):
    monkeypatch.setattr(local, "HAND_OVER", 2400)
    monkeypatch.setattr(local, "SMALLEST_PATCH", 500)
    monkeypatch.setattr(local, "MOST_RANK", 256)
    (X, y, _), (new, new_y, truth) = table(2500, noise=noise), table(2000, noise=noise, seed=1)
    errors = []
    for solver in ("dense", "iterative", "local"):
        model = fit(MATERN, X, y, solver=solver)
        errors.append(rms(model.predict(new) - truth))
        assert 0.85 < rms((model.predict(new) - new_y) / deviation(model, new)) < 1.15
    assert max(errors) < 1.05 * errors[0]


def test_small_tables_get_the_exact_posterior_variance():
    (X, y, _), new = table(100), 2 * table(10, seed=1)[0]
    model = fit(MATERN, X, y, intercept=False)
    ridge, cross = 100 * model.regularization, MATERN(X, new)
    exact = ridge + 1 - (cross * np.linalg.solve(MATERN(X) + ridge * np.eye(100), cross)).sum(0)
    noise = model.spread.amplitude * model.spread.ridge * model.scale**2
    np.testing.assert_allclose(deviation(model, new)[:, 0] ** 2, exact * noise / ridge)


@pytest.mark.parametrize("solver", ["dense", "iterative", "local"])
@pytest.mark.parametrize("n", [1, 2, 3, 300])
def test_tiny_tables_and_constant_outputs(n, solver):
    X, y, _ = table(n)
    model = fit(MATERN, X, np.hstack([y, np.full((n, 1), 0.1)]), solver=solver)
    assert np.isfinite(model.predict(X + 0.1)).all()
    np.testing.assert_allclose(model.predict(X + 0.1)[:, 1], 0.1)
    assert (deviation(model, X + 0.1) > 0).all()


@pytest.mark.parametrize("kernel", [MATERN, kernels.Linear()])
def test_shifts_and_units_do_not_matter(kernel):
    X, y, _ = table(200)
    plain, moved = fit(kernel, X, y), fit(kernel, X + 1.7e9, 1e-140 * (y + 1e6))
    np.testing.assert_allclose(moved.predict(X + 1.7e9) * 1e140 - 1e6, plain.predict(X), atol=1e-5)


def test_a_small_budget_changes_the_solver_and_not_the_answer():
    X, y, truth = table(3000)
    roomy, tight = fit(MATERN, X, y), fit(MATERN, X, y, max_memory="8MB")
    assert (roomy.solver, tight.solver) == ("dense", "local")
    assert rms(tight.predict(X) - truth) < 1.05 * rms(roomy.predict(X) - truth)


def test_objects_fit_and_pickle():
    words = ["a" * i + "b" * j for i in range(5) for j in range(5)]
    kernel = kernels.FromFunction(_shared_counts)
    model = pickle.loads(pickle.dumps(fit(kernel, words, [[len(word)] for word in words])))
    assert model.predict(["abab"])[0, 0] == pytest.approx(4)
    assert deviation(model, ["abab"]) < 1e-3


def _shared_counts(a, b):
    return sum(a.count(letter) * b.count(letter) for letter in "ab")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"solver": "primal"}, "needs kernels.Linear"),
        ({"solver": "dense", "max_memory": "1MB"}, "needs 4.4 MB"),
        ({"max_memory": 1000}, "Raise max_memory"),
        ({"solver": "local", "filter": "nu", "regularization": Steps(3)}, "each patch"),
        ({"kernel": "precomputed", "X": np.tri(300)}, "symmetric"),
        ({"X": sparse.eye(300)}, "toarray"),
    ],
)
def test_bad_input_is_named(options, words):
    X, y, _ = table(300)
    with pytest.raises(InputError, match=words):
        fit(**{"kernel": MATERN, "X": X, "y": y} | options)
