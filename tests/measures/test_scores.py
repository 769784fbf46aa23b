import mpmath
import numpy as np
from scipy.special import ndtri

from riesz.measures.scores import normal_quantile


def test_quantiles_agree_with_scipy_from_tail_to_tail():
    rng = np.random.default_rng(0)
    tails = 2.0 ** rng.uniform(-53, -1, 50_000)
    U = np.concatenate([rng.random(50_000), tails, 1 - tails])
    np.testing.assert_allclose(normal_quantile(U), ndtri(U), rtol=0, atol=1e-14)


def test_quantiles_near_the_median_keep_their_relative_accuracy():
    u = 0.5 + 2.0**-40
    exact = float(mpmath.sqrt(2) * mpmath.erfinv(2 * u - 1))
    np.testing.assert_allclose(normal_quantile(np.array([u])), exact, rtol=1e-14)


def test_values_beyond_the_table_and_any_layout():
    U = np.array([[0, 1e-300, 0.3], [1, np.nan, 0.7]])
    for layout in (U, U.T, U[:, ::2], U[:0]):
        np.testing.assert_allclose(normal_quantile(layout), ndtri(layout), rtol=1e-14)
