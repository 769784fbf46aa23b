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


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("row", [0, 57, 119])
def test_an_outlier_is_named_by_its_row(row, nonnegative):
    y = noisy(ECHOES, 0.002) + 0.1 * (np.arange(len(TIMES)) == row)
    s = riesz.invert(DECAY, TIMES, y, nonnegative=nonnegative)
    assert f"outlier: row {row} " in s.message
    assert not s.converged


def test_noise_that_grows_with_the_signal_is_reported():
    message = riesz.invert(BLUR, X, noisy(IMAGE, 1e-4 + 0.02 * IMAGE)).message
    assert "grows with the signal" in message
    assert "outlier" not in message


@pytest.mark.parametrize("operator", [BLUR, op.Decay((0.01, 10))])
def test_correlated_noise_is_reported(operator):
    drift = np.convolve(noisy(np.zeros(304), 1e-3), np.ones(5), "valid")
    assert "correlated" in riesz.invert(operator, X, operator(hill, X) + drift).message


def test_understated_noise_is_reported():
    assert "stated noise" in riesz.invert(DECAY, TIMES, noisy(ECHOES, 0.01), noise=0.003).message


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
