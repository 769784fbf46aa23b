"""Bands and intervals hold the truth, and the errors fall at the minimax rate."""

import numpy as np
import pytest

import riesz
from examples import inverse_minimax
from riesz import operators as op
from tests.inversion.test_invert import holds, noisy

SPECTRA = {
    "narrow": lambda u: np.exp(-(((u - 4) / 0.12) ** 2) / 2),
    "plateau": lambda u: 1.0 * (abs(u - 3.5) < 1.5),
}


@pytest.mark.parametrize("name", SPECTRA)
def test_nonnegative_intervals_cover_where_most_of_f_is_zero(name):
    operator, x, f = op.Decay((0.1, 1e4)), np.arange(1, 301.0), SPECTRA[name]
    u = np.linspace(*np.log(operator.domain), 20001)
    area, image = np.trapezoid(f(u), u), operator(lambda T: f(np.log(T)), x)[:, None]
    s = riesz.invert(operator, x, noisy(np.tile(image, 12), 0.003 * area), nonnegative=True)
    # At a true rate of 95%, fewer than 9 of 12 has a chance of 0.002.
    for quantity, truth in [
        (s.integral(), area),
        (s.mean(np.log), np.trapezoid(u * f(u), u) / area),
    ]:
        assert np.sum((quantity.interval[0] <= truth) & (truth <= quantity.interval[1])) >= 9


def test_one_regularization_gives_the_minimax_rate_in_both_errors():
    for observed, rate in inverse_minimax.study().values():
        assert -observed.slope == pytest.approx(rate, abs=0.04)


def held(quantities, truth):
    return sum(low <= truth <= high for _, (low, high) in quantities)


def bump(time):
    """Unit area, and a log mean of 30."""
    return np.exp(-2 * np.log(time / 30) ** 2) / np.sqrt(np.pi / 2)


def test_squared_data_that_never_reach_their_baseline():
    operator, x = op.Decay((3, 300)), np.geomspace(0.3, 120, 80)
    y = noisy(np.tile(operator(bump, x)[:, None] ** 2 + 1, 6), 0.005)
    options = {"squared": True, "baseline": "constant", "nonnegative": True, "nodes": 33}
    fits = [riesz.invert(operator, x, curve, **options) for curve in y.T]
    # At a true rate of 95%, fewer than 4 of 6 has a chance of 0.002.
    assert held([s.integral() for s in fits], 1) >= 4
    assert held([s.log_mean() for s in fits], 30) >= 4


def test_a_map_allows_for_the_error_of_its_inversion_factor():
    # No wait is short enough to show the factor directly.
    waits, echoes, domain = np.geomspace(8, 100, 10), np.linspace(1, 200, 60), (3, 300)
    y = noisy(np.outer(op.Recovery(domain, 1.8)(bump, waits), op.Decay(domain)(bump, echoes)), 5e-3)

    def width(first):
        s = riesz.invert(op.Product(first, op.Decay(domain)), (waits, echoes), y, nodes=16)
        return np.ptp(s.mean(lambda t: np.log(t[:, 0])).interval), s.operator.first

    fitted, first = width(op.Recovery(domain))
    assert fitted > 1.5 * width(first)[0]


@pytest.mark.parametrize("nonnegative", [False, True])
def test_late_waits_leave_room_for_a_factor_far_from_the_usual(nonnegative):
    x, domain, t = np.geomspace(30, 8000, 32), (1, 3000), np.geomspace(100, 400, 9)

    def hill(T):
        return np.exp(-(np.log(T / 200) ** 2) / 1.28)

    y = noisy(op.Recovery(domain, 1.0)(hill, x), 5e-3)
    s = riesz.invert(op.Recovery(domain), x, y, nonnegative=nonnegative, nodes=15)
    assert holds(s.log_mean(), 200)
    assert (s.band(t)[1] > hill(t)).all()


@pytest.mark.parametrize(("last", "longest", "factor"), [(300, 800, 1.8), (200, 1500, 1.9)])
def test_a_map_whose_waits_end_early_finds_its_factor_and_holds_its_area(last, longest, factor):
    waits, echoes = np.geomspace(1, last, 16), np.linspace(1, 600, 100)
    recovery, decay = op.Recovery((3, 1e4), factor), op.Decay((3, 1e3))

    def peak(operator, centre, x):
        return (
            operator(lambda T: np.exp(-(np.log(T / centre) ** 2) / 0.32), x) / (0.32 * np.pi) ** 0.5
        )

    y = np.outer(peak(recovery, longest, waits), peak(decay, 150, echoes))
    y += 0.6 * np.outer(peak(recovery, 50, waits), peak(decay, 15, echoes))
    operator = op.Product(op.Recovery((3, 1e4)), decay)
    s = riesz.invert(operator, (waits, echoes), noisy(y, 4e-3), nonnegative=True, nodes=32)
    assert s.operator.first.factor == pytest.approx(factor, abs=0.15)
    assert s.residuals.std() == pytest.approx(4e-3, rel=0.05)
    assert holds(s.integral(), 1.6)
