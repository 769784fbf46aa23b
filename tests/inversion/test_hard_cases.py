"""Input on which inversions usually go wrong without a word."""

import tracemalloc

import numpy as np
import pytest

import riesz
from riesz import operators as op
from tests.inversion.test_invert import BLUR, DECAY, TIMES, T, hill, noisy, spectrum

X = np.linspace(0, 1, 300)
IMAGE = BLUR(hill, X)
ECHOES = DECAY(spectrum, TIMES)


def test_understated_noise_is_reported():
    assert "stated noise" in riesz.invert(DECAY, TIMES, noisy(ECHOES, 0.01), noise=0.003).message


def test_a_residual_within_the_stated_noise_is_no_outlier():
    y = noisy(ECHOES, 0.002) + 0.1 * (np.arange(len(TIMES)) == 57)
    assert "outlier" not in riesz.invert(DECAY, TIMES, y, noise=0.1, nodes=17).message


def test_pure_noise_raises_no_alarm():
    # Four checks, each at a false-alarm rate of 0.001 over all curves.
    s = riesz.invert(BLUR, X, noisy(np.tile(IMAGE[:, None], 30), 1e-3))
    assert s.converged
    assert s.message == "The fit leaves only noise."


def test_mass_beyond_the_domain_is_reported():
    s = riesz.invert(op.Decay((0.1, 10)), TIMES, noisy(ECHOES, 0.002), nonnegative=True)
    assert "upper edge" in s.message


@pytest.mark.parametrize("nonnegative", [False, True])
def test_an_unseen_region_gets_a_wide_band(nonnegative):
    def f(t):
        return 1 + t + 0.8 * np.exp(-((t - 0.9) ** 2) / 0.002)

    x = X[X < 0.5]
    s = riesz.invert(BLUR, x, noisy(BLUR(f, x), 1e-3), nonnegative=nonnegative)
    low, high = s.band([0.25, 0.9])
    assert "cannot see" in s.message
    assert low[1] < f(0.9) < high[1]
    assert high[0] - low[0] < 0.1


def test_order_and_repeats_of_x_do_not_matter():
    y, order = noisy(IMAGE, 1e-3), np.random.default_rng(0).permutation(len(X))
    plain = riesz.invert(BLUR, X, y)(T)
    np.testing.assert_allclose(riesz.invert(BLUR, X[order], y[order])(T), plain, atol=1e-4)
    twice = riesz.invert(BLUR, np.tile(X, 2), np.tile(y, 2))(T)
    assert np.linalg.norm(twice - hill(T)) < 1.5 * np.linalg.norm(plain - hill(T))


@pytest.mark.parametrize(
    ("size", "unit", "start"), [(1e-170, 1, 0), (1e170, 1e-9, 0), (1, 60, 1.7e9)]
)
def test_units_and_origins_do_not_matter(size, unit, start):
    x, y = X[::4], noisy(IMAGE[::4], 1e-3)
    moved = op.Convolution(lambda u: BLUR.psf(u / unit) / unit, (start, start + unit))
    found = riesz.invert(moved, start + unit * x, size * y)
    np.testing.assert_allclose(
        found(start + unit * T) / size, riesz.invert(BLUR, x, y)(T), atol=1e-3
    )
    assert found.integral().estimate / size / unit == pytest.approx(np.sqrt(0.02 * np.pi), rel=0.01)


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("gain", [1e-200, 1e100])
def test_the_size_of_the_operator_and_of_the_baseline_do_not_matter(gain, nonnegative):
    x, t = X[::6], np.linspace(0, 1, 30)
    A, y = BLUR.psf(x[:, None] - t) / 30, noisy(IMAGE[::6], 1e-3)
    plain, scaled = (
        riesz.invert(op.Matrix(c * A, t), range(50), y, baseline=c * x, nonnegative=nonnegative)
        for c in (1, gain)
    )
    np.testing.assert_allclose(gain * scaled(T), plain(T), atol=1e-4)
    assert gain * scaled.integral().interval[1] == pytest.approx(plain.integral().interval[1], 1e-3)
    assert scaled.mean().interval == pytest.approx(plain.mean().interval, 1e-3)
    assert scaled.converged


def test_a_given_regularization_scales_with_the_square_of_the_operator():
    x, kernel = X[::6], riesz.kernels.Matern(1.5, 0.3)
    y, tiny = noisy(IMAGE[::6], 1e-3), op.Convolution(lambda u: 1e-100 * BLUR.psf(u), (0, 1))
    plain = riesz.invert(BLUR, x, y, kernel=kernel, regularization=1e-5)
    scaled = riesz.invert(tiny, x, y, kernel=kernel, regularization=1e-205)
    np.testing.assert_allclose(1e-100 * scaled(T), plain(T), atol=1e-9)
    np.testing.assert_allclose(1e200 * scaled.path.regularization, plain.path.regularization)


def test_stated_noise_of_any_size_gives_a_band_or_a_fault():
    y = noisy(ECHOES, 0.002)
    assert "stated noise" in riesz.invert(DECAY, TIMES, y, noise=1e-200, nodes=17).message
    drowned = riesz.invert(DECAY, TIMES, y, noise=1e200, nodes=17)
    assert 1e198 < drowned.integral().interval[1] < 1e203


@pytest.mark.parametrize("jitter", [0, 1e-9, 1e-4])
def test_copies_count_once_even_if_jittered_or_on_a_logarithmic_scale(jitter):
    y = noisy(ECHOES, 0.002)
    x, copies = noisy(np.ones(720), jitter) * TIMES.repeat(6), noisy(y.repeat(6), jitter, 1)
    plain, s = (riesz.invert(DECAY, *data, nodes=17) for data in [(TIMES, y), (x, copies)])
    assert s.converged
    assert s.noise == pytest.approx(plain.noise, rel=0.02)
    assert "copies" not in riesz.invert(DECAY, x, noisy(ECHOES.repeat(6), 0.002), nodes=17).message


def test_data_of_the_wrong_sign_are_named_as_such():
    y = noisy(np.column_stack([ECHOES, -ECHOES]), 0.002)
    s = riesz.invert(DECAY, TIMES, y, nonnegative=True)
    assert s.message.startswith("Curve 1: No f ≥ 0 fits the data")
    assert "correlated" not in s.message


@pytest.mark.parametrize("filter", ["tikhonov", "cutoff"])
@pytest.mark.parametrize("rule", ["holdout", "gcv", "loo"])
def test_cross_validation_does_not_blow_up_on_backward_diffusion(rule, filter):
    operator, x = op.Heat(0.02, (0, 1)), np.random.default_rng(0).random(60)
    y = noisy(np.tile(operator(hill, x)[:, None], 60), 1e-3)
    s = riesz.invert(operator, x, y, filter=filter, regularization=rule)
    assert abs(s(T).T - hill(T)).max() < 1


def test_an_inversion_factor_that_the_data_hardly_fix_stays_plausible():
    domain, x = (3, 1e3), np.geomspace(30, 3000, 8)
    y = noisy(op.Recovery(domain, 1.8)(lambda t: spectrum(t / 10), x), 3e-4)
    s = riesz.invert(op.Recovery(domain), x, y, nodes=15)
    assert 1.4 < s.operator.factor < 2.4
    assert s.integral().estimate == pytest.approx(1, abs=0.02)


def test_counts_in_a_small_integer_type_do_not_wrap():
    counts = np.random.default_rng(0).poisson(60000 * ECHOES + 100).astype(np.uint16)
    found, expected = (riesz.invert(DECAY, TIMES, y)(10.0) for y in (counts, counts.tolist()))
    assert found == expected


@pytest.mark.parametrize("nonnegative", [False, True])
def test_data_without_noise_are_fitted_closely_with_a_band_that_holds(nonnegative):
    s, t = riesz.invert(DECAY, TIMES, ECHOES, nonnegative=nonnegative), np.geomspace(1, 100, 50)
    low, high = s.band(t)
    np.testing.assert_allclose(s(t), spectrum(t), atol=0.02)
    assert np.mean((low <= spectrum(t)) & (spectrum(t) <= high)) > 0.9
    assert s.integral().estimate == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("y", [[1.0, 0.5, 0.2], [1.0, 1.0, 1.0], [-1.0, -2.0, -1.0]])
def test_three_points_give_finite_answers_and_a_band(y, nonnegative):
    s = riesz.invert(DECAY, [1, 10, 100], y, nonnegative=nonnegative)
    low, high = s.band(s.grid.nodes)
    assert np.isfinite([low, high]).all()
    assert np.mean(high - low) > 0.01
    assert s.message


def test_tall_data_need_little_memory():
    x = np.linspace(0.1, 2500, 500_000)
    y = noisy(np.exp(-x / 20), 0.01)
    tracemalloc.start()
    s = riesz.invert(DECAY, x, y, nonnegative=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6
    assert s.log_mean().estimate == pytest.approx(20, rel=0.01)


def test_a_huge_baseline_changes_nothing():
    y = noisy(ECHOES, 0.002) + 0.1 * (np.arange(len(TIMES)) == 57)
    plain, raised = (
        riesz.invert(DECAY, TIMES, y + offset, baseline="constant", nonnegative=True)
        for offset in (0, 1e9)
    )
    assert raised.integral().interval == pytest.approx(plain.integral().interval, rel=1e-3)
    assert raised.predict(TIMES) - 1e9 == pytest.approx(plain.predict(TIMES), abs=1e-4)
    assert raised.baseline - 1e9 == pytest.approx(plain.baseline, abs=1e-4)
    assert "outlier: row 57 " in raised.message


def test_each_curve_may_state_its_own_noise():
    y = noisy(ECHOES, 0.002)
    s = riesz.invert(DECAY, TIMES, np.column_stack([y, 10 * y]), noise=[0.002, 0.02], nodes=33)
    low, high = s.integral().interval
    assert high[1] - low[1] == pytest.approx(10 * (high[0] - low[0]), rel=1e-3)
    assert s.converged


def test_ringing_does_not_add_to_the_area_of_a_peak():
    x = np.linspace(0.2, 100, 300)
    (peak,) = riesz.invert(op.Decay.around(x), x, noisy(3 * np.exp(-x / 12), 0.003)).peaks
    assert peak.area == pytest.approx(3, rel=0.05)


def test_bands_hold_when_there_is_no_noise_at_all():
    def psf(offset):
        return np.exp(-0.5 * (offset / 0.03) ** 2)

    def truth(t):
        return np.sin(5 * t) + t

    nodes, weights = np.polynomial.legendre.leggauss(400)
    nodes, x = (nodes + 1) / 2, np.random.default_rng(0).random(120)
    y = psf(x[:, None] - nodes) * truth(nodes) @ weights / 2
    low, high = riesz.invert(op.Convolution(psf, (0, 1)), x, y).band(X)
    assert np.mean((low <= truth(X)) & (truth(X) <= high)) > 0.9
    assert np.median(high - low) < 1e-4


def test_the_mean_includes_a_slow_part_that_is_too_small_for_a_peak():
    x = np.geomspace(0.01, 2e4, 120)
    y = np.random.default_rng(0).normal(np.exp(-x) + 0.003 * np.exp(-x / 1000), 2e-4)
    s = riesz.invert(op.Decay((0.01, 1e6)), x, y, nonnegative=True)
    low, high = s.mean().interval
    assert len(s.peaks) == 1
    assert low < 4 / 1.003 < high
