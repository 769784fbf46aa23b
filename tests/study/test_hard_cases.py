"""Integrands that other tools get wrong. Each has a closed form."""

import numpy as np
import pytest
from scipy import special, stats
from scipy.integrate import dblquad

import riesz
from riesz.measures import as_measure
from tests.coverage import assert_covers

pytestmark = pytest.mark.filterwarnings("ignore::riesz.ConvergenceWarning")
LINE, SQUARE = riesz.Uniform(0, 1), riesz.Uniform([0, 0], 1)


def peak(x):
    return np.exp(-((x - [0.31, 0.62]) ** 2).sum(1) / 2e-4)


def smooth(x):
    return np.exp(x[:, 0] * x[:, 1])


SMOOTH_MEAN = 1.3179021514544038  # Ei(1) − γ


@pytest.mark.parametrize(
    ("f", "over", "exact", "rtol"),
    [
        (lambda x: x.sum(1) < 0.7, SQUARE, 0.245, 2e-2),
        (lambda x: x[:, 0] < 0.50002, LINE, 0.50002, 1e-3),
        (lambda x: x[:, 0] < 0.50002, LINE, 0.50002, 2e-5),
        (lambda x: x.sum(1) < 2e-4**0.5, SQUARE, 1e-4, 0.2),
        (lambda x: x.sum(1) > 2e-4**0.5, SQUARE, 1 - 1e-4, 1e-3),
        (lambda x: x.prod(1) ** -0.4, SQUARE, 1 / 0.36, 3e-3),
        (lambda x: -np.log(x[:, 0]), LINE, 1, 1e-3),
        (lambda x: -np.log(x[:, 0]) * (0.5 + x[:, 1]), SQUARE, 1, 3e-3),
        (lambda x: 1 / (1 - x.prod(1)), riesz.Uniform(np.zeros(3), 1), special.zeta(3), 3e-3),
    ],
    ids=["triangle", "step", "fine step", "rare", "nearly sure", "singular", "log", "edge", "pole"],
)
def test_rough_integrands_converge_and_cover(f, over, exact, rtol):
    results = assert_covers(lambda seed: riesz.integrate(f, over, rtol=rtol, rng=seed), exact)
    assert all(r.converged and r.error > 0 for r in results)


@pytest.mark.parametrize("budget", [64, 256, 1000])
def test_a_touched_peak_is_not_ignored(budget):
    def f(x):
        return 1 + x[:, 0] + peak(x) / (2e-3 * np.pi)

    results = [riesz.integrate(f, SQUARE, rtol=0, max_evals=budget, rng=s) for s in range(12)]
    touched = [r for r in results if peak(r.points).max() > 1e-10]
    assert touched
    assert sum(abs(r.estimate - 1.6) > r.error for r in touched) <= 1


@pytest.mark.parametrize(
    ("f", "over"),
    [
        (lambda x: 1 / x[:, 0], LINE),
        (lambda x: x[:, 0], stats.cauchy()),
        (lambda x: x.prod(1) ** -0.9, SQUARE),
    ],
    ids=["1/x", "Cauchy", "infinite variance"],
)
@pytest.mark.parametrize(("rtol", "budget"), [(0, 100), (0.1, 2**14)])
def test_heavy_tails_are_flagged(f, over, rtol, budget):
    for seed in range(3):
        result = riesz.integrate(f, over, rtol=rtol, max_evals=budget, rng=seed)
        assert (result.converged, result.status) == (False, "heavy_tailed")
        assert "heavy-tailed" in result.message


@pytest.mark.parametrize("value", [0.0, 0.1, -7.0])
def test_a_constant_gets_its_value_and_a_bar(value):
    result = riesz.integrate(lambda x: np.full(len(x), value), SQUARE, rng=0)
    assert (result.estimate, result.converged) == (value, value != 0)
    assert result.error > 0
    assert "Nothing varied" in result.message


@pytest.mark.parametrize("f", [lambda x: x[:, 0] - x[:, 1], lambda x: np.sign(x[:, 0] - x[:, 1])])
def test_a_zero_integral_asks_for_atol(f):
    result = riesz.integrate(f, SQUARE, rng=0)
    assert (result.status, "atol" in result.message) == ("zero", True)
    assert result.n_evals <= 2**17
    assert riesz.integrate(f, SQUARE, atol=1e-2, rng=0).converged


@pytest.mark.parametrize(("scale", "offset"), [(1e170, 0), (-1e-170, 0), (1, 1e9)])
def test_scale_and_offset_cost_no_accuracy(scale, offset):
    def f(x):
        return scale * smooth(x) + offset

    result = riesz.integrate(f, SQUARE, rtol=0, max_evals=64, rng=0)
    assert abs(result.estimate - offset - scale * SMOOTH_MEAN) <= result.error < 1e-5 * abs(scale)


def test_each_output_has_its_own_scale():
    scales = np.array([[1e-30, -1], [1j, 1e30]])
    result = riesz.integrate(lambda x: smooth(x)[:, None, None] * scales, SQUARE, rtol=1e-6, rng=0)
    assert result.converged
    assert (np.abs(result.estimate - SMOOTH_MEAN * scales) <= result.error).all()
    assert result.n_evals < 500


def test_f_may_change_its_argument():
    def vandal(x):
        values = smooth(x)
        x[:] = 0
        return values

    results = [riesz.integrate(f, SQUARE, rtol=1e-6, rng=0) for f in (smooth, vandal)]
    assert results[0].estimate == results[1].estimate


def test_noise_is_not_interpolated():
    def run(seed):
        noise = np.random.default_rng(seed + 100)
        return riesz.integrate(
            lambda x: smooth(x) + noise.normal(0, 0.1, len(x)), SQUARE, rtol=1e-2, rng=seed
        )

    counts = [r.n_evals for r in assert_covers(run, SMOOTH_MEAN)]
    needed = (1.96 * 0.1 / (1e-2 * SMOOTH_MEAN)) ** 2  # by an exact bar; an estimated one scatters
    assert np.median(counts) > needed
    assert min(counts) > needed / 2


@pytest.mark.parametrize(("dim", "width"), [(1, 1e-3), (3, 1e-4)])
@pytest.mark.parametrize("centres", [[0.3], [0.3, 0.7]], ids=["one peak", "two peaks"])
def test_sharp_likelihoods(dim, width, centres):
    def f(x):
        squares = [((x - centre) ** 2).sum(1) for centre in centres]
        return -5000 + np.logaddexp.reduce(-np.array(squares) / (2 * width**2))

    exact = -5000 + np.log(len(centres)) + dim * np.log(width * np.sqrt(2 * np.pi))
    box = riesz.Box(np.zeros(dim), 1)
    results = assert_covers(lambda s: riesz.integrate(f, box, log=True, rtol=1e-2, rng=s), exact)
    assert all(r.converged and r.n_evals < 20_000 for r in results)


@pytest.mark.parametrize(
    ("f", "over", "exact"),
    [
        (lambda x: np.exp(x[:, 0]), riesz.Box(-np.inf, 1), np.e),
        (lambda x: np.exp(-(x**2).sum(1)), riesz.Box([-np.inf, np.inf], [np.inf, 0]), -np.pi / 2),
        (lambda x: x[:, 0] ** 2, riesz.Box(3, 0), -9),
        (lambda x: x[:, 0] * x[:, 1], riesz.Normal([1, 2], [[1, 1], [1, 1]]), 3),
        (lambda x: np.sqrt(x[:, 0]), stats.poisson(3), stats.poisson(3).expect(np.sqrt)),
        (lambda x: x.prod(1), [stats.randint(1, 7), stats.triang(0.5), stats.gamma(2)], 3.5),
        (lambda x: np.maximum(x[:, 2], 0), riesz.Sphere(3), 0.25),
        (lambda x: x[:, 0], riesz.Empirical(np.arange(100.0) ** 2), 3283.5),
    ],
)
def test_measures(f, over, exact):
    result = riesz.integrate(f, over, rtol=1e-4, rng=0)
    assert result.converged
    assert abs(result.estimate - exact) <= result.error


def test_a_box_of_no_width_gives_zero():
    result = riesz.integrate(smooth, riesz.Box([0, 1], 1), rng=0)
    assert (result.estimate, result.converged) == (0, True)


@pytest.mark.parametrize(("rows", "dim", "repeats"), [(40, 2, 5), (12, 30, 1), (5, 8, 1)])
def test_samples_that_are_repeated_or_few(rows, dim, repeats):
    def run(seed):
        X = np.tile(np.random.default_rng(seed).random((rows, dim)), (repeats, 1))
        return riesz.integrate_samples(X, np.abs(X - 0.5).sum(1), riesz.Uniform(np.zeros(dim), 1))

    assert all(r.converged for r in assert_covers(run, dim / 4))


@pytest.mark.parametrize(
    ("distort", "cause"),
    [
        (lambda X: X**2, "centre"),
        (lambda X: 0.25 + X / 2, "spread"),
        (lambda X: X[:, [0, 0]], "depend"),
        (lambda X: 1.1 * X, "outside"),
    ],
)
def test_samples_from_another_law_are_flagged(distort, cause):
    X = distort(np.random.default_rng(0).random((200, 2)))
    result = riesz.integrate_samples(X, smooth(X), SQUARE)
    assert (result.converged, result.status, cause in result.message) == (False, "mismatch", True)


@pytest.mark.parametrize(
    ("laws", "exact"),
    [
        ([stats.bernoulli(0.4)] * 3, (0.6 + 0.4 * np.e) ** 3),
        ([stats.bernoulli([0.3, 0.6])], (0.7 + 0.3 * np.e) * (0.4 + 0.6 * np.e)),
        ([stats.zipf(3), stats.uniform()], None),
    ],
    ids=["one law repeated", "array parameters", "long tail"],
)
def test_samples_of_discrete_inputs(laws, exact):
    def f(X):
        return np.exp(np.minimum(X, 2).sum(1))

    first = stats.zipf(3).pmf(1)
    exact = exact or (first * np.e + (1 - first) * np.e**2) * (np.e - 1)

    def run(seed):
        X = as_measure(laws).sample(100, np.random.default_rng(seed))
        return riesz.integrate_samples(X, f(X), laws)

    assert_covers(run, exact)


@pytest.mark.parametrize("held", [riesz.Uniform(1, 1), riesz.Normal(1, 0)], ids=repr)
@pytest.mark.parametrize(
    ("law", "exact"), [(stats.poisson(3), 12), (stats.uniform(0, 3), 3)], ids=["atoms", "smooth"]
)
def test_samples_with_an_input_held_fixed(law, exact, held):
    def run(seed):
        X = np.column_stack([law.rvs(100, random_state=seed), np.ones(100)])
        return riesz.integrate_samples(X, X[:, 0] ** 2, [law, held])

    assert np.median([r.error for r in assert_covers(run, exact)]) < 0.1 * exact


@pytest.mark.parametrize(
    ("mixing", "cov"),
    [([[1, 1], [1, -1]], np.ones((2, 2))), (np.eye(2), [1, 0]), (1e6 * np.eye(2), 1)],
    ids=["off a singular law's line", "an input that is not held", "other units"],
)
def test_samples_that_no_normal_law_of_this_shape_gives(mixing, cov):
    X = np.random.default_rng(0).normal(size=(200, 2)) @ mixing
    result = riesz.integrate_samples(X, np.cos(X[:, 1]), riesz.Normal([0, 0], cov))
    assert result.status == "mismatch"


def test_one_law_repeated_is_as_good_as_separate_ones():
    repeated, separate = (
        riesz.integrate(smooth, laws, rtol=1e-5, rng=0)
        for laws in ([stats.beta(2, 3)] * 2, [stats.beta(2, 3), stats.beta(2, 3)])
    )
    assert repeated.n_evals == separate.n_evals


def test_rows_of_no_weight_are_not_evaluated():
    result = riesz.integrate(np.log, riesz.Empirical([0, 2, 3], weights=[0, 1, 1]))
    assert result.estimate == pytest.approx(np.log(6) / 2)


def test_a_discrete_law_with_a_long_tail():
    result = riesz.integrate(lambda x: 1 / x[:, 0], stats.zipf(2.5), rng=0)
    assert abs(result.estimate - special.zeta(3.5) / special.zeta(2.5)) <= result.error


@pytest.mark.skipif(not hasattr(stats, "truncate"), reason="needs SciPy's newer distributions")
def test_a_truncated_law_of_the_newer_kind():
    result = riesz.integrate(lambda x: x[:, 0], stats.truncate(stats.Normal(), 0, 2), rng=0)
    assert abs(result.estimate - stats.truncnorm(0, 2).mean()) <= result.error


def test_rounded_samples_that_coincide_by_chance_all_count():
    def run(seed):
        X = np.random.default_rng(seed).normal(size=5000)
        return riesz.integrate_samples(X.round(2), np.sin(1e4 * X) + X**2, riesz.Normal(0, 1))

    assert all(r.converged for r in assert_covers(run, 1))


def test_one_point_of_a_grid_run_many_times_counts_once():
    X = np.r_[np.linspace(0, 1, 31), np.full(50, 0.9)]
    assert riesz.integrate_samples(X, np.exp(X), LINE).converged


def test_a_small_lattice_covers_a_symmetric_integrand():
    def run(seed):
        return riesz.integrate(
            lambda x: abs(x[:, 0] - x[:, 1]), SQUARE, method="lattice", max_evals=9, rng=seed
        )

    assert_covers(run, 1 / 3)


def test_the_tails_beyond_random_runs_of_one_input():
    def run(seed):
        X = np.random.default_rng(seed).normal(size=50)
        return riesz.integrate_samples(X, np.cos(X), riesz.Normal(0, 1))

    assert_covers(run, np.exp(-0.5))


def test_the_tails_beyond_a_small_net_of_one_input():
    def run(seed):
        return riesz.integrate(np.cos, riesz.Normal(0, 1), rtol=0, max_evals=32, rng=seed)

    assert_covers(run, np.exp(-0.5))


def test_a_singular_edge_that_random_runs_leave_bare():
    def run(seed):
        X = np.random.default_rng(seed).random(100)
        return riesz.integrate_samples(X, X**-0.25, LINE)

    # A tenth of these bars are infinite, which `assert_covers` would hold against them.
    assert sum(abs(r.estimate - 4 / 3) > r.error for r in map(run, range(40))) <= 5


def test_a_rare_event_among_other_outputs_is_found():
    def f(x):
        return np.column_stack([x[:, 0], x.sum(1) < 2e-4**0.5])

    results = [riesz.integrate(f, SQUARE, max_evals=2**16, rng=seed) for seed in (0, 5)]
    assert all(r.estimate[1] > 0 for r in results)  # moved points miss it with these seeds


@pytest.mark.parametrize(("start", "steps"), [(0, 3), (0, 20), (293.15, 20)])
def test_a_time_series_with_a_fixed_start_costs_no_more(start, steps):
    times = np.linspace(0, 1, steps)

    def run(times):
        def f(x):
            return start + x[:, :1] * np.expm1(-np.outer(1 + x[:, 1], times))

        return riesz.integrate(f, SQUARE, rtol=1e-5, rng=0)

    whole, later = run(times), run(times[1:])
    assert (whole.converged, whole.estimate[0], whole.error[0] > 0) == (True, start, True)
    assert "Nothing varied at output [0]" in whole.message
    assert whole.n_evals <= later.n_evals


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", ["auto", "net"])
@pytest.mark.parametrize("slope", [0, 1])
def test_logarithms_at_the_ends_of_float64(method, slope):
    def f(x):
        return np.finfo(float).max * (1 - 2 * slope * x[:, 0]).clip(-1, 1)

    result = riesz.integrate(f, LINE, log=True, max_evals=1024, method=method, rng=0)
    assert result.estimate == pytest.approx(np.finfo(float).max, rel=1e-2)


def test_very_many_outputs_share_a_kernel():
    rates = np.linspace(0.5, 1, 5000)
    result = riesz.integrate(lambda x: np.exp(x * rates), LINE, rtol=1e-4, rng=0)
    assert (np.abs(result.estimate - np.expm1(rates) / rates) <= result.error).all()
    assert result.n_evals <= 64


def test_an_even_function_of_normal_inputs():
    def run(seed):
        over = riesz.Normal(np.zeros(6), 1)
        return riesz.integrate(lambda z: np.exp(-(z**2).sum(1) / 4), over, rtol=3e-3, rng=seed)

    assert_covers(run, 1.5**-3)


def test_a_root_that_vanishes_in_a_corner_is_covered():
    def root(x):
        return np.sqrt(x[:, 0] + x[:, 1] + x[:, 0] * x[:, 1])

    exact = dblquad(lambda u, v: np.sqrt(u + v + u * v), 0, 1, 0, 1, epsabs=1e-10)[0]
    options = {"rtol": 0, "max_evals": 300}
    assert_covers(lambda seed: riesz.integrate(root, SQUARE, rng=seed, **options), exact)
