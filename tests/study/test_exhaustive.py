import numpy as np
import pytest
from scipy import stats

import riesz

INPUTS = [stats.binom(3, 0.2)] * 2


@pytest.mark.parametrize("seed", range(5))
def test_a_rare_combination_that_carries_the_mean_is_found(seed):
    k = np.arange(4)
    exact = INPUTS[0].pmf(k) @ np.exp(np.outer(k, k)) @ INPUTS[0].pmf(k)
    result = riesz.integrate(lambda x: np.exp(x.prod(1)), INPUTS, rtol=1e-2, rng=seed)
    assert result.estimate == pytest.approx(exact, rel=1e-12)


def test_a_noisy_function_is_sampled():
    noise = np.random.default_rng(0)
    result = riesz.integrate(lambda x: noise.normal(x.sum(1)), INPUTS, rtol=0.05, rng=0)
    assert result.method != "sum"
    assert abs(result.estimate - 1.2) <= result.error


@pytest.mark.parametrize("seed", range(3))
def test_a_loss_on_few_combinations_is_summed_and_not_followed(seed):
    inputs = [stats.binom(10, 0.3), stats.randint(1, 7)]
    result = riesz.integrate(lambda x: np.maximum(x.sum(1) - 11, 0), inputs, rng=seed)
    assert result.method == "sum"
    assert result.n_evals <= 200
