"""Runs that fail are kept, located and allowed for."""

import numpy as np
import pytest
from scipy import stats

import riesz
from riesz.study.failures import described


@pytest.mark.filterwarnings("ignore::riesz.ConvergenceWarning")
@pytest.mark.parametrize("event", [True, False])
def test_samples_that_fail_where_the_output_is_large_still_cover(event):
    truth = 0.01 if event else np.exp(0.5)
    for seed in range(4 if event else 1):
        X = np.random.default_rng(seed).normal(size=(600, 3))
        z = X.sum(1) / np.sqrt(3)
        y = 1.0 * (z > stats.norm.isf(0.01)) if event else np.exp(z)
        y[z + 0.3 * X[:, 0] > 2.6] = np.nan
        result = riesz.integrate_samples(X, y, riesz.Normal(np.zeros(3), 1))
        assert result.interval[0] < truth < result.interval[1] < 10 * truth
        assert f"{np.isnan(y).sum()} of 600 runs failed" in result.message


INPUTS = {"load": stats.norm(), "width": stats.uniform()}


def whole(x):
    return x[..., 0] + x[..., 1]


def fragile(x):
    if x[0] > 2:
        raise TimeoutError("no convergence")
    return whole(x)


def test_a_study_goes_on_and_says_where_it_failed():
    study = riesz.Study(fragile, INPUTS, vectorized=False, rng=0).run(128)
    np.testing.assert_array_equal(study.failed, study.points[:, 0] > 2)
    np.testing.assert_array_equal(study.failed, np.isnan(study.values))
    assert "TimeoutError (no convergence)" in study.mean().message
    assert "where load ≥ 2" in study.std().message

    # The same runs would come from a model that is far lower, or higher, wherever they failed.
    X = np.random.default_rng(0).normal(size=10**6), np.random.default_rng(1).random(10**6)
    for hidden in (-2.5, 3.5):
        y = np.where(X[0] > 2, hidden, sum(X))
        for answer, truth in (
            (study.mean(), y.mean()),
            (study.std(), y.std()),
            (study.quantile(0.99), np.quantile(y, 0.99)),
        ):
            assert answer.interval[0] <= truth <= answer.interval[1] < np.inf, answer

    before, points = study.std().error, study.points
    study.model = whole
    assert not study.retry_failed().failed.any()
    np.testing.assert_array_equal(study.points, points)
    assert study.std().error < before / 1000


@pytest.mark.parametrize("question", ["mean", "std"])
def test_a_tolerance_that_failures_rule_out_is_soon_given_up(question):
    study = riesz.Study(fragile, INPUTS, vectorized=False, rng=0)
    with pytest.warns(riesz.ConvergenceWarning, match="retry_failed"):
        assert getattr(study, question)(rtol=1e-3).status == "failed"
    assert study.n_evals <= 256


@pytest.mark.parametrize("ask", [lambda s: s.run(500), lambda s: s.mean(rtol=1e-3)])
def test_a_model_that_always_fails_stops_the_study(ask):
    calls = []

    def broken(x):
        calls.append(x)
        raise OSError("no licence")

    study = riesz.Study(broken, INPUTS, vectorized=False)
    with pytest.raises(riesz.EvaluationError, match="no licence"):
        ask(study)
    assert (len(calls), study.n_evals) == (16, 0)


def test_a_checkpoint_repeats_a_failure_only_on_request(tmp_path):
    calls = []

    def repaired(x):
        calls.append(x)
        return whole(x)

    options = {"vectorized": False, "checkpoint": tmp_path / "runs"}
    first = riesz.Study(fragile, INPUTS, **options).run(32)
    study = riesz.Study(repaired, INPUTS, **options).run(32)
    assert (len(calls), study.reasons) == (0, first.reasons)
    study.retry_failed()
    assert not riesz.Study(repaired, INPUTS, **options).run(32).failed.any()
    assert len(calls) == first.failed.sum() > 0


def test_failures_at_random_are_given_no_place():
    rng = np.random.default_rng(0)
    notes = [described(rng.random((200, 3)), rng.random(200) < 0.1, "abc") for _ in range(100)]
    assert sum("lie where" in note for note in notes) <= 3


def test_a_failure_at_a_point_that_a_question_chose_is_allowed_for():
    study = riesz.Study(whole, INPUTS, rng=0).run(32)
    before = study.std().error
    study.model = lambda x: np.full(len(x), np.nan)
    study.experiment.evaluate(np.array([[1.0, 0.5]]))
    assert study.std().error > 100 * before
