"""Short curves, exact data and closed ends: where the checks are easily misled."""

import numpy as np
import pytest

import riesz
from riesz import operators as op
from riesz.gaussian.repeats.scatter import originals
from tests.inversion.test_invert import BLUR, holds, noisy


@pytest.mark.parametrize(
    ("count", "time", "factor"), [(16, 533, 1.77), (8, 533, 1.77), (11, 40, 1.9)]
)
@pytest.mark.parametrize("operator", [op.Recovery, op.Decay])
def test_a_short_curve_gives_its_noise_and_its_one_peak(operator, count, time, factor):
    x = np.geomspace(0.1, 1e4, count)
    y = np.exp(-x / time) if operator is op.Decay else 1 - factor * np.exp(-x / time)
    s = riesz.invert(operator.around(x), x, noisy(y, 0.002, seed=2), nonnegative=True)
    (peak,) = s.peaks
    assert 0.001 < s.noise < 0.004
    assert peak.position == pytest.approx(time, rel=0.03)
    assert holds(s.log_mean(), time)
    assert s.converged


def test_a_short_squared_curve_gives_its_noise():
    x = np.geomspace(0.1, 1e4, 12)
    y = noisy(np.exp(-2 * x / 533), 0.002, seed=2)
    s = riesz.invert(op.Decay.around(x), x, y, nonnegative=True, squared=True)
    assert 0.001 < s.noise < 0.004
    assert s.log_mean().estimate == pytest.approx(533, rel=0.03)
    assert s.converged


@pytest.mark.parametrize("noise", [0, 1e-5, 0.002])
@pytest.mark.parametrize("count", [5, 8, 12, 16, 24, 40, 200])
def test_places_that_crowd_together_are_no_copies(count, noise):
    geometric = np.geomspace(0.1, 1e4, count)
    for x in (geometric, 1e4 - geometric, np.append(np.linspace(0, 9, count), [3e3, 6e3, 9e3])):
        y = noisy(np.exp(-x / 533), noise)[:, None]
        assert len(originals(x, y)[0]) == len(x)


def test_true_repeats_in_a_short_curve_are_kept_and_its_copies_are_not():
    x = np.geomspace(0.1, 1e4, 8)
    y = np.exp(-x / 533)[:, None]
    for seed in range(20):
        assert len(originals(x.repeat(2), noisy(y.repeat(2, axis=0), 0.002, seed))[0]) == 16
        assert len(originals(x.repeat(2), noisy(y, 0.002, seed).repeat(2, axis=0))[0]) == 8


@pytest.mark.parametrize("nonnegative", [False, True])
def test_the_axis_of_a_radial_profile_is_no_edge(nonnegative):
    x = np.linspace(0, 10, 100)
    y = noisy(np.sqrt(np.pi) * np.exp(-(x**2)), 1e-3)
    s = riesz.invert(op.Abel(10), x, y, nonnegative=nonnegative)
    assert s.converged
    assert s(0.0) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("operator", [op.Volterra(lambda x, t: 1.0, (0, 1)), op.Heat(1e-4, (0, 1))])
def test_an_end_that_the_operator_fixes_is_no_edge(operator):
    x = np.linspace(0, 1, 60)
    y = operator(lambda t: np.exp(-t / 0.05), x)
    assert riesz.invert(operator, x, noisy(y, 0.01 * y.max()), nodes=65).converged


def test_mass_at_the_rim_of_a_radial_profile_is_still_reported():
    x = np.linspace(0, 1, 60)
    y = op.Abel(1.0)(lambda r: np.exp((r - 1) / 0.05), x)
    assert "upper edge" in riesz.invert(op.Abel(1.0), x, noisy(y, 1e-3), nodes=65).message


@pytest.mark.parametrize(
    ("resistance", "time", "options"), [(200, 0.2, {}), (5, 3e-4, {"noise": 1e-5, "nodes": 65})]
)
def test_one_exact_element_converges(resistance, time, options):
    x = np.geomspace(1e-2, 1e5, 50)
    y = resistance / (1 + 2j * np.pi * x * time)
    s = riesz.invert(op.Impedance.around(x), x, y, nonnegative=True, **options)
    assert s.converged
    assert len(s.peaks) == 1
    assert holds(s.integral(), resistance)
    assert holds(s.log_mean(), time)
    assert s.integral().estimate == pytest.approx(resistance, rel=0.01)


def test_one_exact_line_under_a_blur_converges():
    x = np.linspace(0, 1, 150)
    s = riesz.invert(BLUR, x, 3 * BLUR.psf(x - 0.4321), nonnegative=True)
    assert s.converged
    assert holds(s.integral(), 3)
    assert holds(s.mean(), 0.4321)


def test_an_exact_element_of_the_wrong_sign_is_still_refused():
    x = np.geomspace(1e-2, 1e5, 50)
    y = 200 / (1 + 2j * np.pi * x * 0.2) - 20 / (1 + 2j * np.pi * x * 1e-3)
    assert "No f ≥ 0" in riesz.invert(op.Impedance.around(x), x, y, nonnegative=True).message


@pytest.mark.parametrize("count", [10, 16])
@pytest.mark.parametrize(("sign", "offset"), [(-1, 0), (-1, 1)])
def test_a_short_curve_that_no_positive_function_fits_is_not_taken_for_noise(count, sign, offset):
    x = np.geomspace(1, 5e3, count)
    y = offset + sign * (0.6 * np.exp(-x / 20) + 0.4 * np.exp(-x / 400))
    assert (
        "No f ≥ 0" in riesz.invert(op.Decay.around(x), x, noisy(y, 0.002), nonnegative=True).message
    )


def test_a_curve_that_can_be_interpolated_is_not_taken_to_have_no_noise():
    operator, x = op.Volterra(lambda x, t: 1.0, (0, 1)), np.linspace(0.05, 1, 20)
    y = noisy(np.tile(np.sin(9 * x)[:, None] / 9, 60), 0.01)
    s = riesz.invert(operator, x, y, noise="white", nodes=65)
    assert s.noise.min() > 0.002
