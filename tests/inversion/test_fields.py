"""Each field's operator against its own formula, and its job in one call."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import integrate, stats

import riesz
from riesz import operators as op
from riesz.inversion.series import Series

FREQUENCY = np.geomspace(1e5, 1e-2, 57)
S = 2j * np.pi * FREQUENCY


def holds(quantity, truth):
    return quantity.interval[0] <= truth <= quantity.interval[1]


def spectrum(extra, seed=0):
    Z = 10 + 50 / (1 + (1e-3 * S) ** 0.8) + extra
    return Z + 2e-3 * abs(Z) * (np.random.default_rng(seed).normal(size=(len(Z), 2)) @ [1, 1j])


def test_the_dipolar_kernel_is_the_mean_over_the_sphere():
    A, t = op.Dipolar((2.99, 3.01), depth=0.4, background=0.1, zero_time=0.2), 0.9

    def signal(z, r):
        return 0.6 + 0.4 * np.cos((1 - 3 * z**2) * 326.98 * 0.7 / r**3)

    expected = integrate.dblquad(signal, 2.99, 3.01, 0, 1)[0] * np.exp(-0.07)
    assert A(np.ones_like, [t, 0.4 - t]) == pytest.approx(expected, rel=1e-5)


def test_lifetimes_are_exponentially_modified_pulses():
    t, fine = np.linspace(0, 10, 41), np.linspace(0, 4, 2001)
    A = op.Lifetimes((1, 2), pulse=(fine, 7 * stats.norm.pdf(fine, 2, 0.2)), shift=0.3)
    expected = [tau * stats.exponnorm.pdf(t, tau / 0.2, 2.3, 0.2) for tau in (0.5, 3)]
    np.testing.assert_allclose(A.response(t, np.array([[0.5], [3]])), expected, atol=2e-5)


def test_scattering_and_diffusion_have_their_textbook_rates():
    # Spheres of 100 nm in water at 25 °C have D = 2.454e-12 m²/s, and q = 0.018704 per nm at 90°.
    found = op.Scattering((1, 2), angle=90).response(np.array(1e-3), np.array(100.0))
    assert -np.log(found) == pytest.approx(2.454e-12 * 1.8704e7**2 * 1e-3, rel=1e-3)
    dark = op.Scattering((1, 2), angle=90, spheres=True)
    assert dark.response(np.array(0.0), np.array(4.4934 / dark.wavenumber)) < 1e-9
    b = (2.6752e8 * 0.1 * 3e-3) ** 2 * 0.049
    A = op.Diffusion((1, 2), duration=3e-3, separation=0.05)
    assert A.response(np.array(0.1), np.array(2.3e-9)) == pytest.approx(np.exp(-b * 2.3e-9), 1e-4)


def test_a_sampled_response_acts_as_its_function():
    shifts, x = np.linspace(1, -1, 81), np.linspace(0, 5, 9)
    psf = stats.norm(0.1, 0.15).pdf
    sampled, exact = (op.Convolution(each, (0, 5)) for each in [(shifts, psf(shifts)), psf])
    np.testing.assert_allclose(sampled(np.cos, x), exact(np.cos, x), atol=1e-5)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: op.Dipolar.around(np.arange(0, 4000, 16)), "in µs"),
        (lambda: op.Scattering((1, 9), angle=90, temperature=25), "kelvin"),
        (lambda: op.Diffusion((1, 9), duration=0.05, separation=0.003), "Swap"),
        (lambda: op.Convolution(([0, 1, 2], [1, 2]), (0, 1)), "equally long"),
        (lambda: riesz.invert(op.Decay((1, 9)), [1, 2, 3], [3, 2, 1], baseline="series"), "imped"),
    ],
)
def test_mistakes_are_named(make, words):
    with pytest.raises(riesz.InputError, match=words):
        make()


@pytest.mark.parametrize(
    ("extra", "terms"),
    [(0, (False, False)), (1e-6 * S, (True, False)), (1 / S, (False, True))],
    ids=["plain", "lead", "capacitor"],
)
def test_series_terms_are_kept_where_they_are_present(extra, terms):
    found = [Series.called_for(FREQUENCY, spectrum(extra, seed)[:, None]) for seed in range(10)]
    assert found == [terms] * 10


@pytest.mark.parametrize(
    ("extra", "tail"),
    [(1e-5 * S, 0), (5 / np.sqrt(S), 5), (20 / S, 0)],
    ids=["lead", "Warburg", "capacitor"],
)
def test_an_arc_is_found_beside_what_is_in_series(extra, tail):
    A, tau = op.Impedance.around(FREQUENCY), np.geomspace(1e-5, 1, 200)
    s = riesz.invert(A, FREQUENCY, spectrum(extra), nonnegative=True, baseline="series")
    arc = np.sin(0.8 * np.pi) / (np.cosh(0.8 * np.log(tau / 1e-3)) + np.cos(0.8 * np.pi))
    truth = 25 / np.pi * arc + tail / np.pi * np.sqrt(tau)
    assert np.linalg.norm(s(tau) - truth) < 0.1 * np.linalg.norm(truth)
    assert s.baseline[0] == pytest.approx(10, rel=0.02)
    figure = s.plot().figure
    assert figure.axes[1].get_ylabel() == "−Im Z"
    assert np.std([line.get_ydata() for line in figure.axes[2].lines[:2]]) == pytest.approx(1, 0.2)
    plt.close(figure)


def test_a_raw_trace_gives_its_distance_depth_and_zero_time():
    t, law = np.arange(0, 3, 0.024), stats.norm(3.2, 0.2)
    clean = op.Dipolar((2, 5), depth=0.3, background=0.15, zero_time=0.25)(law.pdf, t)
    y = np.random.default_rng(0).normal(800 * clean, 2) * np.exp(0.5j)
    s, r = riesz.invert(op.Dipolar.around(t), t, y, nonnegative=True), np.linspace(2, 5, 99)
    assert np.linalg.norm(s(r) / 800 - law.pdf(r)) < 0.1 * np.linalg.norm(law.pdf(r))
    assert holds(s.parameters["depth"], 0.3)
    assert s.operator.zero_time == pytest.approx(0.25, abs=0.005)
