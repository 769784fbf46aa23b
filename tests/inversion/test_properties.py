"""What must hold of every reconstruction, on random problems."""

import numpy as np
import pytest

import riesz
from riesz import operators as op
from riesz.operators.grid import all_pairs
from tests.inversion.test_invert import BLUR

SQUARE = ((0, 1), (0, 1))
OPERATORS = [
    BLUR,
    op.Decay((1, 100)),
    op.Abel(1.0),
    op.Impedance((1e-3, 1)),
    op.Recovery((1, 100)),
    op.Convolution(lambda u, v: np.exp(-(u * u + v * v) / 0.02), SQUARE),
]


def problem(seed):
    """Returns the operator, x and y of a random hill, and places at which to read it."""
    rng, operator = np.random.default_rng(seed), OPERATORS[seed % len(OPERATORS)]
    count, centre, width = rng.integers(8, 40), rng.uniform(0.2, 0.8), rng.uniform(0.03, 0.3)
    grid, u = operator.grid(40, degree=1), np.linspace(0, 1, 40)
    f = np.exp(-(((u - centre) / width) ** 2))
    x = np.geomspace(0.3, 300, count) if operator.log else rng.random(count)
    if operator.dim == 2:
        x, f = all_pairs(u[::4], u[::4]), np.outer(f, f).ravel()
    y = operator.apply(x, grid, f)
    parts = rng.standard_normal((2, len(y))) * abs(y).max() * 10 ** rng.uniform(-3, -1)
    return operator, x, y + parts[0] + (1j * parts[1] if np.iscomplexobj(y) else 0), grid.nodes


def readings(operator, x, y, t, nonnegative):
    """Returns (low, estimate, high) of the curve, the area and a mean."""
    s = riesz.invert(operator, x, y, nonnegative=nonnegative, nodes=10 if operator.dim == 2 else 15)
    (low, high), mean = s.band(t), s.mean(lambda t: t if t.ndim == 1 else t[:, 0])
    numbers = [(q.interval[0], q.estimate, q.interval[1]) for q in (s.integral(), mean)]
    return [np.array(each) for each in [(low, s(t), high), *numbers]]


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("seed", range(len(OPERATORS)))
def test_estimates_lie_within_their_limits_keep_their_sign_and_scale_with_y(seed, nonnegative):
    operator, x, y, t = problem(seed)
    plain = readings(operator, x, y, t, nonnegative)
    for low, estimate, high in plain:
        assert np.all((low <= estimate) & (estimate <= high))
        assert not nonnegative or np.all(low >= 0)

    gain = 10 ** np.random.default_rng(seed).uniform(-12, 12)
    curve, area, mean = readings(operator, x, gain * y, t, nonnegative)
    np.testing.assert_allclose(curve / gain, plain[0], atol=1e-3 * abs(plain[0]).max())
    np.testing.assert_allclose([area / gain, mean], plain[1:], rtol=1e-3)
