"""invert against dense formulas, and each of its options against a known truth."""

import pickle

import numpy as np
import pytest
from scipy.optimize import nnls
from threadpoolctl import threadpool_limits

import riesz
from riesz import InputError, kernels
from riesz import operators as op

T = np.linspace(0, 1, 101)
BLUR = op.Convolution(lambda u: np.exp(-(u**2) / 0.005), (0, 1))
DECAY = op.Decay((0.1, 1e3))
TIMES = np.geomspace(0.05, 2e3, 120)
FILTERS = ["iterated_tikhonov", "cutoff", "landweber", "nu", "conjugate_gradient"]
RULES = ["loo", "gcv", "holdout", "discrepancy", "lcurve", "lepskii"]


def hill(t):
    return np.exp(-((t - 0.4) ** 2) / 0.02)


def spectrum(time):
    """Unit area, and a log mean of 10."""
    return np.exp(-(np.log(time / 10) ** 2) / 0.5) / np.sqrt(0.5 * np.pi)


def noisy(y, sd, seed=0):
    return y + sd * np.random.default_rng(seed).standard_normal(np.shape(y))


def holds(quantity, value):
    return quantity.interval[0] <= value <= quantity.interval[1]


@pytest.fixture(scope="module")
def blurred():
    x = np.random.default_rng(0).random(80)
    return x, noisy(BLUR(hill, x), 1e-3)


@pytest.fixture(scope="module")
def decay():
    return DECAY(spectrum, TIMES)


def test_a_given_kernel_and_regularization_match_the_representer_theorem(blurred):
    (x, y), kernel = blurred, kernels.Matern(2.5, 0.2)
    t = (np.arange(1500) + 0.5) / 1500
    A = BLUR.psf(x[:, None] - t) / len(t)
    weights = np.linalg.solve(A @ kernel(t) @ A.T + len(x) * 1e-7 * np.eye(len(x)), y)
    s = riesz.invert(BLUR, x, y, kernel=kernel, regularization=1e-7)
    np.testing.assert_allclose(s(T), kernel(T, t) @ A.T @ weights, atol=2e-5)
    np.testing.assert_allclose(s.residuals, y - s.predict(x), atol=1e-9)
    assert (s.kernel, s.regularization) == (kernel, 1e-7)


def test_the_constrained_fit_matches_nonnegative_least_squares():
    rng, t, kernel = np.random.default_rng(0), np.linspace(0, 1, 40), kernels.Matern(0.5, 0.3)
    A = rng.random((25, 40))
    y = noisy(A @ (hill(t) - 0.1), 0.1)
    whitener = np.linalg.inv(np.linalg.cholesky(kernel(t)))
    expected = nnls(np.vstack([A, np.sqrt(25 * 1e-3) * whitener]), np.append(y, 0 * t))[0]
    s = riesz.invert(
        op.Matrix(A, t), range(25), y, kernel=kernel, regularization=1e-3, nonnegative=True
    )
    assert (expected == 0).sum() > 5
    np.testing.assert_allclose(s(t), expected, atol=1e-7)


@pytest.mark.parametrize(
    "options",
    [
        *({"filter": name} for name in FILTERS),
        *({"regularization": rule} for rule in RULES),
        {"filter": "cutoff", "regularization": riesz.Steps(12), "kernel": kernels.Matern(1.5, 0.3)},
        {"filter": "landweber", "nonnegative": True},
        {"regularization": "loo", "kernel": kernels.Spline(2), "baseline": "constant"},
    ],
    ids=str,
)
def test_every_filter_and_rule_recovers_the_function_within_its_band(blurred, options):
    s = riesz.invert(BLUR, *blurred, **options)
    low, high = s.band(T)
    assert np.linalg.norm(s(T) - hill(T)) < 0.15 * np.linalg.norm(hill(T))
    assert np.mean((low - 1e-3 <= hill(T)) & (hill(T) <= high + 1e-3)) > 0.85


def test_a_spline_leaves_a_straight_line_unpenalised(blurred):
    x, _ = blurred
    y = BLUR(lambda t: 3 - 2 * t, x)
    s = riesz.invert(BLUR, x, y, kernel=kernels.Spline(2), regularization=1e6)
    np.testing.assert_allclose(s(T), 3 - 2 * T, atol=1e-6)


@pytest.mark.parametrize("nonnegative", [False, True])
def test_many_curves_match_one_at_a_time_whatever_their_scales(blurred, nonnegative):
    x, y = blurred
    curves = np.column_stack([y, 1e9 * noisy(BLUR(lambda t: 1.0 * (t > 0.5), x), 1e-3, 1), 0 * y])
    together = riesz.invert(BLUR, x, curves, nonnegative=nonnegative)
    low, high = together.band(T)
    assert low.shape == (101, 3)
    assert together.integral().estimate == pytest.approx([0.25, 5e8, 0], rel=0.02)
    assert len(together.peaks) == 3
    for curve in range(2):
        alone = riesz.invert(BLUR, x, curves[:, curve], nonnegative=nonnegative)(T)
        assert (
            np.linalg.norm(alone - together(T)[:, curve])
            < np.linalg.norm((high - low)[:, curve]) / 4
        )


@pytest.mark.parametrize("phase", [0.0, 1.0, -2.9])
@pytest.mark.parametrize("operator", [DECAY, op.Recovery((0.1, 1e3), 2.0)])
def test_the_phase_of_complex_data_is_found(operator, phase):
    y = noisy(operator(spectrum, TIMES) * np.exp(1j * phase), 0.002) + 1j * noisy(
        0 * TIMES, 0.002, 1
    )
    s = riesz.invert(operator, TIMES, y, nonnegative=True)
    assert s.phase == pytest.approx(phase, abs=0.005)
    assert s.log_mean().estimate == pytest.approx(10, rel=0.03)


@pytest.mark.parametrize("factor", [1.0, 1.7, 2.0])
def test_the_inversion_factor_is_fitted(factor):
    y = noisy(op.Recovery((0.1, 1e3), factor)(spectrum, TIMES), 0.003)
    s = riesz.invert(op.Recovery((0.1, 1e3)), TIMES, y, nonnegative=True)
    assert s.operator.factor == pytest.approx(factor, abs=0.02)
    assert holds(s.log_mean(), 10)
    assert s.baseline is None
    np.testing.assert_allclose(s.predict(TIMES), y - s.residuals, atol=1e-4)


@pytest.mark.parametrize("offset", [0, 1])
@pytest.mark.parametrize("nonnegative", [False, True])
def test_squared_data_are_fitted_without_bias_from_the_noise(decay, offset, nonnegative):
    y, baseline = noisy(4 * decay**2 + offset, 0.02), "constant" if offset else None
    s = riesz.invert(DECAY, TIMES, y, squared=True, nonnegative=nonnegative, baseline=baseline)
    assert s.noise == pytest.approx(0.02, rel=0.2)
    assert holds(s.integral(), 2)
    assert s.integral().estimate == pytest.approx(2, rel=0.05)
    assert np.std(y - s.predict(TIMES)) < 0.022


def test_baselines_are_fitted_and_predicted(decay):
    y = noisy(decay + 0.3 + 1e-4 * TIMES, 1e-3)
    s = riesz.invert(op.Decay((0.5, 100)), TIMES, y, baseline="linear", nonnegative=True)
    assert s.baseline == pytest.approx([0.3, 1e-4], rel=0.02)
    assert s.predict(1e4) == pytest.approx(1.3, rel=0.02)
    own = riesz.invert(DECAY, TIMES, noisy(decay + 2 * np.cos(TIMES), 1e-3), baseline=np.cos(TIMES))
    assert own.baseline == pytest.approx([2], rel=1e-3)
    with pytest.raises(InputError, match="only at the measured x"):
        own.predict([1.0])


def test_unequal_noise_discounts_the_bad_points(blurred):
    x, _ = blurred
    sd = np.where(np.arange(80) % 2, 1e-4, 1.0)
    s = riesz.invert(BLUR, x, noisy(BLUR(hill, x), sd), noise=sd)
    np.testing.assert_allclose(s(T), hill(T), atol=0.02)
    assert s.converged


def test_impedance_is_fitted_as_complex_data():
    frequency = np.geomspace(0.1, 1e5, 50)
    z = 20 + 100 / (1 + 2j * np.pi * frequency * 1e-2) + 50 / (1 + 2j * np.pi * frequency * 1e-4)
    z = noisy(z, 0.1) + 1j * noisy(0 * frequency, 0.1, 1)
    s = riesz.invert(
        op.Impedance.around(frequency), frequency, z, nonnegative=True, baseline="constant"
    )
    assert s.baseline == pytest.approx([20], rel=0.01)
    assert [peak.position for peak in s.peaks] == pytest.approx([1e-4, 1e-2], rel=0.1)
    assert [peak.area for peak in s.peaks] == pytest.approx([50, 100], rel=0.02)
    assert s.noise == pytest.approx(0.1, rel=0.2)
    assert s.phase is None


def test_functionals_agree_with_the_curve_itself(decay):
    s = riesz.invert(DECAY, TIMES, noisy(decay, 0.01), nonnegative=True)
    u = np.linspace(*np.log(DECAY.domain), 20001)
    f = s(np.exp(u))
    assert f.min() >= 0
    assert s.band(np.exp(u))[0].min() >= 0
    assert s.integral(lambda t: t > 12).estimate == pytest.approx(
        np.trapezoid(f * (u > np.log(12)), u), rel=5e-3
    )
    assert s.mean(np.log).estimate == pytest.approx(np.trapezoid(f * u, u) / np.trapezoid(f, u))
    assert s.integral(lambda t: t > 300).interval[0] >= 0


def test_a_mean_is_unbounded_where_the_area_may_be_zero(blurred):
    x, _ = blurred
    s = riesz.invert(BLUR, x, noisy(BLUR(lambda t: np.sin(2 * np.pi * t), x), 1e-2))
    assert s.mean().interval == (-np.inf, np.inf)


def test_jumps_are_found_and_kept_sharp(blurred):
    def f(t):
        return hill(t) + (t > 0.705)

    x, _ = blurred
    s = riesz.invert(BLUR, x, noisy(BLUR(f, x), 2e-4))
    assert s([0.702, 0.708]) == pytest.approx(f(np.array([0.702, 0.708])), abs=0.03)


def test_a_flight_of_stairs_is_found_although_no_one_stair_explains_much():
    def f(t):
        return np.floor(4.4 * t) - t

    blur, x = op.Convolution(lambda u: BLUR.psf(1.5 * u), (0, 1)), np.linspace(0, 1, 150)
    s = riesz.invert(blur, x, noisy(blur(f, x), 2e-4))
    beside = np.add.outer(np.arange(1, 5) / 4.4, [-0.003, 0.003])
    assert s(beside) == pytest.approx(f(beside), abs=0.03)


def test_a_few_waves_are_recovered_far_better_than_a_stationary_kernel_can():
    def f(t):
        return np.sin(np.pi * t) - 0.7 * np.sin(3 * np.pi * t)

    operator, x = op.Heat(0.01, (0, 1)), np.linspace(0, 1, 100)
    y = noisy(operator(f, x), 1e-3)
    stationary = [kernels.Matern(2.5, length) for length in (0.2, 0.5, 1, 2)]
    ours, *others = (
        np.std(riesz.invert(operator, x, y, kernel=k)(T) - f(T)) for k in ["auto", *stationary]
    )
    assert ours < min(others) / 3


def test_a_matrix_with_very_many_columns_gives_the_same_fit(blurred):
    (x, y), t = blurred, np.linspace(0, 1, 20001)
    s = riesz.invert(op.Matrix(BLUR.psf(x[:, None] - t) * t[1], t), np.arange(80), y)
    np.testing.assert_allclose(s(T), riesz.invert(BLUR, x, y)(T), atol=1e-3)


def test_a_constant_baseline_takes_the_place_of_the_inversion_factor(decay):
    operator, y = op.Recovery((0.1, 1e3)), noisy(1 - 1.8 * decay, 1e-3)
    s = riesz.invert(operator, TIMES, y, baseline="constant", nonnegative=True)
    assert s.operator.factor == 2
    assert (s.baseline[0], s.integral().estimate) == pytest.approx((0.1, 0.9), abs=0.01)


def test_a_matrix_may_have_only_two_columns():
    A = np.random.default_rng(0).random((20, 2))
    s = riesz.invert(op.Matrix(A, [0, 1]), range(20), noisy(A @ [2, -1], 1e-3))
    assert s([0, 1]) == pytest.approx([2, -1], abs=0.01)


def test_the_constraint_needs_no_regularization(decay):
    s = riesz.invert(DECAY, TIMES, noisy(decay, 1e-3), nonnegative=True, regularization=0)
    assert s.residuals.std() < 1e-3


def test_fine_detail_refines_the_grid():
    operator, x = op.Volterra(lambda x, t: 1.0, (0, 1)), np.random.default_rng(0).random(600)
    s = riesz.invert(operator, x, noisy(np.sin(300 * x) / 300, 1e-5))
    assert np.std(s(T) - np.cos(300 * T)) < 0.03


def test_results_repeat_on_any_number_of_threads_and_survive_pickling(decay):
    x = np.linspace(0.1, 300, 5000)
    y, bands = noisy(DECAY(spectrum, x), 0.01), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            s = riesz.invert(DECAY, x, y, nonnegative=True)
            bands.append(s.band(s.grid.nodes))
    np.testing.assert_array_equal(*bands)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(s)).band(s.grid.nodes), bands[0])


def test_repr_and_plot_show_the_fit(blurred):
    s = riesz.invert(BLUR, *blurred)
    assert "80 points through Convolution" in repr(s)
    t, drawn = s.plot().lines[0].get_data()
    np.testing.assert_allclose(np.interp(s.grid.nodes, t, drawn), s(s.grid.nodes))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"operator": np.eye(3)}, "Matrix"),
        ({"y": [1.0, np.nan, 2, 3]}, "NaN at row 1"),
        ({"y": [1.0, 2.0]}, r"shape \(2,\)"),
        ({"x": [1, 2], "y": [1, 2]}, "too few"),
        ({"x": [], "y": []}, "shape"),
        ({"x": [1, -2, 3, 4]}, "row 1"),
        ({"x": [1e9, 2e9, 3e9, 4e9]}, "same units"),
        ({"noise": 0}, "positive"),
        ({"noise": [1, 2]}, "noise has shape"),
        ({"baseline": "cubic"}, "baseline"),
        ({"baseline": [1, 2]}, "a row for each"),
        ({"kernel": "matern"}, "kernel"),
        ({"nonnegative": True, "filter": "cutoff"}, "landweber"),
        ({"nonnegative": "no"}, "True or False"),
        ({"operator": op.Impedance((1, 2))}, "y is real"),
        ({"nodes": 10**6}, "limit"),
        ({"confidence": 95}, "confidence"),
    ],
)
def test_bad_input_is_named(change, words):
    with pytest.raises(InputError, match=words):
        riesz.invert(**{"operator": DECAY, "x": [1, 2, 3, 4], "y": [4, 3, 2, 1], **change})
