"""The noise models against dense covariances, and their learning against known laws."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.signal import lfilter

from riesz.gaussian.gram import Features
from riesz.gaussian.model import LinearModel
from riesz.gaussian.noise import Autoregressive, Chain, Given
from riesz.gaussian.noise.correlation import _log_spectrum_up_to
from riesz.gaussian.noise.learning import learn
from riesz.gaussian.noise.residuals import Residuals
from riesz.gaussian.reduction import reduced

SIZE = 200
TIMES = np.linspace(0, 1, SIZE)
SIGNAL = np.exp(-4 * TIMES)[:, None]
ROWS = Chain.along(np.arange(SIZE), np.zeros(SIZE))


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_whitening_inverts_the_covariance_of_any_rows(seed, given):
    rng = np.random.default_rng(seed)
    times, series, weights = 20 * rng.random(30), rng.integers(0, 2, 30), rng.uniform(0.1, 5, 30)
    covariance = 0.7 ** abs(times - times[:, None]) * (series == series[:, None])
    covariance /= np.sqrt(np.outer(weights, weights))
    chain = Chain.along(times, series)
    whole = (
        Given(covariance) if given else Autoregressive(weights, chain.previous, chain.links(0.7))
    )
    for rows in (slice(None), slice(4, 19), np.flatnonzero(rng.random(30) < 0.4)):
        noise, expected = whole[rows], covariance[rows][:, rows]
        product = noise.whiten_transposed(noise.whiten(expected))
        np.testing.assert_allclose(product, np.eye(len(expected)), atol=1e-9)
        assert noise.log_determinant == pytest.approx(np.linalg.slogdet(expected)[1])
        np.testing.assert_allclose(noise.weights, weights[rows])


@pytest.mark.parametrize("shuffled", [False, True])
def test_tall_correlated_rows_are_reduced_in_blocks_to_the_same_moments(shuffled):
    rng, size = np.random.default_rng(0), 7000
    chain = Chain.along(rng.permutation(size) if shuffled else np.arange(size), np.zeros(size))
    noise = Autoregressive(rng.uniform(0.5, 2, size), chain.previous, chain.links(-0.6))
    features, y = rng.standard_normal((size, 3)), rng.standard_normal((size, 1))
    few = reduced(LinearModel.of(Features.of(features), y, noise=noise))
    white = noise.whiten(features)
    np.testing.assert_allclose(few.gram.array.T @ few.y, white.T @ noise.whiten(y))
    assert len(list(few.reduction.blocks())) == (1 if shuffled else 4)


def test_the_integral_of_the_log_spectrum():
    expected = quad(lambda w: np.log(0.36 / abs(1 - 0.8 * np.exp(1j * w)) ** 2), 0, 1.3)[0] / np.pi
    assert _log_spectrum_up_to(0.8, 1.3) == pytest.approx(expected)


def learned(errors, chains=(ROWS,), signal=SIGNAL, **options):
    """Return the law of what twelve cosines leave of the errors."""
    basis = np.linalg.qr(np.cos(np.pi * np.outer(TIMES, np.arange(12))))[0]
    leverage = np.broadcast_to((basis**2).sum(axis=1, keepdims=True), errors.shape)
    left_out = (errors - basis @ (basis.T @ errors)) / (1 - leverage)
    residuals = Residuals(left_out, leverage, np.ones(errors.shape), np.full(errors.shape[1], 12))
    return learn(residuals, [signal], chains, **options)


def normal(seed, outputs=1):
    return np.random.default_rng(seed).standard_normal((SIZE, outputs))


def is_white(law):
    return (law.covariate < 0) & (law.correlations.chain < 0) & ~law.outliers.any(axis=0)


def test_white_noise_stays_white_alone_and_in_a_stack():
    # At a rate of 2%, more than 5 of 60 has a chance of 0.001.
    assert sum(not is_white(learned(normal(seed)))[0] for seed in range(60)) <= 5
    assert is_white(learned(normal(0, 300))).all()


@pytest.mark.parametrize("variance", [0.01 + SIGNAL, 0.003 + SIGNAL**2, 0.2 + SIGNAL + SIGNAL**2])
def test_a_variance_that_follows_the_signal_is_found(variance):
    law = learned(np.sqrt(variance) * normal(1, 20))
    assert np.median(np.std(np.log(law.variances / variance), axis=0)) < 0.2
    assert np.mean(law.variances / variance) == pytest.approx(1, abs=0.15)
    assert not law.outliers.any()
    assert not law.correlations.values.any()


@pytest.mark.parametrize("rho", [-0.5, 0.5, 0.8])
def test_a_correlation_is_found_although_the_fit_hides_part_of_it(rho):
    laws = [learned(lfilter([1], [1, -rho], normal(seed), axis=0)) for seed in range(15)]
    assert np.median([law.correlations.values for law in laws]) == pytest.approx(rho, abs=0.07)
    assert sum(law.covariate[0] >= 0 for law in laws) <= 2


def test_a_correlation_in_time_is_told_from_one_between_rows():
    times = np.cumsum(np.random.default_rng(0).exponential(size=SIZE))
    errors = np.linalg.cholesky(0.6 ** abs(times - times[:, None])) @ normal(1)
    found = learned(errors, [ROWS, Chain.along(times, np.zeros(SIZE))]).correlations
    assert found.chain == 1
    assert found.values == pytest.approx(0.6, abs=0.15)


@pytest.mark.parametrize("deviations", [np.ones((SIZE, 1)), 0.1 + SIGNAL], ids=["even", "uneven"])
def test_outliers_are_named_and_leave_the_variance_alone(deviations):
    errors = normal(2)
    errors[[0, 50, 51, 170], 0] = 15, -12, 20, 14
    law = learned(deviations * errors)
    assert np.flatnonzero(law.outliers).tolist() == [0, 50, 51, 170]
    assert (law.covariate[0] >= 0) == (np.ptp(deviations) > 0)


def test_rare_counts_are_no_outliers():
    counts = np.random.default_rng(0).poisson(0.03, (SIZE, 1)) - 0.03
    assert learned(counts).outliers.any()
    assert not learned(counts, resolution=1).outliers.any()
