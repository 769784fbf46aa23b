"""Failure probabilities and far quantiles, against closed forms."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtr, ndtri

import riesz
from riesz.kernels.polynomials import Polynomials
from riesz.study.rare import planes, shifts
from riesz.study.rare.axes import axes_of
from riesz.study.rare.draws import Draws
from riesz.study.rare.event import Event
from riesz.study.rare.margin import by_priority
from riesz.study.rare.probes import Reach
from riesz.study.rare.splitting import Splitting
from riesz.study.rare.surface import learn
from riesz.surrogates.design import Design

pytestmark = pytest.mark.filterwarnings("ignore::riesz.ConvergenceWarning")


def normal(dim):
    return riesz.Normal(np.zeros(dim), 1)


def plane(X):
    return X.sum(1) / np.sqrt(X.shape[1])


def holds(answer, truth):
    """Within 1.7 half-widths, which a 95% interval misses once in a thousand times."""
    low, high = (answer.estimate + 1.7 * (end - answer.estimate) for end in answer.interval)
    return np.all((low <= truth) & (truth <= high))


def test_a_ratio_of_correlated_lognormals_takes_few_runs():
    inputs = riesz.Correlated([stats.lognorm(0.1), stats.lognorm(0.2)], 0.5, kind="normal")
    study = riesz.Study(lambda X: X[:, 0] / X[:, 1], inputs, rng=0)
    answer = study.probability(below=0.45, rtol=0.1)
    assert answer.converged
    assert answer.n_evals <= 64
    assert answer.error <= 0.1 * answer.estimate
    assert holds(answer, ndtr(np.log(0.45) / np.sqrt(0.03)))
    assert study.probability(below=0.45, rtol=0.1).n_evals == answer.n_evals


def test_a_region_that_nothing_near_the_centre_shows_is_found():
    def model(X):
        return np.maximum(X[:, 0] - 4.5, 10 * (-plane(X[:, 1:]) - 4.2))

    truth = ndtr(-4.5) + ndtr(-4.2)
    study = riesz.Study(model, normal(4), rng=1).run(32)
    assert (study.values < 0).all()
    assert study.probability(above=0).interval[1] > truth
    answer = study.probability(above=0, rtol=0.1)
    assert answer.converged
    assert answer.n_evals <= 264
    assert holds(answer, truth)


def test_chosen_runs_do_not_bias_the_mean():
    study = riesz.Study(lambda X: np.exp(plane(X) / 2), normal(3), rng=0)
    study.probability(above=7, rtol=0.1)
    assert study.values.mean() > 2
    assert holds(mean := study.mean(), np.exp(1 / 8))
    assert mean.error < 0.1


def test_a_likely_event_is_found_by_its_opposite():
    answer = riesz.Study(plane, normal(2), rng=0).probability(below=4, atol=5e-6)
    assert answer.converged
    assert holds(answer, ndtr(4))


def test_discrete_and_constant_inputs():
    inputs = [stats.bernoulli(0.01), stats.norm(), stats.randint(3, 4)]
    study = riesz.Study(lambda X: 2 * X[:, 0] + X[:, 1] + X[:, 2], inputs, rng=0)
    answer = study.probability(above=7, rtol=0.1)
    assert answer.converged
    assert answer.n_evals <= 120
    assert holds(answer, 0.99 * ndtr(-4) + 0.01 * ndtr(-2))


def test_each_output_has_its_own_limit():
    study = riesz.Study(lambda X: np.c_[X[:, 0], plane(X)], normal(2), rng=0)
    answer = study.probability(above=[3, 4], rtol=0.1)
    assert answer.converged
    assert holds(answer, ndtr([-3, -4]))
    with pytest.raises(riesz.InputError, match="one for each output"):
        study.probability(above=[1, 2, 3])


def test_a_limit_that_cannot_be_passed_ends_the_search():
    answer = riesz.Study(plane, riesz.Uniform([0, 0], 1), rng=0).probability(above=2, rtol=0.1)
    assert (answer.status, answer.estimate) == ("zero", 0)
    assert answer.n_evals <= 120
    assert "atol" in answer.message


def test_the_budget_is_kept():
    answer = riesz.Study(plane, normal(6), rng=0).probability(above=4, rtol=0.1, max_evals=30)
    assert (answer.status, answer.n_evals) == ("max_evals", 30)
    assert holds(answer, ndtr(-4))


def test_batches_and_results_do_not_depend_on_the_workers(tmp_path):
    sizes, path = [], tmp_path / "runs.ckpt"

    def model(X):
        sizes.append(len(X))
        return plane(X)

    def answer(**options):
        return riesz.Study(model, normal(3), rng=2, **options).probability(above=4, rtol=0.1)

    alone = answer()
    assert all(size % 8 == 0 for size in sizes)
    with ThreadPoolExecutor(3) as pool:
        assert answer(executor=pool, checkpoint=path).interval == alone.interval
    sizes.clear()
    assert answer(checkpoint=path).interval == alone.interval
    assert not sizes


def test_ask_and_tell_through_a_file(tmp_path):
    study, path = riesz.Study(None, normal(2), rng=0), tmp_path / "study.riesz"
    for _ in range(6):
        X = study.suggest(16).round(4)
        study.save(path)
        study = riesz.load(path).add(X, plane(X))
        if (answer := study.probability(above=4.5, rtol=0.1)).converged:
            break
    assert answer.converged
    assert holds(answer, ndtr(-4.5))
    assert holds(study.mean(), 0)


def test_runs_that_fail_by_chance_do_not_stop_the_search():
    def model(X):
        return np.where(X[:, 0] * 1e6 % 1 < 0.08, np.nan, plane(X))

    study = riesz.Study(model, normal(3), rng=0)
    answer = study.probability(above=4, rtol=0.1)
    assert study.failed.sum() >= 2
    assert answer.converged
    assert holds(answer, ndtr(-4))


def test_a_region_where_runs_fail_may_lie_on_either_side():
    study = riesz.Study(lambda X: np.where(X[:, 1] > 3, np.nan, X[:, 0]), normal(2), rng=0)
    answer = study.probability(above=3.5, rtol=0.1)
    assert answer.status == "failed"
    assert answer.n_evals <= 300
    assert answer.interval[0] <= ndtr(-3.5) < ndtr(-3.5) + ndtr(-3) <= answer.interval[1] < 0.01


def test_a_noisy_model_is_sampled_and_its_draws_are_saved(tmp_path, monkeypatch):
    monkeypatch.setattr("riesz.study.search.pursuit.FEWEST_FOR_SURFACE", 48)
    noise = np.random.default_rng(0)
    study = riesz.Study(lambda X: plane(X) + noise.normal(0, 0.5, len(X)), normal(2), rng=0)
    answer = study.probability(above=4, rtol=0.25)
    assert (answer.converged, answer.method) == (True, "importance")
    assert holds(answer, ndtr(-4 / np.sqrt(1.25)))
    study.save(tmp_path / "study.riesz")
    assert riesz.load(tmp_path / "study.riesz").probability(above=4).interval == answer.interval


def test_many_inputs_are_split():
    answer = riesz.Study(plane, normal(50), rng=0).probability(above=3, rtol=0.3)
    assert (answer.converged, answer.method) == (True, "splitting")
    assert holds(answer, ndtr(-3))


def test_a_far_quantile():
    study = riesz.Study(lambda X: np.exp(plane(X) / 4), normal(4), rng=0)
    answer = study.quantile(1e-5, rtol=0.01)
    assert answer.converged
    assert answer.n_evals <= 120
    assert holds(answer, np.exp(ndtri(1e-5) / 4))


def test_splitting_is_unbiased_and_its_interval_holds():
    rng, values, event = np.random.default_rng(0), [], Event(0, 1, 3.0)

    def run(Z):
        values.extend(np.abs(Z[:, 0]))
        return len(values) - len(Z) + np.arange(len(Z)), np.abs(Z[:, 0])

    sampler = Splitting(run, event, 2, 10**6, rng)
    draws = [sampler.draw(1000, 10**6) for _ in range(200)]
    seen = np.array(values)
    value, low, high = np.transpose([each.bounds(seen, event, 0.025)[:3] for each in draws])
    assert abs(value.mean() - 2 * ndtr(-3)) < 3.3 * value.std() / np.sqrt(200)
    assert np.sum((low > 2 * ndtr(-3)) | (high < 2 * ndtr(-3))) <= stats.binom.isf(1e-3, 200, 0.05)


def test_draws_of_equal_weight_give_the_interval_of_a_poisson_count():
    count, rows = 10**6, np.arange(5)
    draws = Draws("runs", 0, 1, 0.0, 0.0, count, rows, np.ones(5), rows)
    found = draws.bounds(np.array([1, 1, 1, -1, np.nan]), Event(0, 1, 0.0), 0.025)
    exact = stats.chi2.ppf([0.025, 0.975], [2 * 3, 2 * 5]) / 2
    np.testing.assert_allclose(count * np.array(found[1:3]), exact, rtol=1e-4)


def test_the_reach_of_plain_draws_is_the_rule_of_three():
    rng, axes = np.random.default_rng(0), axes_of(normal(30))
    hidden = [Reach(axes, rng.standard_normal((300, 30)), 0.05, rng).hidden for _ in range(8)]
    assert 300 * np.mean(hidden) == pytest.approx(3, rel=0.2)


def test_a_proposal_finds_both_sides_and_its_weights_are_right():
    rng = np.random.default_rng(0)
    mixture = shifts.located(lambda Z: -50 * (4 - abs(Z[:, 0])).clip(0), np.zeros((1, 8)), rng)
    Z, weights = shifts.guarded(mixture).draw(2**14, rng)
    for side in (-1, 1):
        assert np.mean(weights * (side * Z[:, 0] > 4)) == pytest.approx(ndtr(-4), rel=0.12)


def test_priority_sampling_keeps_sums():
    rng, sizes = np.random.default_rng(0), np.geomspace(1e-3, 1, 100)
    samples = [by_priority(np.log(sizes), 10, rng) for _ in range(1000)]
    sums = np.array([sizes[rows] @ factors for rows, factors in samples])
    assert abs(sums.mean() - sizes.sum()) < 3.3 * sums.std() / np.sqrt(1000)


def test_planes_recover_a_series_system():
    rng = np.random.default_rng(0)
    T, fresh = 2 * rng.standard_normal((2, 5, 80))
    slopes = rng.standard_normal((3, 5))
    found = planes.fitted(T, (slopes @ T).max(0))
    np.testing.assert_allclose(found(fresh), (slopes @ fresh).max(0), atol=1e-3)


def test_a_surface_has_the_variance_of_the_metric_surrogate():
    T, others = np.random.default_rng(0).standard_normal((2, 3, 24))
    surface = learn(T, np.sin(2 * T).sum(0), None, afresh=True)
    expected = surface.process.variance(Design(Polynomials(normal(3)), others))[0]
    np.testing.assert_allclose(surface.predict(others)[1] ** 2, expected, rtol=1e-6)
    np.testing.assert_allclose(surface.covariance(others).diagonal(), expected, rtol=1e-6)
