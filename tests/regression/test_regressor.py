import numpy as np
import pytest
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

from riesz import InputError, SpectralRegressor, Steps
from riesz.kernels import FromFunction, Gaussian, Linear, Matern
from tests.regression.tables import NOISE, rms, wave

X, Y = wave(120)
X_NEW, TRUTH = wave(300, seed=1, noise=0)


@pytest.fixture(scope="module")
def model():
    return SpectralRegressor().fit(X, Y)


def test_a_given_kernel_and_lambda_are_kernel_ridge_with_weights_and_repeats():
    rows = np.r_[:120, :30]
    weights = np.random.default_rng(0).integers(4, size=150)
    ours = SpectralRegressor(Gaussian(0.5), regularization=1e-3, fit_intercept=False)
    peer = KernelRidge(alpha=1e-3 * weights.sum(), kernel="rbf", gamma=2)
    found, expected = (m.fit(X[rows], Y[rows], weights).predict(X_NEW) for m in (ours, peer))
    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize("y", [Y, np.column_stack([Y, 5 - Y**2])], ids=["one", "two"])
def test_the_linear_kernel_is_ridge(form, y):
    ours = SpectralRegressor(Linear(), regularization=0.1).fit(form(X), y)
    peer = Ridge(alpha=0.1 * len(X)).fit(X, y)
    np.testing.assert_allclose(ours.coef_, peer.coef_, atol=1e-7, strict=True)
    np.testing.assert_allclose(ours.intercept_, peer.intercept_, atol=1e-7)
    np.testing.assert_allclose(ours.predict(form(X_NEW)), peer.predict(X_NEW), atol=1e-7)


def test_the_learned_kernel_is_an_ordinary_kernel(model):
    again = SpectralRegressor(model.kernel_, regularization=model.regularization_).fit(X, Y)
    np.testing.assert_allclose(again.predict(X_NEW), model.predict(X_NEW), atol=1e-6)
    assert rms(model.predict(X_NEW) - TRUTH) < 0.6 * NOISE
    assert model.held_out_error_ == pytest.approx(1.1 * NOISE, rel=0.25)
    assert 4 < model.effective_dimension_ < 40
    assert not hasattr(model, "coef_")


def test_a_learned_kernel_fits_more_rows_beyond_its_first_range():
    x = np.linspace(0, 20, 160)[:, None]
    y = np.sin(x[:, 0]) + np.random.default_rng(0).normal(0, 0.05, 160)
    first = SpectralRegressor().fit(x[:80], y[:80])
    assert rms(SpectralRegressor(first.kernel_).fit(x, y).predict(x) - np.sin(x[:, 0])) < 0.05


@pytest.mark.parametrize(
    "filter", ["iterated_tikhonov", "cutoff", "landweber", "nu", "conjugate_gradient"]
)
def test_every_filter_fits_a_learned_kernel_and_gives_intervals(filter):
    model = SpectralRegressor(filter=filter).fit(X, Y)
    assert rms(model.predict(X_NEW) - TRUTH) < 0.8 * NOISE
    (low, high), (_, y) = model.predict_interval(X_NEW), wave(300, seed=1)
    assert 0.87 < np.mean((low < y) & (y < high)) < 1


def test_a_precomputed_matrix_may_have_repeated_and_weightless_rows():
    rows, weights, kernel = np.r_[:120, :120], np.arange(240) % 7, Matern(2.5)
    direct = SpectralRegressor(kernel).fit(X[rows], Y[rows], weights)
    given = SpectralRegressor("precomputed").fit(kernel(X[rows]), Y[rows], weights)
    found = given.predict(kernel(X_NEW, X[rows]))
    np.testing.assert_allclose(found, direct.predict(X_NEW), atol=1e-5)


def test_weights_that_only_say_what_matters_do_not_spoil_the_kernel():
    model = SpectralRegressor().fit(X, Y, np.random.default_rng(0).lognormal(size=120))
    assert rms(model.predict(X_NEW) - TRUTH) < 0.65 * NOISE


def test_inputs_may_be_strings():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abc"), rng.integers(2, 9))) for _ in range(40)]
    kernel = FromFunction(lambda s, t: sum(s.count(c) * t.count(c) for c in "abc"))
    model = SpectralRegressor(kernel).fit(words, [w.count("a") - 2 * w.count("c") for w in words])
    np.testing.assert_allclose(model.predict(["aaab", "cc"]), [3, -4], atol=1e-3)


def test_the_fit_is_the_same_on_any_number_of_threads():
    predictions = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            predictions.append(SpectralRegressor().fit(*wave(600)).predict(X_NEW))
    np.testing.assert_array_equal(*predictions)


def test_a_progress_bar_goes_to_standard_error(capsys):
    SpectralRegressor(Matern(), progress=True).fit(X, Y)
    printed = capsys.readouterr()
    assert "Fitting" in printed.err
    assert not printed.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "rbf"}, "kernel.*'auto', 'precomputed', not 'rbf'"),
        ({"kernel": Gaussian}, "kernel"),
        ({"kernel": np.eye(3)}, "kernel"),
        ({"kernel": "precomputed"}, "square"),
        ({"filter": "ridge"}, "filter.*'tikhonov'"),
        ({"regularization": -1}, "regularization"),
        ({"regularization": Steps(3)}, "no meaning"),
        ({"solver": "fast"}, "solver"),
        ({"max_memory": "lots"}, "max_memory"),
        ({"device": "gpu"}, "device"),
        ({"fit_intercept": "yes"}, "fit_intercept"),
        ({"random_state": -1}, "random_state"),
        ({"progress": "yes"}, "progress"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        SpectralRegressor(**options).fit(X, Y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.where(X[7, 2] == X, np.nan, X), Y), "X holds NaN at row 7, column 2"),
        ((np.ma.masked_equal(X, X[7, 2]), Y), "X holds NaN at row 7, column 2"),
        ((X, np.where(Y[5] == Y, np.inf, Y)), "y holds inf at row 5"),
        ((X, Y[1:]), "X has 120 rows and y has 119"),
        ((X, ["high"] * 120), "y must be"),
        ((X[:, 0], Y), "Reshape"),
        ((X[:0], Y[:0]), "0 sample"),
        ((sparse.csr_array(X), Y), "sparse.*Linear"),
        ((X, Y, -np.ones(120)), "negative"),
        ((X, Y, np.ones(3)), "sample_weight has shape"),
    ],
)
def test_bad_data_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        SpectralRegressor().fit(*arguments)


def test_bad_rows_to_predict_are_named(model):
    with pytest.raises(InputError, match=r"X has 2 features.*expecting 3"):
        model.predict(X[:, :2])
    with pytest.raises(InputError, match="confidence"):
        model.predict_interval(X, 95)


@pytest.mark.parametrize("options", [{"max_memory": "10kB"}, {"solver": "primal"}])
def test_what_cannot_be_solved_is_refused_before_the_kernel_is_learned(options, monkeypatch):
    monkeypatch.delattr("riesz.regression.learning.search.climb")
    with pytest.raises(InputError, match=next(iter(options))):
        SpectralRegressor(**options).fit(X, Y)
