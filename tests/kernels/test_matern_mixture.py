import numpy as np
import pytest
from sklearn.gaussian_process.kernels import Matern

from riesz import InputError
from riesz.kernels import MaternMixture, check_kernel

X = np.random.default_rng(0).standard_normal((20, 3))


def test_it_is_the_sum_of_its_orders():
    terms = zip((0.1, 0.2, 0.3, 0.9), (0.5, 1.5, 2.5, 4.5), strict=True)
    expected = sum(weight * Matern(0.7 * np.sqrt(2 * nu), nu=nu)(X) for weight, nu in terms)
    np.testing.assert_allclose(MaternMixture((0.1, 0.2, 0.3, 0.9), 0.7)(X), expected, atol=1e-9)


def test_it_keeps_the_contract():
    check_kernel(MaternMixture((0, 0.2, 0.3, 0.5)), X)
    check_kernel(MaternMixture(), X, derivatives=False)


@pytest.mark.parametrize("weights", [(1, 1), (0, 0, 0, 0), (1, -1, 1, 1)])
def test_bad_weights_are_named(weights):
    with pytest.raises(InputError, match="weights"):
        MaternMixture(weights)
