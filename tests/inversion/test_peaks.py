"""Which peaks are listed, their widths, and whether their intervals hold."""

import pickle

import numpy as np
import pytest
from scipy import stats

import riesz
from calibration.scores import most_misses
from riesz import operators as op
from riesz.operators.grid import all_pairs
from tests.inversion.test_atoms import BLUR, MATRIX, T, X
from tests.inversion.test_invert import DECAY, TIMES, noisy, spectrum


def within(value, interval):
    return bool(np.all((interval[0] <= np.array(value)) & (np.array(value) <= interval[1])))


@pytest.mark.parametrize(("ratio", "power"), [(8, 0.85), (12, 0.8)])
def test_two_overlapping_arcs_are_two_peaks(ratio, power):
    x, times = np.geomspace(0.1, 1e5, 60), [1e-3, ratio * 1e-3]
    z = 10 + sum(
        r / (1 + (2j * np.pi * x * t) ** power) for r, t in zip([50, 30], times, strict=True)
    )
    z = noisy(z, 0.05) + 1j * noisy(0 * x, 0.05, 1)
    s = riesz.invert(op.Impedance.around(x), x, z, nonnegative=True, baseline="constant")
    assert [peak.position for peak in s.peaks] == pytest.approx(times, rel=0.15)
    for peak, area in zip(s.peaks, [50, 30], strict=True):
        assert within(area, peak.area_interval)
        assert np.ptp(peak.area_interval) < area / 3


def test_a_shoulder_without_a_maximum_is_a_peak_if_the_data_show_it():
    f = stats.norm(0.45, 0.05).pdf(T) + 0.4 * stats.norm(0.58, 0.05).pdf(T)
    assert (np.diff(f[T > 0.46]) < 0).all()
    y = noisy(np.tile((MATRIX @ f)[:, None], 2), np.array([3e-4, 0.08]))
    (main, shoulder), (alone,) = riesz.invert(BLUR, X, y, nonnegative=True).peaks
    assert within(0.58, shoulder.position_interval)
    assert (main.area, shoulder.area) == pytest.approx((1, 0.4), abs=0.05)
    assert within(1.4, alone.area_interval)


@pytest.mark.parametrize("nonnegative", [False, True])
def test_noise_makes_no_false_peak_and_intervals_hold(nonnegative):
    law, runs = stats.gumbel_r(0.4, 0.04), 20
    y = noisy(np.tile((MATRIX @ law.pdf(T))[:, None], runs), 0.005)
    found = riesz.invert(BLUR, X, y, nonnegative=nonnegative).peaks
    assert [len(peaks) for peaks in found] == [1] * runs
    for name, truth, widest in [("position_interval", 0.4, 0.03), ("area_interval", 1, 0.06)]:
        intervals = [getattr(peak, name) for (peak,) in found]
        assert sum(not within(truth, each) for each in intervals) <= most_misses(runs)
        assert np.median(np.ptp(intervals, axis=1)) < widest
    upper_half = T[law.pdf(T) > law.pdf(0.4) / 2]
    assert np.median([peak.width for (peak,) in found]) == pytest.approx(
        np.ptp(upper_half), rel=0.1
    )


def test_a_broad_peak_beside_a_sharp_one_does_not_break_up():
    exact = np.exp(-TIMES / 0.5) + 0.7 * DECAY(lambda t: spectrum(t / 3), TIMES)
    s = riesz.invert(DECAY, TIMES, noisy(np.tile(exact[:, None], 20), 0.005), nonnegative=True)
    assert sum(len(peaks) != 2 for peaks in s.peaks) <= 1


def test_a_width_on_a_logarithmic_axis_is_in_ln_t_and_a_peak_keeps_its_three_fields():
    y = noisy(DECAY(spectrum, TIMES), 1e-4)
    (peak,), (surer,) = (
        riesz.invert(DECAY, TIMES, y, nonnegative=True, confidence=c).peaks for c in (0.95, 0.999)
    )
    position, area, height = peak
    assert (position, area, height) == pytest.approx((10, 1, spectrum(10)), rel=0.03)
    assert peak.width == pytest.approx(np.sqrt(2 * np.log(2)), rel=0.03)
    assert np.ptp(surer.area_interval) > 1.5 * np.ptp(peak.area_interval)
    assert pickle.loads(pickle.dumps(peak))._asdict() == peak._asdict()


def test_a_peak_on_a_plane_has_a_width_and_an_interval_along_each_axis():
    def f(t):
        return stats.norm([0.4, 0.6], [0.08, 0.13]).pdf(t).prod(axis=1)

    operator, x = op.Product(BLUR, BLUR), all_pairs(X[::4], X[::4])
    (peak,) = riesz.invert(operator, x, noisy(operator(f, x), 1e-4), nodes=32).peaks
    assert peak.width == pytest.approx(2.355 * np.array([0.08, 0.13]), rel=0.05)
    assert within((0.4, 0.6), peak.position_interval)
    assert within(1, peak.area_interval)


def test_a_peak_between_two_nodes_is_placed_to_a_small_part_of_a_cell():
    x, A = np.geomspace(0.01, 1e3, 150), riesz.operators.Decay((1e-3, 1e5))
    for seed, time in enumerate([4.4, 10.4, 21.3]):
        y = np.random.default_rng(seed).normal(np.exp(-x / time), 1e-3)
        (peak,) = riesz.invert(A, x, y, nonnegative=True, nodes=129).peaks
        assert peak.position == pytest.approx(time, rel=0.01)  # A cell is 15% wide.
