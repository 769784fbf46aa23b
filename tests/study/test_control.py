import numpy as np
import pytest
from scipy import signal

import riesz
from riesz.study.chains.autocorrelation import chain_mean
from tests.study.markov import TARGETS, metropolis, outputs

NORMAL = riesz.Unnormalized(np.negative)


def test_the_effective_size_of_an_autoregression():
    series = signal.lfilter(
        [1], [1, -0.8], np.random.default_rng(0).normal(size=(50_000, 1)), axis=0
    )
    _, half, draws = chain_mean(series, np.ones(len(series)), 0.95)
    assert draws[0] == pytest.approx(50_000 / 9, rel=0.15)
    assert half[0] == pytest.approx(1.96 * 5 / np.sqrt(50_000), rel=0.1)


@pytest.mark.parametrize(("name", "dim", "step"), [("normal", 1, 6), ("logistic", 2, 3)])
def test_intervals_cover_on_chains_that_repeat_and_beat_the_plain_mean(name, dim, step):
    target = TARGETS[name]
    chains = metropolis(target, dim, 400, 50, step, np.random.default_rng(7))
    law = riesz.Unnormalized(target.score)
    results = [riesz.integrate_samples(X, outputs(X), law) for X in chains]
    errors = np.array([result.estimate for result in results]) - target.means
    covered = np.abs(errors) <= [result.error for result in results]
    assert covered.sum(axis=0).min() >= 43  # At 95%, fewer of 50 has a chance of 0.3%.
    plain = np.array([outputs(X).mean(axis=0) for X in chains]) - target.means
    assert (np.linalg.norm(errors, axis=0) < np.linalg.norm(plain, axis=0) / [10, 4, 3, 1]).all()


def test_units_offsets_and_repeats_change_nothing():
    Z = np.random.default_rng(0).normal(size=(200, 2))
    y = np.sin(Z[:, 0]) + Z[:, 1] ** 2
    base = riesz.integrate_samples(Z, y, NORMAL)
    law = riesz.Unnormalized(lambda x: (5 - x) * 1e6)
    moved = riesz.integrate_samples(np.tile(5 + Z / 1e3, (3, 1)), np.tile(y, 3) * 1e170, law)
    assert moved.estimate == pytest.approx(base.estimate * 1e170, rel=1e-5)
    assert moved.error == pytest.approx(base.error * 1e170, rel=1e-2)


@pytest.mark.parametrize(
    ("X", "score", "message"),
    [
        (np.random.default_rng(0).normal(1, 1, 500), np.negative, "do not fit"),
        (np.random.default_rng(0).exponential(size=500), lambda x: -np.ones_like(x), "bound"),
        (np.random.default_rng(0).normal(0, 0.01, 500).cumsum(), np.negative, "correlated"),
        (np.ones(50), np.negative, "not moved"),
    ],
)
def test_chains_that_cannot_be_trusted_are_flagged(X, score, message):
    with pytest.warns(riesz.ConvergenceWarning, match=message):
        assert not riesz.integrate_samples(X, X, riesz.Unnormalized(score)).converged


def test_a_constant_and_more_coordinates_than_draws():
    X = np.random.default_rng(0).normal(size=(40, 60))
    result = riesz.integrate_samples(X, np.column_stack([np.full(40, 3.0), X[:, 0] ** 2]), NORMAL)
    assert result.estimate[0] == pytest.approx(3)
    assert (np.abs(result.estimate - [3, 1]) < result.error).all()
