"""Noise that is learned, counted or given as a matrix, on lines, stacks and planes."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.signal import lfilter

import riesz
from calibration.inverse.kinds import FOUR, Line, peaks, rough
from calibration.inverse.noises import proportional
from riesz import InputError, kernels
from riesz import operators as op
from riesz.gaussian.noise.autoregressive import Chain
from riesz.gaussian.noise.correlation import correlations, strongest
from tests.inversion import test_plane as plane
from tests.inversion.plane_problems import blobs
from tests.inversion.test_invert import BLUR, DECAY, TIMES, T, hill, holds, noisy, spectrum

X = np.linspace(0, 1, 300)
IMAGE = BLUR(hill, X)
ECHOES = DECAY(spectrum, TIMES)
LIFETIMES = np.geomspace(1, 100, 60)


def error(s):
    return np.linalg.norm(s(LIFETIMES).T - spectrum(LIFETIMES), axis=-1)


def covered(quantity, truth):
    return np.sum((quantity.interval[0] <= truth) & (truth <= quantity.interval[1]))


def drift(shape, rho, seed=0):
    """A stationary autoregression of unit variance along the first axis."""
    shocks = np.random.default_rng(seed).standard_normal(shape)
    shocks[1:] *= np.sqrt(1 - rho**2)
    return lfilter([1], [1, -rho], shocks, axis=0)


@pytest.mark.parametrize("law", ["proportional", "Poisson"])
def test_decays_have_the_error_of_true_weights_and_cover(law):
    x = np.geomspace(0.05, 100, 120)
    exact = np.tile(DECAY(spectrum, x)[:, None], 12)
    if law == "proportional":
        deviations, y = 0.02 * exact[:, 0], noisy(exact, 0.02 * exact)
    else:
        deviations, y = (
            np.sqrt(exact[:, 0] / 1e4),
            np.random.default_rng(0).poisson(1e4 * exact) / 1e4,
        )
    s, told = (riesz.invert(DECAY, x, y, nonnegative=True, noise=n) for n in (None, deviations))
    assert np.median(error(s) / error(told)) < 1.1
    # At a true rate of 95%, fewer than 9 of 12 has a chance of 0.002.
    assert min(covered(s.integral(), 1), covered(s.log_mean(), 10)) >= 9
    assert sum(law in each for each in s.noise_model) >= 9
    assert np.median(s.noise) == pytest.approx(np.sqrt(np.mean(deviations**2)), rel=0.15)
    assert "grows with the signal" in s.message


def test_complex_noise_follows_the_modulus():
    x = np.geomspace(0.1, 1e5, 60)
    z = 2 + 100 / (1 + (2j * np.pi * x * 1e-2) ** 0.8)
    y = noisy(z, 0.005 * abs(z)) + 1j * noisy(0 * x, 0.005 * abs(z), 1)
    s = riesz.invert(op.Impedance((1e-7, 100)), x, y, nonnegative=True, baseline="constant")
    assert "proportional" in s.noise_model
    assert s.outliers == []
    assert s.baseline == pytest.approx([2], rel=0.01)


@pytest.mark.parametrize("noise", [None, "poisson"])
def test_counts_of_a_radial_profile(noise):
    x = np.arange(101.0)
    y = np.random.default_rng(0).poisson(6e4 * np.exp(-((x / 25) ** 2)))
    s = riesz.invert(op.Abel(100), x, y, noise=noise)
    truth = 6e4 / 25 / np.sqrt(np.pi) * np.exp(-((x / 25) ** 2))
    assert np.linalg.norm(s(x) - truth) < 0.005 * np.linalg.norm(truth)
    assert s.converged


@pytest.mark.parametrize(("peak", "background"), [(200, 1), (20, 0.1)])
def test_few_counts_do_as_well_as_their_true_variances(peak, background):
    x, operator = np.arange(0.0, 200), op.Decay((2, 50))
    rate = peak * DECAY(spectrum, x) + background
    y, options = np.random.default_rng(0).poisson(rate, (8, 200)).T, {"baseline": "constant"}
    s, told = (
        riesz.invert(operator, x, y, noise=noise, nonnegative=True, nodes=33, **options)
        for noise in ("poisson", rate**0.5)
    )
    # The limit is about three standard errors of the mean of 8 curves.
    assert s.baseline.mean() == pytest.approx(background, abs=0.12 * background**0.5)
    assert np.median(s.log_mean().estimate / told.log_mean().estimate) == pytest.approx(1, abs=0.05)
    assert covered(s.integral(), peak) >= 6
    assert set(s.noise_model) == {"Poisson"}


def test_poisson_noise_gives_the_greatest_likelihood():
    rng = np.random.default_rng(0)
    A = rng.random((200, 2)) ** 3 + 0.02
    y = rng.poisson(A @ [6, 2])
    expected = minimize(
        lambda f: np.sum(A @ f - y * np.log(A @ f)), [5, 5], bounds=[(0.1, 99)] * 2
    ).x
    rough = {"kernel": kernels.Matern(0.5, 0.1), "regularization": 1e-12}
    s = riesz.invert(op.Matrix(A, [0, 1]), range(200), y, noise="poisson", **rough)
    assert s([0, 1]) == pytest.approx(expected, rel=0.01)


def test_a_given_covariance_gives_generalised_least_squares():
    rng, kernel, t = np.random.default_rng(0), kernels.Matern(0.5, 0.3), np.linspace(0, 1, 20)
    A, root = rng.random((30, 20)), 0.01 * rng.standard_normal((30, 60))
    y, covariance = A @ hill(t) + root @ rng.standard_normal(60), root @ root.T
    s = riesz.invert(
        op.Matrix(A, t), range(30), y, covariance=covariance, kernel=kernel, regularization=1e-3
    )
    penalty = 1e-3 * np.sum(1 / covariance.diagonal()) * covariance
    expected = kernel(t) @ A.T @ np.linalg.solve(A @ kernel(t) @ A.T + penalty, y)
    np.testing.assert_allclose(s(t), expected, atol=1e-8)
    np.testing.assert_allclose(s.noise**2, covariance.diagonal())


@pytest.mark.parametrize("even", [True, False])
def test_correlated_noise_gets_the_intervals_of_the_true_covariance(even):
    x = X if even else np.sort(np.random.default_rng(1).random(300))
    covariance = 1e-6 * 0.8 ** (299 * abs(x - x[:, None]))
    y = BLUR(hill, x)[:, None] + np.linalg.cholesky(covariance) @ noisy(np.zeros((300, 12)), 1)
    s, told = (riesz.invert(BLUR, x, y, covariance=c, nodes=65) for c in (None, covariance))
    widths = [np.ptp(each.integral().interval, axis=0) for each in (s, told)]
    assert 0.8 < np.median(widths[0] / widths[1]) < 1.5
    assert covered(s.integral(), np.sqrt(0.02 * np.pi)) >= 9
    assert np.median(np.std(s(T).T - hill(T), axis=1) / np.std(told(T).T - hill(T), axis=1)) < 1.1
    assert all(("between neighbours" if even else "in x") in each for each in s.noise_model)
    assert "correlated" in s.message


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize(
    ("row", "size"), [(0, 0.1), (57, 0.1), (119, 0.1), (30, -999), (70, 9.9e37)]
)
def test_an_outlier_is_named_and_discounted(row, size, nonnegative):
    y = noisy(ECHOES, 0.002)
    spoilt = y + size * (np.arange(len(TIMES)) == row)
    clean, s = (
        riesz.invert(DECAY, TIMES, v, nonnegative=nonnegative, nodes=65) for v in (y, spoilt)
    )
    assert s.outliers == [row]
    assert f"outlier: row {row} " in s.message
    assert error(s) < 2 * error(clean)
    assert s.noise == pytest.approx(clean.noise, rel=0.05)
    assert s.residuals[row] == pytest.approx(size, rel=1e-9, abs=0.01)


def test_a_line_as_narrow_as_a_channel_is_no_outlier():
    x = np.arange(100.0)
    operator = op.Convolution(lambda u: np.exp(-((u / 0.6) ** 2) / 2), (0, 99))
    y = noisy(50 * operator.psf(x - 40) + 30 * operator.psf(x - 70.2), 0.2)
    s = riesz.invert(operator, x, y, nonnegative=True)
    assert s.outliers == []
    assert s.integral().estimate == pytest.approx(80, rel=0.1)


def test_each_curve_of_a_stack_has_its_own_noise():
    y = noisy(np.tile(IMAGE[:, None], 6), 1e-3)
    y[:, 1] = noisy(IMAGE, 1e-4 + 0.03 * IMAGE)
    y[:, 3] = IMAGE + 1e-3 * drift(300, 0.8)
    y[200, 4] += 1
    s = riesz.invert(BLUR, X, y * np.arange(1, 7), nodes=65)
    words = ["white", "grows", "white", "correlated", "white", "white"]
    assert all(map(str.startswith, s.noise_model, words))
    assert s.outliers == [[], [], [], [], [200], []]
    assert s.integral().estimate == pytest.approx(np.sqrt(0.02 * np.pi) * np.arange(1, 7), rel=0.03)
    assert [len(each) for each in s.peaks] == [1] * 6
    assert [each[0].height for each in s.peaks] == pytest.approx(np.arange(1, 7), rel=0.1)
    assert s.converged


@pytest.mark.parametrize("flaw", ["proportional", "second coordinate", "1 outlier"])
def test_a_plane_learns_its_noise(flaw):
    x, side = (np.geomspace(1, 100, 8), np.arange(1, 101.0)), op.Decay((3, 300))
    table = np.outer(*(side(lambda T: spectrum(T / 3), along) for along in x))
    y = {
        "proportional": noisy(table, 0.01 * table),
        "second coordinate": table + 1e-3 * drift((100, 8), 0.8).T,
        "1 outlier": noisy(table, 1e-3) + 999 * (np.arange(800) == 100).reshape(8, 100),
    }[flaw]
    s = riesz.invert(op.Product(side, side), x, y, nodes=16)
    assert flaw in s.noise_model
    assert s.outliers == [100] * (flaw == "1 outlier")
    assert holds(s.integral(), 1)
    assert s.integral().estimate == pytest.approx(1, abs=0.03)


def test_counts_on_an_empty_background_do_not_spoil_an_image():
    x = plane.PLACES["table"]
    y = np.random.default_rng(0).poisson(2e6 * plane.BLUR(blobs, x)) / 2e6
    learned, white = (riesz.invert(plane.BLUR, x, y, nodes=32, noise=n) for n in (None, "white"))
    assert "Poisson" in learned.noise_model
    assert np.std(learned(x) - blobs(x)) < 1.1 * np.std(white(x) - blobs(x))


def test_noise_that_is_not_to_be_learned_is_checked():
    uneven, spoilt = noisy(IMAGE, 1e-4 + 0.02 * IMAGE), noisy(IMAGE, 1e-3) + 0.1 * (X[57] == X)
    for y, options, words in [
        (uneven, {"noise": "white"}, "grows with the signal"),
        (uneven, {"noise": 1e-3}, "grows with the signal"),
        (spoilt, {"regularization": 1e-6}, "outlier: row 57 "),
        (IMAGE + 1e-3 * drift(300, 0.8), {"noise": "white"}, "correlated"),
    ]:
        s = riesz.invert(BLUR, X, y, nodes=33, **options)
        assert words in s.message
        assert not s.converged


def test_a_missing_baseline_does_not_pass_for_noise():
    y = noisy(ECHOES + 0.05 * np.sin(np.arange(120) / 4), 0.002)
    assert not riesz.invert(DECAY, TIMES, y, nonnegative=True).converged


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"noise": "pink"}, "poisson"),
        ({"noise": "poisson", "y": [4, 3, 2, -1]}, "needs counts"),
        ({"noise": 1, "covariance": np.eye(4)}, "not both"),
        ({"noise": np.eye(4)}, "covariance="),
        ({"covariance": np.ones(4)}, "a row and a column"),
        ({"covariance": np.ones((4, 4))}, "positive definite"),
        ({"covariance": -np.eye(4)}, "positive definite"),
        ({"covariance": np.tri(4)}, "not symmetric"),
    ],
)
def test_bad_input_is_named(options, words):
    with pytest.raises(InputError, match=words):
        riesz.invert(**{"operator": DECAY, "x": [1, 2, 3, 4], "y": [4, 3, 2, 1], **options})


@pytest.mark.parametrize("baseline", [None, "constant"])
def test_sparse_counts_are_not_lost(baseline):
    def lines(t):
        return sum(6 * np.exp(-(((t - centre) / 0.012) ** 2) / 2) for centre in (0.2, 0.5, 0.75))

    x = np.linspace(0, 1, 60)
    operator = op.Convolution(lambda u: 16 * np.exp(-((u / 0.025) ** 2) / 2), (0, 1))
    for counts in np.random.default_rng(0).poisson(operator(lines, x), (2, 60)):
        s = riesz.invert(operator, x, counts, noise="poisson", nonnegative=True, baseline=baseline)
        assert s.predict(x).sum() == pytest.approx(counts.sum(), abs=counts.sum() ** 0.5)
        assert covered(s.integral(), 18 * 0.012 * np.sqrt(2 * np.pi))
        assert s.effective_dimension < 15
        assert s.noise_model == "Poisson"
        assert s.converged


def spot():
    """A blur of unit area on 24 × 24 pixels, and the image of a spot of unit area."""
    pixels = np.arange(24.0)
    blur = op.Convolution(lambda u, v: np.exp(-(u * u + v * v) / 3) / 3 / np.pi, [(0, 23)] * 2)
    image = np.exp(-np.add.outer((pixels - 9) ** 2, (pixels - 13) ** 2) / 7) / 7 / np.pi
    return blur, (pixels, pixels), image


def test_an_image_of_sparse_counts_keeps_them():
    blur, x, image = spot()
    counts = np.random.default_rng(0).poisson(150 * image)
    s = riesz.invert(blur, x, counts, noise="poisson", nodes=24)
    assert s.integral().estimate > 100
    assert covered(s.integral(), 150)
    assert s.converged


def test_a_hot_pixel_does_not_make_white_noise_follow_the_signal():
    blur, x, image = spot()
    y = noisy(3000 * image, 1)
    y[1, 16] += 80
    s = riesz.invert(blur, x, y, nodes=24)
    assert s.noise_model == "white; 1 outlier"
    assert s.integral().estimate == pytest.approx(3000, rel=0.03)


def test_a_noisy_peak_on_an_empty_background_is_no_run_of_outliers():
    problem = Line([peaks, rough], FOUR, noise=proportional)(np.random.default_rng([3, 17]))
    s = problem.invert()
    assert len(s.outliers) < 5
    assert s.integral().estimate == pytest.approx(problem.truth.area, rel=0.02)


def test_the_doubt_of_a_short_record_reaches_past_the_strongest_correlation():
    # 50 rows are fitted with a correlation of at most 0.82, which understates a mean's error.
    errors, chain = drift(50, 0.95)[:, None], Chain(np.arange(50) - 1, np.ones(50))
    found = correlations(errors - errors.mean(), np.ones(1), [chain])
    assert found.values <= strongest(50)
    assert found.doubt > ((1 + 0.95) / (1 - 0.95) * (1 - 0.82) / (1 + 0.82)) ** 0.25
