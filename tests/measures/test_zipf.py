"""Zipf's law against SciPy where SciPy can sum it, and against its asymptote beyond."""

import numpy as np
import pytest
from scipy import special, stats

from riesz.measures import as_measure


@pytest.mark.parametrize("a", [2.5, 3, 8])
def test_quantiles_and_levels_are_scipys(a):
    law, U = stats.zipf(a), np.append(np.random.default_rng(0).random(50), [1e-9, 0.9999])[:, None]
    K, shifted = law.ppf(U), as_measure(stats.zipf(a, loc=0.1))
    np.testing.assert_array_equal(shifted.from_unit(U), K + 0.1)
    np.testing.assert_allclose(shifted.to_unit(K + 0.1), law.cdf(K) - law.pmf(K) / 2)
    assert shifted.contains(np.array([[0.1], [1.1], [1.6]])).tolist() == [False, True, False]


@pytest.mark.parametrize("a", [1.1, 1.5, 3])
def test_the_far_tail_takes_no_sum(a):
    rest = 2.0**-53
    far = as_measure(stats.zipf(a)).from_unit(np.array([[1 - rest]])).item()
    assert far == pytest.approx((rest * (a - 1) * special.zeta(a)) ** (1 / (1 - a)), rel=1e-6)
