"""Iterations on the modes of a prior, against dense least squares."""

import numpy as np
import pytest

from riesz.gaussian.normal_equations import BROADEST, NormalEquations

ROWS, MODES = 300, BROADEST + 100


@pytest.fixture(scope="module")
def system():
    rng = np.random.default_rng(0)
    B, penalties = rng.standard_normal((ROWS, MODES)), rng.uniform(20, 2000, (MODES, 1))
    targets, means = rng.standard_normal((ROWS, 20)), rng.standard_normal((MODES, 20))
    stacked = np.vstack([B, np.diag(np.sqrt(penalties[:, 0]))])
    expected = np.linalg.lstsq(stacked, np.vstack([targets, np.sqrt(penalties) * means]))[0]
    normal = NormalEquations.of(B.dot, B.T.dot, lambda numbers: B[:, numbers], ROWS, penalties)
    return normal, targets, means, penalties, expected


def test_a_fit_reaches_the_penalised_minimum(system):
    normal, targets, means, penalties, expected = system
    found, settled = normal.fit(targets, means, penalties, 1e-9, 0 * means)
    assert settled
    np.testing.assert_allclose(found, expected, atol=1e-8)


def test_a_follower_catches_up_after_the_means_change(system):
    normal, targets, means, penalties, expected = system
    follow = normal.follower(targets, penalties, 0 * means)
    follow(-means)
    for _ in range(40):
        found = follow(means)
    np.testing.assert_allclose(found, expected, atol=1e-6)
