import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import riesz
from riesz.study.designs.gridding import checked_bar, last_digit
from riesz.study.estimator import Estimator

# A beam's deflection: a sum of two products, so its mean follows from the inputs' moments.
INPUTS = [
    stats.lognorm(0.1, scale=200),
    stats.uniform(3, 2),
    stats.norm(10, 1),
    stats.beta(2, 3, loc=1, scale=0.5),
    stats.gumbel_r(5, 0.3),
]


def deflection(X):
    modulus, length, load, depth, weight = X.T
    return (load * length**3 + weight * np.sqrt(length)) / (modulus * depth**2)


def _mean():
    length, load, depth, weight = INPUTS[1:]
    loads = load.mean() * length.moment(3) + weight.mean() * length.expect(np.sqrt)
    return loads * np.exp(0.1**2 / 2) / 200 * depth.expect(lambda x: x**-2.0)


MEAN = _mean()


def spend(f, count, inputs=INPUTS, **options):
    return riesz.integrate(f, inputs, **{"rtol": 0, "max_evals": count, "rng": 0} | options)


def test_a_smooth_model_gets_digits_that_no_net_gives():
    result = spend(deflection, 512)
    assert result.method == "grid"
    assert abs(result.estimate - MEAN) < min(result.error, 1e-7 * MEAN)
    assert result.error < 1e-5 * MEAN


@pytest.mark.parametrize("count", [64, 65, 100, 127, 128, 201])
def test_the_budget_is_spent_exactly_and_in_batches(count):
    batches = []

    def f(X):
        batches.append(X.copy())
        return deflection(X)

    result = spend(f, count)
    assert result.method == "grid"
    assert sum(map(len, batches)) == result.n_evals == count
    assert len(batches) < 16
    assert abs(result.estimate - MEAN) < result.error
    assert np.abs(np.vstack(batches)[:, 2] - 10).max() < 4.3


def test_a_fine_tolerance_is_met_by_the_grid():
    result = riesz.integrate(deflection, INPUTS, rtol=1e-7, rng=0)
    assert (result.method, result.converged) == ("grid", True)
    assert result.n_evals < 2048
    assert result.estimate == pytest.approx(MEAN, rel=1e-7)


@pytest.mark.parametrize("size", [1e-200, 1, 1e200])
def test_outputs_of_any_size_and_type_share_one_grid(size):
    def f(X):
        values = deflection(X)
        return size * np.column_stack([values + 1j * X[:, 2], 1e6 + values, 0 * values + 2])

    result = spend(f, 256, atol=0)
    means = size * np.array([MEAN + 10j, 1e6 + MEAN, 2])
    assert "grid" in result.method
    assert (np.abs(result.estimate - means) <= result.error).all()
    np.testing.assert_allclose(result.estimate, means, rtol=0, atol=1e-5 * size)


def test_discrete_inputs_are_given_their_own_atoms():
    law = stats.binom(40, 0.5)

    def f(X):
        assert (X[:, 5] == X[:, 5].round()).all()
        return deflection(X[:, :5]) + 0.1 * X[:, 5]

    result = spend(f, 1024, [*INPUTS, law])
    assert abs(result.estimate - MEAN - 2) < min(result.error, 1e-4)


def test_a_model_that_fails_at_the_farthest_node_does_not_end_the_run():
    reached = []

    def f(X):
        far = X[:, 0] > INPUTS[0].isf(stats.norm.sf(4.15))
        reached.append(far.any())
        return np.where(far, np.nan, deflection(X))

    result = spend(f, 1024)
    assert any(reached)
    assert "f failed at" in result.message
    assert abs(result.estimate - MEAN) < result.error


def test_a_model_that_is_undefined_at_the_centre_gets_the_net():
    def f(X):
        with np.errstate(invalid="ignore"):
            return X[:, 1] + 0.1 * np.sin(X[:, 0]) / X[:, 0]

    result = spend(f, 256, riesz.Normal([0, 0], 1))
    assert result.method != "grid"
    assert abs(result.estimate - 0.1 * stats.norm.expect(lambda x: np.sinc(x / np.pi))) < 1e-4


@pytest.mark.parametrize("seed", range(4))
def test_what_vanishes_on_the_axes_is_seen_by_the_checks(seed):
    def f(X):
        return X.sum(1) + 0.3 * np.abs(X[:, 0] * X[:, 1] * X[:, 2])

    result = spend(f, 256, riesz.Uniform([-1] * 4, 1), rng=seed)
    assert abs(result.estimate - 0.3 / 8) < result.error


def test_rough_integrands_spend_nothing_on_a_grid():
    result = spend(lambda X: np.abs(X - 0.5).max(1), 256, riesz.Uniform([0] * 3, 1))
    assert not (result.points == 0.5).any()


def test_min_evals_are_all_spread_over_the_inputs():
    result = spend(deflection, 512, min_evals=128)
    assert result.method == "grid"
    assert np.count_nonzero(np.unique(result.points[:, 2], return_counts=True)[1] == 1) >= 128


def test_a_large_budget_still_looks_at_the_tails():
    result = spend(deflection, 3000)
    assert "grid" in [step.method for step in result.history]
    assert result.unseen.tail <= 1e-3 < result.unseen.anywhere


def test_its_points_can_be_given_to_integrate_samples():
    first = spend(deflection, 256)
    again = riesz.integrate_samples(first.points, first.values, INPUTS)
    assert again.converged
    assert abs(again.estimate - MEAN) < again.error


def test_residuals_that_nothing_foresaw_get_the_bar_of_a_sample():
    residual, deviation, nothing = np.array([[1e-3], [1.0], [0.0]])
    assert checked_bar(residual, deviation, nothing, nothing, count=100) == pytest.approx(
        1.96e-4, rel=1e-3
    )


def test_workers_and_an_interruption_change_nothing(tmp_path):
    whole, calls = spend(deflection, 256), []
    with ThreadPoolExecutor(3) as pool:
        assert spend(deflection, 256, executor=pool).estimate == whole.estimate

    def f(X):
        if sum(calls) > 150 and interrupting:
            raise KeyboardInterrupt
        calls.append(len(X))
        return deflection(X)

    interrupting = True
    with pytest.raises(KeyboardInterrupt), warnings.catch_warnings(action="ignore"):
        spend(f, 256, checkpoint=tmp_path / "runs")
    interrupting = False
    resumed = spend(f, 256, checkpoint=tmp_path / "runs")
    assert (resumed.estimate, resumed.error, sum(calls)) == (whole.estimate, whole.error, 256)


def rate(X):
    return X[:, 0] * np.exp(-6000 / X[:, 1])


@pytest.mark.parametrize(
    "kept",
    [lambda values: values.astype(np.float32), lambda values: np.char.mod("%.6g", values)],
    ids=["float32", "printed"],
)
def test_the_bar_allows_for_values_of_few_digits(kept):
    inputs = [stats.lognorm(0.2, scale=1e8), stats.norm(400, 15)]
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    exact = inputs[0].mean() * np.average(np.exp(-6000 / (400 + 15 * nodes)), weights=weights)
    result = spend(lambda X: kept(rate(X)).astype(float), 400, inputs, rng=1)
    assert "grid" in [step.method for step in result.history]
    assert abs(result.estimate - exact) < result.error < 1e-5 * exact


def test_the_last_digit_of_each_row():
    values = np.random.default_rng(0).uniform(2, 4, 20)
    rows = np.array([values, values.astype(np.float32), values.round(3)])
    assert last_digit(rows) * rows.max(1) == pytest.approx([0, 2.0**-22, 1e-3], abs=1e-15)


def test_the_points_of_a_dropped_grid_serve_the_surrogates(monkeypatch):
    lent = []
    monkeypatch.setattr(Estimator, "lend", lambda _, values, X: lent.extend(map(tuple, X)))
    result = spend(lambda X: 3 * X[:, 0] + np.abs(X[:, 1] - 0.3), 256, riesz.Normal([0, 0], 1))
    assert result.method != "grid"
    assert (0, 0) in lent
    assert len(set(lent)) == len(lent)


@pytest.mark.filterwarnings("error")
def test_an_output_that_is_always_zero_raises_no_warning():
    result = riesz.integrate(lambda X: deflection(X)[:, None] * [0, 1], INPUTS, rng=0)
    assert result.estimate == pytest.approx([0, MEAN], rel=1e-3)
