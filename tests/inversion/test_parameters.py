"""Unknown parameters of the operator and the baseline, and several sets of data."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import log_ndtr, ndtr

import riesz
from riesz import InputError
from riesz import operators as op
from riesz.operators.relaxation import Relaxation
from tests.inversion.test_invert import DECAY, TIMES, holds, noisy, spectrum

CHANNELS = np.arange(120.0)


@dataclass(frozen=True)
class Lifetimes(Relaxation):
    """Decays after a Gaussian flash at channel 10, in closed form."""

    shift: float | None = None

    def unknowns(self, x, y):
        return {"shift": op.Unknown(-2, 2, 0.0)} if self.shift is None else {}

    def response(self, x, t):
        late = (x - 10 - (self.shift or 0)) / 1.5
        return np.exp((1.5 / t) ** 2 / 2 - late * 1.5 / t + log_ndtr(late - 1.5 / t))


def shifted(shift):
    return Lifetimes((0.5, 200), shift)


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("own", [False, True])
def test_a_shifted_response_is_fitted(own, nonnegative):
    y = noisy(shifted(0.5)(spectrum, CHANNELS), 0.002)
    operator, named = (Lifetimes((0.5, 200)), None) if own else (shifted, {"shift": (-1, 1)})
    s = riesz.invert(operator, CHANNELS, y, parameters=named, nonnegative=nonnegative)
    assert holds(s.parameters["shift"], 0.5)
    # A short lifetime of negative weight passes for a later flash.
    assert np.ptp(s.parameters["shift"].interval) < 0.2 or not nonnegative
    assert holds(s.log_mean(), 10)
    assert s.operator.shift == s.parameters["shift"].estimate
    assert s.converged
    np.testing.assert_allclose(s.predict(CHANNELS), y - s.residuals, atol=2e-3)


def test_the_interval_of_a_linear_parameter_is_that_of_least_squares():
    # f has two unknowns and is fixed to a part in 1,000, so its prior has no say.
    rng = np.random.default_rng(0)
    A, B = rng.random((2, 60, 2))
    y = noisy((A + 0.3 * B) @ [2, 1], 1e-3)
    s = riesz.invert(
        lambda mix: op.Matrix(A + mix * B, [0, 1]),
        range(60),
        y,
        parameters={"mix": (-1, 1)},
        noise=1e-3,
    )
    jacobian = np.column_stack([A + 0.3 * B, B @ [2, 1]])
    deviations = 1e-3 * np.sqrt(np.linalg.inv(jacobian.T @ jacobian).diagonal())
    assert np.ptp(s.parameters["mix"].interval) == pytest.approx(3.92 * deviations[2], rel=0.05)
    assert np.ptp(s.band([0.0])) == pytest.approx(3.92 * deviations[0], rel=0.05)


def test_a_baseline_may_have_a_parameter():
    def hum(period):
        return np.column_stack([np.sin(CHANNELS / period), np.cos(CHANNELS / period)])

    y = noisy(DECAY(spectrum, CHANNELS) + hum(3.1) @ [0.05, 0.02], 0.002)
    s = riesz.invert(
        DECAY, CHANNELS, y, baseline=hum, parameters={"period": (2.8, 3.6)}, nonnegative=True
    )
    assert holds(s.parameters["period"], 3.1)
    assert s.baseline == pytest.approx([0.05, 0.02], abs=0.002)
    assert np.std(y - s.predict(CHANNELS)) < 0.0022


def test_a_parameter_stays_in_its_range_and_the_message_says_so():
    y = noisy(shifted(0.5)(spectrum, CHANNELS), 0.002)
    s = riesz.invert(shifted, CHANNELS, y, parameters={"shift": (0.7, 1)}, nonnegative=True)
    assert s.parameters["shift"].estimate == s.parameters["shift"].interval[0] == 0.7
    assert "'shift' is at an end of its range" in s.message


def test_a_parameter_that_f_can_make_up_for_widens_the_band():
    def blur(width):
        return op.Convolution(lambda u: np.exp(-((u / width) ** 2) / 2) / width, (0, 1))

    def f(t):
        return np.exp(-(((t - 0.5) / 0.05) ** 2) / 2)

    x = np.linspace(0, 1, 80)
    y = noisy(blur(0.05)(f, x), 0.005)
    s = riesz.invert(blur, x, y, parameters={"width": (0.02, 0.1)}, nonnegative=True, nodes=65)
    low, high = s.band(0.5)
    assert holds(s.parameters["width"], 0.05)
    assert s.parameters["width"].interval[1] < 0.08  # The data themselves are 0.071 wide.
    assert low < 1 < high


def test_each_curve_has_its_own_inversion_factor_with_an_interval():
    y = np.column_stack([op.Recovery((1, 100), a)(spectrum, TIMES[::3]) for a in (1.6, 1.9)])
    s = riesz.invert(op.Recovery((1, 100)), TIMES[::3], noisy(y, 0.003), nonnegative=True)
    estimate, (low, high) = pickle.loads(pickle.dumps(s)).parameters["factor"]
    assert np.all((low < [1.6, 1.9]) & (high > [1.6, 1.9]) & (high - low < 0.05))
    assert estimate[0] == s.operator.factor


def angles(rates):
    return [op.Fredholm(lambda x, t, r=r: np.exp(-r * x / t), (1, 100), scale="log") for r in rates]


@pytest.mark.parametrize("squared", [False, True])
def test_five_angles_find_their_scales_and_one_peak(squared):
    operators, scales = angles([0.3, 0.6, 1, 1.5, 2]), [1, 1.02, 0.98, 1.03, 1e4]
    x = [np.geomspace(0.1, 500, 40 + k) for k in range(5)]
    y = [
        scale * noisy(A(spectrum, at) ** (1 + squared), 1e-3, k)
        for k, (A, at, scale) in enumerate(zip(operators, x, scales, strict=True))
    ]
    s = riesz.invert(operators, x, y, free_scales=True, nonnegative=True, squared=squared)
    found = [s.parameters[f"scale_{k}"] for k in range(1, 5)]
    assert [each.estimate for each in found] == pytest.approx(scales[1:], rel=2e-3)
    assert sum(map(holds, found, scales[1:])) >= 3
    assert len(s.peaks) == 1
    assert s.log_mean().estimate == pytest.approx(10, rel=0.01)
    assert s.noise == pytest.approx(1e-3 * np.array(scales), rel=0.35)
    for fitted, left, measured in zip(s.predict(x), s.residuals, y, strict=True):
        np.testing.assert_allclose(fitted + left, measured, atol=1e-3 * measured.max())


def test_two_halves_with_stated_noise_give_the_fit_of_the_whole():
    y, halves = noisy(DECAY(spectrum, TIMES), 0.002), (slice(50), slice(50, None))
    whole = riesz.invert(DECAY, TIMES, y, noise=0.002)
    parts = riesz.invert(
        [DECAY] * 2, [TIMES[h] for h in halves], [y[h] for h in halves], noise=0.002
    )
    np.testing.assert_allclose(parts.band([3, 10, 30]), whole.band([3, 10, 30]), atol=2e-3)
    assert "120 points" in repr(parts)
    assert parts.plot()


def test_two_planes_share_one_f():
    sharp, blurred = (
        op.Convolution(lambda u, v, w=w: np.exp(-(u * u + v * v) / w), ((0, 1), (0, 1)))
        for w in (0.01, 0.04)
    )
    x = list(np.random.default_rng(0).random((2, 80, 2)))
    y = [
        gain * noisy(A(lambda t: 1 + t[:, 0], at), 1e-4)
        for A, at, gain in zip((sharp, blurred), x, (1, 3), strict=True)
    ]
    s = riesz.invert([sharp, blurred], x, y, free_scales=True, nodes=10)
    assert s.parameters["scale_1"].estimate == pytest.approx(3, rel=0.003)
    assert s([[0.5, 0.5]]) == pytest.approx(1.5, rel=0.01)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"parameters": None}, "needs parameters="),
        ({"parameters": ["shift"]}, "names to ranges"),
        ({"parameters": {"shift": (1, -1)}}, "low < high"),
        ({"parameters": {"shift": (0, np.inf)}}, "shift"),
        ({"parameters": {"shfit": (0, 1)}}, "a range for each of its arguments"),
        ({"parameters": {"shift": (0, 1), "gain": (0, 1)}}, "'gain', but neither"),
        ({"operator": lambda shift: np.eye(3)}, "must return an operator"),
        ({"operator": lambda shift: op.Decay((2 + shift, 9))}, "must not depend"),
        ({"free_scales": True}, "several operators"),
        ({"operator": [shifted, shifted]}, "x must be a list"),
        ({"operator": [shifted, op.Abel(200)], "x": [CHANNELS] * 2, "y": [CHANNELS] * 2}, "one f"),
        ({"operator": [shifted] * 2, "x": [CHANNELS] * 2, "y": [CHANNELS, [1]]}, "Set 1: y has"),
    ],
)
def test_bad_input_is_named(change, words):
    given = {"operator": shifted, "x": CHANNELS, "y": CHANNELS, "parameters": {"shift": (-1, 1)}}
    with pytest.raises(InputError, match=words):
        riesz.invert(**given | change)


def test_a_profile_goes_on_where_only_sharp_edges_still_fit():
    def blur(width):
        return op.Convolution(lambda u: np.exp(-((u / width) ** 2) / 2) / width / 2.5066, (0, 10))

    x, wider = np.linspace(0, 10, 120), np.hypot(0.5, 0.3)
    y = ndtr((x - 2.5) / 0.3) - ndtr((x - 4.5) / 0.3)
    y += 0.3 / wider * np.exp(-(((x - 7.3) / wider) ** 2) / 2)
    s = riesz.invert(blur, x, noisy(y, 0.005), parameters={"width": (0.1, 0.6)}, nonnegative=True)
    assert holds(s.parameters["width"], 0.3)
