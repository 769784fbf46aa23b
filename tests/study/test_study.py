"""A study's questions, against closed forms."""

import numpy as np
import pytest
from scipy import stats

import riesz
from riesz.study.questions.base import Interval, Question

ANGLES = [stats.uniform(-np.pi, 2 * np.pi)] * 3


def ishigami(x):
    return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


def holds(answer, truth, within):
    low, high = answer.interval
    assert np.shape(low) == np.shape(high) == np.shape(answer.estimate) == np.shape(truth)
    assert np.all((low <= truth) & (truth <= high)), (answer, truth)
    assert np.max(answer.error) < within
    assert answer.converged


@pytest.fixture(scope="module")
def study():
    return riesz.Study(ishigami, ANGLES, rng=0).run(128)


def test_the_variance_of_ishigamis_function_is_shared_as_published(study):
    own = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0])
    joint = 0.01 * np.pi**8 * (1 / 18 - 1 / 50)
    variance, pair = own.sum() + joint, np.array([1, 0, 1])
    holds(study.mean(), 3.5, 0.01)
    holds(study.std(), np.sqrt(variance), 0.02)
    indices = study.sobol()
    holds(indices.first, own / variance, 0.01)
    holds(indices.total, (own + joint * pair) / variance, 0.01)
    holds(indices.pairs, joint / variance * (np.outer(pair, pair) - np.diag(pair)), 0.01)
    holds(study.shapley(), (own + joint * pair / 2) / variance, 0.01)


def test_a_new_kind_of_question_needs_only_its_own_class():
    class MeanSquare(Question):
        name = "mean square"

        def estimate(self, analysis):
            _, rows, weights = analysis.plain
            value = rows**2 @ weights
            error = 3 * np.linalg.norm((rows**2 - value[:, None]) * weights, axis=1)
            return Interval(value, value - error, value + error, "runs")

    study = riesz.Study(lambda x: x, riesz.Uniform([0, 0], [1, 2]), rng=0)
    holds(study.ask(MeanSquare(), rtol=0.2), np.array([1, 4]) / 3, 0.2 * 4 / 3)
    assert 64 < study.n_evals < 1024


def test_quantiles_and_probabilities_of_a_lognormal_output():
    spreads = np.array([0.1, 0.2, 0.3])
    law = stats.lognorm(np.linalg.norm(spreads))
    inputs = {name: stats.lognorm(spread) for name, spread in zip("abc", spreads, strict=True)}
    study = riesz.Study(lambda x: x[:, 0] * x[:, 1] / x[:, 2], inputs, rng=0).run(40)
    levels = np.array([0.001, 0.5, 0.99])
    found = study.quantile(levels)
    np.testing.assert_allclose(found.estimate, law.ppf(levels), rtol=1e-3)
    holds(study.quantile(0.99), law.ppf(0.99), 2e-3)
    assert study.probability(below=0.8).estimate == pytest.approx(law.cdf(0.8), rel=1e-2)
    assert study.sobol().names == study.names == ("a", "b", "c")


@pytest.mark.parametrize("joined", [True, False])
def test_shapley_effects_of_a_correlated_sum(joined):
    # Owen and Prieur (2017): each of a pair gets half of what they share, ρ² of the other's own.
    rho, slopes = 0.6, np.array([1.0, 2.0, 1.5])
    matrix = np.array([[1, rho, 0], [rho, 1, 0], [0, 0, 1]])
    own = slopes**2
    pair = own[:2] * (1 - rho**2 / 2) + rho * slopes[0] * slopes[1] + own[1::-1] * rho**2 / 2
    truth = np.r_[pair, own[2]] / (slopes @ matrix @ slopes)
    if joined:
        inputs = riesz.Correlated([stats.lognorm(0.3)] * 3, matrix, kind="normal")
        study = riesz.Study(lambda x: np.log(x) @ slopes, inputs, rng=0)
    else:
        study = riesz.Study(lambda x: x @ slopes, riesz.Normal(np.zeros(3), matrix), rng=0)
    np.testing.assert_allclose(study.run(48).shapley().estimate, truth, atol=1e-4)
    with pytest.raises(riesz.InputError, match=r"independent inputs.*shapley\(\)"):
        study.sobol()


def test_shapley_effects_by_sampling_agree_with_those_by_expansion():
    def model(x):
        return np.sin(x[:, 0]) * np.exp(x[:, 1] / 3) + x[:, 2] * x[:, 0] ** 2 / 4

    apart, joined = riesz.Normal(np.zeros(3), 1), riesz.Correlated([stats.norm()] * 3, 1e-9)
    truth = riesz.Study(model, apart, rng=0).run(100).shapley().estimate
    holds(riesz.Study(model, joined, rng=0).run(100).shapley(), truth, 0.03)


def test_a_time_series_has_an_answer_at_each_time():
    times = np.linspace(0, 2, 40)
    study = riesz.Study(
        lambda x: x[:, :1] * times + np.exp(x[:, 1:] / 3) * times**2, riesz.Normal([0, 0], 1), rng=0
    ).run(32)
    variance = times**2 + times**4 * stats.lognorm(1 / 3).var()
    np.testing.assert_allclose(study.std().estimate, np.sqrt(variance), rtol=1e-3)
    first = study.sobol().first
    assert first.estimate.shape == first.interval[0].shape == (2, 40)
    np.testing.assert_allclose(first.estimate[0, 1:], times[1:] ** 2 / variance[1:], atol=1e-3)
    assert first.converged
    assert study.quantile(0.9).error.max() < 0.2
    assert study.predict(np.zeros((3, 2))).shape == (3, 40)


@pytest.mark.parametrize(("gain", "offset"), [(1e170, 0), (1e-170, 0), (-1, 1e9)])
def test_the_units_of_the_output_change_nothing(gain, offset):
    study = riesz.Study(lambda x: offset + gain * x.prod(1), riesz.Normal([1, 1], 1), rng=0).run(40)
    assert study.std().estimate == pytest.approx(abs(gain) * np.sqrt(3), rel=1e-5)
    np.testing.assert_allclose(study.sobol().total.estimate, 2 / 3, rtol=1e-5)


def test_noise_counts_in_the_deviation_and_the_quantile():
    noise = np.random.default_rng(0)
    study = riesz.Study(
        lambda x: x[:, 0] + noise.normal(size=len(x)), riesz.Normal([0, 0], 1), rng=0
    ).run(200)
    holds(study.std(), np.sqrt(2), 0.25)
    holds(study.quantile(0.95), np.sqrt(2) * stats.norm.ppf(0.95), 0.7)
    holds(study.sobol().first, np.array([0.5, 0]), 0.4)
    X = noise.normal(size=(1000, 2))
    low, high = study.predict_interval(X)
    y = X[:, 0] + noise.normal(size=1000)
    assert 0.92 < np.mean((low < y) & (y < high)) < 0.995


def test_a_jump_is_allowed_for():
    chance = stats.norm.sf(0.7)
    for seed in range(3):
        study = riesz.Study(
            lambda x: x.sum(1) > 0.7 * np.sqrt(2), riesz.Normal([0, 0], 1), rng=seed
        )
        holds(study.run(64).std(), np.sqrt(chance * (1 - chance)), 0.1)


def test_what_the_runs_cannot_bound_is_flagged():
    with pytest.warns(riesz.ConvergenceWarning, match="cannot bound"):
        heavy = riesz.Study(lambda x: x.sum(1), [stats.cauchy(), stats.norm()], rng=0).run(64).std()
    assert (heavy.status, heavy.interval[1]) == ("heavy_tailed", np.inf)
    with pytest.warns(riesz.ConvergenceWarning, match="Nothing varied"):
        flat = riesz.Study(lambda x: 0 * x[:, 0] + 2, riesz.Box(0, 1), rng=0).run(32).std()
    assert (flat.status, flat.estimate) == ("flat", 0)
    assert flat.interval[1] > 0


def test_a_tolerance_is_met_or_reported():
    study = riesz.Study(ishigami, ANGLES, rng=0)
    with pytest.warns(riesz.ConvergenceWarning, match="times the tolerance after 40 runs"):
        assert study.std(rtol=1e-4, max_evals=40).status == "max_evals"
    assert study.sobol(atol=0.02).total.error.max() <= 0.02
    spent = study.n_evals
    assert study.std(rtol=0.05).converged
    assert study.n_evals == spent < 256


def test_the_mean_is_that_of_integrate():
    alone = riesz.integrate(ishigami, ANGLES, rtol=1e-3, rng=0)
    study = riesz.Study(ishigami, ANGLES, rng=0).run(32)
    found = study.mean(rtol=1e-3)
    assert (found.estimate, found.n_evals) == (alone.estimate, alone.n_evals)
    assert study.mean().error <= found.error
    assert len(np.unique(study.run(2 * study.n_evals).points, axis=0)) == study.n_evals

    X = np.random.default_rng(0).uniform(-np.pi, np.pi, (60, 3))
    told = riesz.Study(None, ANGLES).add(X, ishigami(X)).mean()
    assert told.interval == riesz.integrate_samples(X, ishigami(X), ANGLES).interval


def test_main_effects_and_left_out_predictions(study):
    x, effect = study.main_effects()[1]
    np.testing.assert_allclose(effect, 7 * np.sin(x) ** 2, atol=0.06)
    values, predicted = study.left_out()
    assert 0 < np.median(np.abs(values - predicted)) < 0.05


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda study: riesz.Study(ishigami, ANGLES).mean(), "0 runs.*Call run"),
        (lambda study: riesz.Study(None, ANGLES).run(8), "no model"),
        (lambda study: riesz.Study(ishigami, riesz.Box(0, np.inf)), "no probability law"),
        (lambda study: riesz.Study(ishigami, ANGLES).std(rtol=1, max_evals=3), "max_evals is 3"),
        (lambda study: study.quantile(99), "between 0 and 1"),
        (lambda study: study.std(rtol=-1), "rtol"),
        (lambda study: study.add(np.zeros((2, 3)), np.zeros(3)), "one row of each"),
        (lambda study: study.add(np.zeros((2, 3)), np.zeros((2, 2))), "same shape"),
        (lambda study: study.predict(np.zeros((2, 4))), "3 inputs"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(study, call, message):
    with pytest.raises(riesz.InputError, match=message):
        call(study)
    assert study.n_evals == 128
