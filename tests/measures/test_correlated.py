"""The Gaussian copula, against closed forms and samples."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import riesz
from riesz import Correlated, InputError
from riesz.files.archive import read_archive, write_archive
from riesz.points.sobol import sobol
from riesz.regression.vocabulary import put_together, take_apart

COIN = stats.bernoulli(0.5)
LOGNORMALS = {"a": stats.lognorm(0.5), "b": stats.lognorm(1, scale=3)}
SPREADS = np.sqrt(np.expm1(0.25) * np.expm1(1))


def product(X):
    return X[:, 0] * X[:, 1]


def mean_product(first, second, correlation):
    return first.mean() * second.mean() + correlation * first.std() * second.std()


@pytest.mark.parametrize("rho", [-0.45, 0.01, 0.5, 0.75])
@pytest.mark.parametrize(
    ("laws", "kind", "exact"),
    [
        (LOGNORMALS, "pearson", lambda rho: np.log1p(rho * SPREADS) / 0.5),
        (LOGNORMALS, "spearman", lambda rho: 2 * np.sin(np.pi * rho / 6)),
        (LOGNORMALS, "normal", lambda rho: rho),
        (riesz.Uniform([0, 5], [1, 9]), "pearson", lambda rho: 2 * np.sin(np.pi * rho / 6)),
        ([stats.norm(3, 2), stats.uniform()], "pearson", lambda rho: rho * np.sqrt(np.pi / 3)),
        ([stats.norm(), COIN], "pearson", lambda rho: rho * np.sqrt(np.pi / 2)),
        ([COIN, COIN], "pearson", lambda rho: np.sin(np.pi * rho / 2)),
    ],
)
def test_the_scores_have_the_correlation_of_the_closed_form(laws, kind, exact, rho):
    found = Correlated(laws, rho, kind).normal_correlation
    np.testing.assert_allclose(found, [[1, exact(rho)], [exact(rho), 1]], atol=1e-9)


def test_two_coins_that_nearly_always_agree():
    found = Correlated([COIN, COIN], 0.999).normal_correlation[0, 1]
    assert 2 / np.pi * np.arcsin(found) == pytest.approx(0.999, abs=1e-7)


@pytest.mark.parametrize("kind", ["pearson", "spearman"])
def test_points_of_any_laws_have_the_correlation_and_keep_their_laws(kind):
    laws = [
        stats.gamma(2),
        stats.poisson(3, loc=0.1),
        stats.triang(0.2),
        stats.geom(1e-3),
        stats.bernoulli(0.3),
        stats.zipf(9),
    ]
    wanted = 0.15 * np.outer(*[[1, 2, -1, 1, 1, 0.2]] * 2)
    np.fill_diagonal(wanted, 1)
    X = Correlated(laws, wanted, kind).from_unit(sobol(6, rng=0).points(0, 2**17))
    found = np.corrcoef((stats.rankdata(X, axis=0) if kind == "spearman" else X).T)
    np.testing.assert_allclose(found, wanted, atol=5e-3)
    np.testing.assert_allclose(X.mean(0), [law.mean() for law in laws], rtol=1e-3)


def test_rows_in_any_order_are_a_law():
    X = Correlated([riesz.Empirical([[5], [1], [2], [1]]), stats.norm()], 0.6).sample(
        10**5, np.random.default_rng(0)
    )
    assert np.corrcoef(X.T)[0, 1] == pytest.approx(0.6, abs=0.01)


@pytest.mark.parametrize(
    "laws",
    [
        list(LOGNORMALS.values()),
        [stats.uniform(1, 2), stats.beta(2, 3)],
        [stats.gamma(3), stats.poisson(2)],
        [stats.binom(5, 0.4), stats.poisson(2)],
    ],
)
def test_integrals_from_a_model_and_from_samples(laws):
    over, exact = Correlated(laws, 0.6), mean_product(*laws, 0.6)
    X = over.sample(300, np.random.default_rng(1))
    for result in (
        riesz.integrate(product, over, rtol=3e-3, rng=0),
        riesz.integrate_samples(X, product(X), over),
    ):
        assert result.converged
        assert abs(result.estimate - exact) < 2 * result.error


def test_samples_gain_from_the_surrogates_and_independent_ones_are_noticed():
    over = Correlated(LOGNORMALS, 0.6)
    X = over.sample(200, np.random.default_rng(0))
    result = riesz.integrate_samples(X, np.log(X).prod(1), over)
    assert result.estimate == pytest.approx(np.log1p(0.6 * SPREADS), abs=1e-8)
    X = over.inputs.sample(200, np.random.default_rng(0))
    with pytest.warns(riesz.ConvergenceWarning, match="do not follow"):
        riesz.integrate_samples(X, product(X), over)


def test_a_rare_event_is_sought_out():
    over = Correlated([stats.norm(100, 5), stats.bernoulli(1e-4)], 0.5, "normal")
    result = riesz.integrate(lambda X: X[:, 0] + 1e6 * X[:, 1], over, rng=0)
    assert result.converged
    assert result.estimate == pytest.approx(200, rel=2e-3)


@pytest.mark.parametrize("correlation", [0.1, 0.5, -0.7])
def test_so_is_one_that_depends_on_another(correlation):
    over = Correlated([stats.bernoulli(1e-5)] * 2, correlation, "normal")
    result = riesz.integrate(lambda X: 100 + 1e7 * X[:, 1], over, rtol=0.15, rng=0)
    assert result.converged
    assert abs(result.estimate - 200) < result.error


def test_an_input_that_depends_on_none_keeps_its_own_polynomials():
    matrix = [[1, 0, 0.5], [0, 1, 0], [0.5, 0, 1]]
    over = Correlated([stats.norm(), stats.binom(3, 0.5), stats.norm()], matrix)
    X = over.sample(100, np.random.default_rng(0))
    result = riesz.integrate_samples(X, X[:, 0] * X[:, 2] + X[:, 1] ** 2, over)
    assert result.estimate == pytest.approx(3.5, abs=1e-8)


def test_the_maps_invert_one_another():
    over = Correlated([stats.gamma(2), stats.uniform(), stats.lognorm(1)], 0.4)
    U = sobol(3, rng=0).points(0, 64)
    np.testing.assert_allclose(over.to_unit(over.from_unit(U)), U, atol=1e-12)


def test_kernel_means_allow_for_the_dependence():
    kernel, X = riesz.kernels.Gaussian(2.0), np.array([[1.0, -1.0]])
    exact = kernel.mean(X, riesz.Normal(0, [[1, 0.8], [0.8, 1]]))
    np.testing.assert_allclose(kernel.mean(X, Correlated([stats.norm()] * 2, 0.8)), exact)


def test_a_checkpoint_resumes_only_under_the_same_dependence(tmp_path):
    calls = []

    def model(X):
        calls.append(len(X))
        return product(X)

    def run(over):
        return riesz.integrate(model, over, rtol=0.01, rng=0, checkpoint=tmp_path / "runs")

    first = run(Correlated(LOGNORMALS, 0.5))
    calls.clear()
    assert run(pickle.loads(pickle.dumps(Correlated(LOGNORMALS, 0.5)))).estimate == first.estimate
    assert not calls
    for other in (Correlated(LOGNORMALS, 0.4), Correlated(LOGNORMALS, 0.5, "spearman")):
        with pytest.raises(InputError, match="measure"):
            run(other)


def test_it_is_stored_in_an_archive(tmp_path):
    over = Correlated([stats.gamma(2), stats.poisson(3)], 0.5, "spearman")
    write_archive(tmp_path / "a.riesz", over, take_apart)
    stored = read_archive(tmp_path / "a.riesz", lambda _, name, fields: put_together(name, fields))
    assert stored.describe() == over.describe()
    assert np.array_equal(stored.factor, over.factor)


def test_a_frame_is_matched_by_its_labels():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 3)), columns=list("cab")).corr()
    for given in (frame, frame.reset_index(drop=True)):
        over = Correlated(dict.fromkeys("abc", stats.norm()), given)
        assert over.names == ("a", "b", "c")
        assert over.correlation[0, 1] == pytest.approx(frame["a"]["b"])
    with pytest.raises(InputError, match="a column for each"):
        Correlated(dict.fromkeys("abd", stats.norm()), frame)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        # The ends are (exp(±σ₁σ₂) − 1) / SPREADS.
        ((LOGNORMALS, -0.7), r"'a' and 'b' cannot .* between -0\.5632 and 0\.9286"),
        (([COIN, stats.bernoulli(0.1)], 0.5, "spearman"), r"between -0\.3333 and 0\.3333"),
        (([stats.norm()] * 2, 1), "strictly between -1 and 1"),
        (([stats.norm()] * 3, -0.6), "^correlation is not positive definite"),
        (([stats.lognorm(1)] * 3, -0.3), "scores would need is not positive definite"),
        (([stats.cauchy(), COIN], 0.1), r"variance of inputs\[0\]"),
        (([stats.zipf(3), COIN], 0.1), "variance"),
        (([riesz.Uniform(1, 1), COIN], 0.1, "normal"), "is constant"),
        ((riesz.Box([0, 0], 1), 0.1), "Uniform in place of Box"),
        ((riesz.Sphere(3), 0.1), "one variable each"),
        ((LOGNORMALS, np.eye(3)), "shape"),
        ((LOGNORMALS, [[1, 0.5], [0, 1]]), "not symmetric"),
        ((LOGNORMALS, [[4, 1], [1, 2]]), "covariance"),
        ((LOGNORMALS, 0.5, "kendall"), "kind must be"),
    ],
)
def test_what_cannot_be_is_explained(arguments, message):
    with pytest.raises(InputError, match=message):
        Correlated(*arguments)
