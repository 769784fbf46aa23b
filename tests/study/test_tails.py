"""Losses in regions too rare for a first sample, and the look that finds them."""

import numpy as np
import pytest
from scipy import stats

import riesz
from riesz.measures import as_measure
from riesz.study.designs.corners import Corners
from tests.coverage import assert_covers

pytestmark = pytest.mark.filterwarnings("ignore::riesz.ConvergenceWarning")
RARE = stats.norm.isf(1e-3)


def normal(dim):
    return riesz.Normal(np.zeros(dim), 1)


def direction(dim, seed):
    return stats.uniform_direction(dim).rvs(random_state=seed) if dim > 1 else np.ones(1)


def mean_excess(threshold):
    return stats.norm.pdf(threshold) - threshold * stats.norm.sf(threshold)


def share_found(over, is_hit):
    """Of 400 looks. A true share of 96.7% falls below 94% once in 500 tests."""
    measure = as_measure(over)
    corners = Corners(measure)
    looks = (corners.scores(np.random.default_rng(seed)) for seed in range(400))
    return np.mean([is_hit(measure.from_normal(Z)).any() for Z in looks])


@pytest.mark.parametrize("dim", [3, 8, 13, 500])
@pytest.mark.parametrize("involved", [1, 3, None])
def test_the_corners_pass_any_rare_plane(dim, involved):
    axis = direction(dim, 0) if involved is None else (np.arange(dim) < involved) / involved**0.5
    assert share_found(normal(dim), lambda X: X @ axis > RARE) > 0.94


@pytest.mark.parametrize("dim", [2, 5, 6, 10, 30])
def test_the_corners_pass_a_rare_plane_in_bounded_inputs(dim):
    axis, over = direction(dim, 1), riesz.Uniform(np.zeros(dim), 1)
    limit = np.quantile(over.sample(50_000, np.random.default_rng(0)) @ axis, 0.999)
    assert share_found(over, lambda X: X @ axis > limit) > 0.94


@pytest.mark.parametrize("axis", [[1, 0, 0], [1, 1, 1], [1, -1, 0]])
@pytest.mark.parametrize("correlation", [0.5, 0.99])
def test_the_corners_of_correlated_inputs_stay_near_and_pass_a_rare_plane(axis, correlation):
    cov = np.where(np.eye(3), 1, correlation)
    over, limit = riesz.Normal(np.zeros(3), cov), RARE * np.sqrt(axis @ cov @ axis)
    assert share_found(over, lambda X: X @ axis > limit) > 0.94
    assert not share_found(over, lambda X: np.abs(X) > 4 + 1e-9)


@pytest.mark.parametrize(("dim", "limit"), [(1, 2.5), (2, RARE), (10, 2.5), (40, RARE)])
def test_a_penalty_beyond_a_plane_is_covered(dim, limit):
    def run(seed):
        axis = direction(dim, seed)
        return riesz.integrate(
            lambda x: 100 + x[:, 0] + 1e4 * (x @ axis - limit).clip(0), normal(dim), rng=seed
        )

    results = assert_covers(run, 100 + 1e4 * mean_excess(limit))
    assert all(r.converged for r in results)
    assert np.median([r.n_evals for r in results]) < 20_000  # a plain net takes millions


@pytest.mark.usefixtures("quick_fits")
def test_a_fixed_cost_when_the_load_exceeds_the_capacity():
    inputs = {"load": stats.norm(100, 10), "capacity": stats.norm(155, 15), "price": stats.expon()}

    def run(seed):
        return riesz.integrate(
            lambda x: x[:, 2] + 1e3 * (x[:, 0] > x[:, 1]), inputs, rtol=0.02, rng=seed
        )

    assert_covers(run, 1 + 1e3 * stats.norm.sf(55 / np.hypot(10, 15)))


@pytest.mark.parametrize(
    "law", [stats.uniform(), stats.gumbel_r(), stats.beta(2, 5)], ids=lambda law: law.dist.name
)
@pytest.mark.usefixtures("quick_fits")
def test_a_loss_at_the_end_of_one_input(law):
    def run(seed):
        def f(x):
            return x[:, 1:].sum(1) + 2e3 * (x[:, 0] < law.ppf(1e-3))

        return riesz.integrate(f, [law, normal(5)], rtol=0.02, rng=seed)

    assert_covers(run, 2)


@pytest.mark.usefixtures("quick_fits")
def test_losses_on_several_sides():
    def run(seed):
        def f(x):
            return 10 + x[:, 3] + (np.abs(x[:, :2]) - 3).clip(0) @ [1e4, 2e3]

        return riesz.integrate(f, normal(4), rtol=0.01, rng=seed)

    assert_covers(run, 10 + 2.4e4 * mean_excess(3))


@pytest.mark.usefixtures("quick_fits")
def test_a_fixed_budget_covers_a_loss_far_better_than_a_net():
    def run(seed, method="auto"):
        def f(x):
            return np.sin(x[:, 0]) + 1e3 * (x @ direction(6, seed) - 2.8).clip(0)

        return riesz.integrate(f, normal(6), rtol=0, max_evals=512, method=method, rng=seed)

    exact = 1e3 * mean_excess(2.8)
    results = assert_covers(run, exact)
    plain = np.median([abs(run(seed, "net").estimate - exact) for seed in range(12)])
    assert np.median([abs(r.estimate - exact) for r in results]) < plain / 10
    assert all(r.n_evals == 512 for r in results)


def test_the_look_is_cheap_stays_near_and_says_what_it_may_have_missed():
    result = riesz.integrate(lambda x: 100 + x.sum(1), normal(6), rng=0)
    assert result.n_evals <= 64
    assert np.abs(result.points).max() < 4.3
    assert result.unseen.tail == 1e-3 < result.unseen.anywhere
    assert "0.001 in a tail" in result.message


@pytest.mark.parametrize("vectorized", [True, False])
def test_a_model_that_fails_far_out_does_not_end_the_run(vectorized, tmp_path):
    calls = []

    def f(x):
        calls.append(x)
        if (x[..., 0] < -3.9).any():
            raise ArithmeticError("negative thickness")
        return 100 + x[..., 0] + 1e4 * (x[..., 1] - 3).clip(0)

    options = {"vectorized": vectorized, "rng": 0, "checkpoint": tmp_path / "runs"}
    result = riesz.integrate(f, normal(3), **options)
    assert abs(result.estimate - 100 - 1e4 * mean_excess(3)) <= result.error
    assert result.converged
    assert f"failed at {result.n_evals - len(result.points)} of the points" in result.message
    assert result.unseen.tail == result.unseen.anywhere
    calls.clear()
    assert riesz.integrate(f, normal(3), **options).estimate == result.estimate
    assert not calls


@pytest.mark.parametrize("dim", [1, 3, 12])
def test_a_model_that_fails_at_every_corner_gives_its_mean(dim):
    def f(x):
        return np.where(np.abs(x).max(1) > 3.9, np.nan, 100 + x.sum(1))

    result = riesz.integrate(f, normal(dim), rng=0)
    assert (result.converged, result.estimate) == (True, pytest.approx(100))


def test_a_model_that_fails_within_its_loss_is_flagged():
    def f(x):
        return np.where(x[:, 1] > 3.9, np.nan, 100 + x[:, 0] + 1e4 * (x[:, 1] - 3).clip(0))

    result = riesz.integrate(f, normal(2), rng=0)
    assert (result.converged, result.status) == (False, "failed")
    assert abs(result.estimate - 100 - 1e4 * mean_excess(3)) <= result.error


@pytest.mark.parametrize("method", ["net", "lattice", "monte_carlo"])
def test_the_plain_rules_add_no_points(method):
    result = riesz.integrate(lambda x: 100 + x[:, 0], normal(1), rtol=0.1, method=method, rng=0)
    assert (result.n_evals, result.unseen) == (256, (3 / 256, 3 / 256))


def test_the_runs_of_an_integral_serve_as_samples_despite_the_corners():
    def f(x):
        return np.exp(x[:, 0] / 2) + np.abs(x).sum(1)

    for dim in (3, 20):
        first = riesz.integrate(f, normal(dim), rtol=0, max_evals=152, rng=0)
        again = riesz.integrate_samples(first.points, first.values, normal(dim))
        assert abs(again.estimate - np.exp(1 / 8) - dim * np.sqrt(2 / np.pi)) <= again.error < 1
