"""Answers from runs that were not made for them: grids, and those that another question chose."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtr

import riesz
from riesz.study.emulator import grids, weights
from riesz.study.runs.table import CHOSEN


def covers(answer, truth):
    return np.all((answer.interval[0] <= truth) & (truth <= answer.interval[1]))


def excess(limit):
    """The mean and the variance of max(z − limit, 0) for a standard normal z."""
    density, tail = stats.norm.pdf(limit), ndtr(-limit)
    mean = density - limit * tail
    return mean, (1 + limit**2) * tail - limit * density - mean**2


@pytest.mark.parametrize("count", [3, 4])
def test_a_grid_leaves_doubt_between_its_values(count):
    def model(X):
        return np.exp(2 * X[:, 0]) + np.sqrt(X[:, 1]) + X[:, 2]

    means = np.array([(np.e**2 - 1) / 2, 2 / 3, 1 / 2])
    variances = np.array([(np.e**4 - 1) / 4, 1 / 2, 1 / 3]) - means**2
    X = np.array(list(product(np.linspace(0, 1, count), repeat=3)))
    study = riesz.Study(None, [stats.uniform()] * 3, rng=0).add(X, model(X))
    assert covers(study.mean(), means.sum())
    assert covers(study.std(), variances.sum() ** 0.5)
    assert study.mean().error < 0.5
    fresh = np.random.default_rng(0).random((200, 3))
    low, high = study.predict_interval(fresh)
    assert np.mean((low <= model(fresh)) & (model(fresh) <= high)) > 0.85


def test_the_doubts_on_a_grid_are_the_distances_from_the_chords():
    X, values = np.random.default_rng(0).random((50, 2)), np.array([0, 0.1, 0.4, 0.5, 0.8, 1])
    even, odd = grids.doubts(lambda X: X[:, 0] * X[:, 1] ** 3, X, 1, values)
    x, t = X.T
    np.testing.assert_allclose(even, x * (np.interp(t, values, values**3) - t**3))
    np.testing.assert_allclose(odd, -even * np.sign(np.prod(t[:, None] - values[1:-1], axis=1)))


@pytest.mark.parametrize(
    ("X", "words"),
    [
        (np.kron(np.eye(3), np.linspace(-1, 1, 10)[:, None]), r"never vary x\[0\] and x\[1\]"),
        (np.array(list(product([-1.0, 1.0], repeat=5))), "only two values"),
    ],
)
def test_a_design_that_is_blind_to_an_effect_is_flagged_until_more_runs_are_made(X, words):
    def model(X):
        return X[:, 0] * X[:, 1] + X[:, 2] ** 2

    study = riesz.Study(model, [stats.uniform(-1, 2)] * X.shape[1], rng=0).add(X, model(X))
    with pytest.warns(riesz.ConvergenceWarning, match=words):
        assert study.std().status == "mismatch"
    assert study.std(rtol=0.05).estimate == pytest.approx(0.2**0.5, rel=0.05)


def test_what_only_a_search_has_met_counts_in_later_answers():
    def model(X):
        return np.maximum(X.sum(1) / np.sqrt(3) - 3, 0)

    study, (mean, variance) = riesz.Study(model, [stats.norm()] * 3, rng=3), excess(3)
    study.probability(above=0.5, rtol=0.1)
    assert not study.values[:16].any()
    assert covers(study.mean(), mean)
    assert covers(study.std(), variance**0.5)
    assert covers(study.shapley(), 1 / 3)


def test_a_penalty_that_the_design_missed_refutes_its_plain_deviation():
    def model(X):
        return X[:, 0] + 1000 * np.maximum(X[:, 1] - 3.5, 0)

    study = riesz.Study(model, [stats.norm()] * 2, rng=0)
    study.probability(above=5, rtol=0.1)
    assert covers(study.std(), np.sqrt(1 + 1e6 * excess(3.5)[1]))


def test_a_lone_far_run_stands_for_the_half_space_from_midway():
    Z = np.array([[0, 1], [2, 0], [4, 0], [0, -3.0]])
    np.testing.assert_allclose(weights.outposts(Z, np.arange(4) > 1), ndtr([-3, -1.5]))


def test_a_search_does_not_spoil_other_answers():
    study = riesz.Study(lambda X: X.sum(1), [stats.norm()] * 2, rng=0).run(32)
    before = study.probability(above=0.3).error
    study.probability(above=6, rtol=0.1)
    assert study.probability(above=0.3).error < 3 * before


def test_a_search_among_counts_repeats_no_run_and_gives_a_far_quantile():
    study = riesz.Study(lambda X: X.sum(1), [stats.poisson(3), stats.poisson(2)], rng=1)
    study.probability(above=14, rtol=0.1)
    chosen = study.points[study.experiment.table.places == CHOSEN]
    assert len(np.unique(chosen, axis=0)) == len(chosen) > 8
    assert covers(study.quantile(0.999), stats.poisson(5).ppf(0.999))


def test_runs_for_finite_differences_count_as_one():
    def model(X):
        return np.abs(X[:, 0]) + np.sin(2 * X[:, 1]) + X[:, 2]

    X = np.random.default_rng(0).standard_normal((40, 1, 3)) + 1e-4 * np.eye(4, 3)
    X = X.reshape(-1, 3)
    study = riesz.Study(None, [stats.norm()] * 3, rng=0).add(X, model(X))
    assert len(study.left_out()[0]) <= 42
    assert covers(study.mean(), np.sqrt(2 / np.pi))
    assert covers(study.std(), np.sqrt(2.5 - 2 / np.pi))
    assert study.std().error < 0.5


def test_a_search_does_not_trust_a_grid():
    def wave(x):
        return np.exp(np.sin(2 * x))

    def model(X):
        return wave(X[:, 0]) + X[:, 1]

    nodes, shares = np.polynomial.hermite_e.hermegauss(150)
    truth = ndtr(wave(nodes) - 5.5) @ shares / shares.sum()
    X = np.array(list(product(np.linspace(-4, 4, 7), repeat=2)))
    study = riesz.Study(model, [stats.norm()] * 2, rng=0).add(X, model(X))
    assert covers(study.probability(above=5.5), truth)
    assert study.probability(above=5.5, rtol=0.1).estimate == pytest.approx(truth, rel=0.1)


def test_a_count_that_no_run_has_given_may_lie_just_beyond_the_limit():
    study = riesz.Study(lambda X: X.sum(1), [stats.poisson(3), stats.poisson(2)], rng=0)
    answer = study.probability(above=14, rtol=0.1, max_evals=300)
    assert answer.converged
    assert answer.estimate == pytest.approx(stats.poisson(5).sf(14), rel=0.1)
