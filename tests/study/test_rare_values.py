"""Discrete inputs with rare values, and models that no point has checked."""

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad

import riesz
from tests.coverage import assert_covers

pytestmark = pytest.mark.filterwarnings("ignore::riesz.ConvergenceWarning")
COST = stats.norm(100, 5)
LISTED = stats.rv_discrete(values=([0, 1, 7], [0.98, 0.0199, 0.0001]))()


@pytest.mark.parametrize(
    ("laws", "penalty", "exact"),
    [
        ([stats.bernoulli(0.01)], lambda k: 1e4 * k[:, 0], 100),
        ([stats.bernoulli(1e-5)], lambda k: 3e6 * k[:, 0], 30),
        ([stats.bernoulli(0.999)], lambda k: 5e4 * (1 - k[:, 0]), 50),
        ([stats.bernoulli(0.02), stats.bernoulli(0.003)], lambda k: 1e6 * k.prod(1), 60),
        ([LISTED], lambda k: 1e4 * k[:, 0] ** 2, 248),
        ([stats.poisson(0.05)], lambda k: 1e5 * (k[:, 0] >= 2), 1e5 * stats.poisson(0.05).sf(1)),
        ([stats.bernoulli(0.1)] * 3, lambda k: 1e5 * k.prod(1), 100),
    ],
    ids=["rare", "very rare", "nearly sure", "two", "listed", "counts", "three"],
)
def test_a_rare_value_that_matters_is_found(laws, penalty, exact):
    def run(seed):
        return riesz.integrate(lambda x: x[:, 0] + penalty(x[:, 1:]), [COST, *laws], rng=seed)

    results = assert_covers(run, 100 + exact)
    assert all(r.converged for r in results)
    assert np.median([r.n_evals for r in results]) <= 256


def test_a_rare_value_of_a_law_with_a_long_tail():
    def run(seed):
        over = [COST, stats.zipf(7)]
        return riesz.integrate(lambda x: x[:, 0] + 1e4 * (x[:, 1] > 1), over, rtol=0.2, rng=seed)

    assert_covers(run, 100 + 1e4 * stats.zipf(7).sf(1))


@pytest.mark.parametrize(("rows", "hits"), [(100, [41]), (5000, range(7, 5000, 500))])
def test_a_rare_value_among_the_rows_of_a_table(rows, hits):
    losses = 1e4 * np.isin(np.arange(rows), hits)
    over = [COST, riesz.Empirical(losses)]
    exact = 100 + losses.mean()
    assert_covers(
        lambda seed: riesz.integrate(lambda x: x.sum(1), over, rtol=0.02, rng=seed), exact
    )


@pytest.mark.parametrize("law", [stats.bernoulli(0.01), stats.poisson(0.3)], ids=["two", "counts"])
def test_the_runs_of_a_stratified_integral_can_be_used_again(law):
    def run(seed):
        options = {"rtol": 0, "max_evals": 64, "rng": seed}
        first = riesz.integrate(lambda x: x @ [1, 1e4], [COST, law], **options)
        return riesz.integrate_samples(first.points, first.values, [COST, law])

    assert all(r.converged for r in assert_covers(run, 100 + 1e4 * law.mean()))


def test_a_rare_value_in_a_likelihood():
    def run(seed):
        over = [stats.norm(), stats.bernoulli(1e-3)]
        return riesz.integrate(lambda x: x @ [0.5, 8], over, log=True, rtol=1e-2, rng=seed)

    assert_covers(run, 0.125 + np.log(0.999 + 1e-3 * np.exp(8)))


@pytest.mark.parametrize("hits", [0, 1, 2, 3])
def test_samples_with_few_hits_are_right_or_flagged(hits):
    for seed in range(4):
        X = np.column_stack([COST.rvs(100, random_state=seed), np.arange(100) < hits])
        result = riesz.integrate_samples(X, X @ [1, 1e4], [COST, stats.bernoulli(0.01)])
        assert abs(result.estimate - 200) <= result.error
        assert result.converged == np.isfinite(result.error)
        assert ("never vary input 1" in result.message) == (hits == 0)


def without_the_far_end(seed, profile):
    rng = np.random.default_rng(seed)
    direction, X = stats.uniform_direction(8).rvs(random_state=rng), rng.normal(size=(300, 8))
    X = X[X @ direction <= 2.17]
    return riesz.integrate_samples(X, profile(X @ direction), riesz.Normal(np.zeros(8), 1))


def test_a_model_that_runs_wild_beyond_the_rows_is_not_believed():
    def profile(t):
        return 1 + np.tanh(4 * (t - 1.5))

    exact = quad(lambda t: profile(t) * stats.norm.pdf(t), -9, 9)[0]
    results = [without_the_far_end(seed, profile) for seed in range(10)]
    assert all(0 < r.estimate < 2 for r in results)
    assert sum(abs(r.estimate - exact) > r.error for r in results) <= 1


def test_a_probability_from_such_rows_is_a_probability():
    results = [without_the_far_end(seed, lambda t: 1.0 * (t > 1.5)) for seed in range(20)]
    assert all(0 < r.estimate < 0.15 for r in results)
    assert sum(abs(r.estimate - stats.norm.sf(1.5)) > r.error for r in results) <= 2
