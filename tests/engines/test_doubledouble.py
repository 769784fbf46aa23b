import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riesz.engines.doubledouble import DoubleDouble

mp = mpmath.MPContext()
mp.dps = 60


def exact(x):
    return mp.mpf(float(x.high)) + float(x.low)


@pytest.mark.parametrize(
    ("ours", "reference"),
    [
        (lambda x, y: x + y, None),
        (lambda x, y: 2 * x - y * 0.1, None),
        (lambda x, y: x * y, None),
        (lambda x, y: x / y, None),
        (lambda x, y: abs(-x) ** 3, None),
        (lambda x, y: x**1.3, None),
        (lambda x, y: np.sqrt(x), lambda x, y: mp.sqrt(x)),
        (lambda x, y: np.exp(-x), lambda x, y: mp.exp(-x)),
        (lambda x, y: np.log(x * 1e-200), lambda x, y: mp.log(x * 1e-200)),
        (np.minimum, min),
        (lambda x, y: np.floor(x), lambda x, y: mp.floor(x)),
    ],
)
@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(0.01, 90), st.floats(0.01, 90))
def test_operations_keep_thirty_digits(ours, reference, a, b):
    x, y = DoubleDouble(a) / 3, DoubleDouble(b) / 7
    expected = (reference or ours)(exact(x), exact(y))
    scale = max(abs(expected), 1) if reference is None else abs(expected)
    assert abs(exact(ours(x, y)) - expected) <= 3e-30 * scale


def test_a_sum_survives_cancellation():
    assert float(DoubleDouble([1e10, 1e-10, -1e10, 1.0, -1.0]).sum()) == pytest.approx(1e-10, 1e-11)
