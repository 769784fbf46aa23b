import warnings

import numpy as np
import pytest
from scipy import special, stats

import riesz
from benchmarks import integration_problems as models
from riesz.points.sobol import sobol

CUBE = riesz.Uniform(np.zeros(3), 1)


def wave(x):
    return np.cos(x @ [1.0, 2.0, 0.5])


WAVE_MEAN = np.cos(1.75) * np.sinc(np.array([1, 2, 0.5]) / (2 * np.pi)).prod()


def test_borehole():
    result = riesz.integrate(models.borehole, models.BOREHOLE.inputs, rtol=1e-4, rng=0)
    assert result.estimate == pytest.approx(73.739, rel=1e-4)
    assert result.n_evals <= 1024
    assert (models.borehole(result.points) == result.values).all()


@pytest.mark.parametrize(
    ("method", "f", "over", "exact"),
    [
        ("ridge", wave, CUBE, WAVE_MEAN),
        (
            "product",
            lambda x: (1 / (1 + x**2)).prod(1),
            riesz.Uniform(np.zeros(6), 1),
            (np.pi / 4) ** 6,
        ),
        (
            "kernel",
            lambda z: np.cos(np.sqrt((z**2).sum(1) / 2)) * np.pi**1.5,
            riesz.Normal(np.zeros(3), 1),
            2.168309102165481,
        ),
    ],
)
def test_each_surrogate_wins_where_it_should(method, f, over, exact):
    result = riesz.integrate(f, over, rtol=1e-6, rng=0)
    assert (result.method, result.n_evals <= 640) == (method, True)
    assert result.estimate == pytest.approx(exact, rel=2e-6)


def test_a_frozen_surrogate_serves_as_a_control_variate():
    def f(x):
        return np.abs(x - 0.3).prod(1)

    over, options = riesz.Uniform(np.zeros(8), 1), {"rtol": 0, "max_evals": 2**14, "rng": 0}
    result = riesz.integrate(f, over, **options)
    assert abs(result.estimate - 0.29**8) <= result.error
    assert result.error < riesz.integrate(f, over, method="net", **options).error / 2


@pytest.mark.parametrize("budget", [8, 9, 31, 33, 100, 4097])
@pytest.mark.parametrize("log", [False, True])
def test_a_budget_is_spent_exactly(budget, log):
    result = riesz.integrate(wave, CUBE, rtol=0, max_evals=budget, log=log, rng=0)
    assert (result.n_evals, len(result.points), result.converged) == (budget, budget, True)
    assert log or abs(result.estimate - WAVE_MEAN) <= result.error


def test_min_evals_and_history():
    result = riesz.integrate(wave, CUBE, min_evals=300, rng=0)
    counts = [step.n_evals for step in result.history]
    assert counts == sorted(set(counts))
    assert 300 <= counts[-1] == result.n_evals < 400
    assert result.history[-1].error == result.error


def test_a_tighter_tolerance_reuses_the_points():
    loose, tight = (riesz.integrate(wave, CUBE, rtol=rtol, rng=0) for rtol in (1e-2, 1e-9))
    assert (tight.points[: loose.n_evals] == loose.points).all()


def test_a_thousand_dimensions():
    slopes = 1 / np.arange(1, 1001)
    result = riesz.integrate(lambda x: np.exp(x @ slopes), riesz.Uniform(0 * slopes, 1), rng=0)
    assert abs(result.estimate - special.exprel(slopes).prod()) <= result.error


def test_many_outputs_share_one_kernel():
    rates = np.linspace(0.1, 2, 200)
    result = riesz.integrate(lambda x: np.exp(np.outer(x.sum(1), rates)), CUBE, rtol=1e-5, rng=0)
    assert result.n_evals <= 768
    assert np.mean(np.abs(result.estimate - special.exprel(rates) ** 3) <= result.error) > 0.9


def test_logistic_regression_evidence():
    exact, error = models.logistic_evidence(3, 2**14)
    prior = riesz.Normal(np.zeros(3), 25)
    result = riesz.integrate(models.logistic_regression(3), prior, log=True, rtol=3e-3, rng=0)
    assert abs(result.estimate - exact) <= result.error + 3 * error
    assert result.interval == (result.estimate - result.error, result.estimate + result.error)


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize(
    ("profile", "order"),
    [
        (lambda t: t > 0, 0.5),
        (np.abs, 1.5),
        (lambda t: t * np.abs(t), 2.5),
        (lambda t: np.abs(t) ** 3, 3.5),
        (np.exp, np.inf),
        (lambda t: 1 / (1 + 9 * t**2), np.inf),
    ],
    ids=["jump", "kink", "square", "cube", "entire", "poles"],
)
def test_smoothness(profile, order, dim):
    def f(x):
        return profile(x[:, 0] - 0.37) * np.exp(x[:, 1:].sum(1))

    result = riesz.integrate(f, riesz.Uniform(np.zeros(dim), 1), rtol=0, max_evals=1024, rng=0)
    assert result.smoothness == pytest.approx(order, abs=0.6)


def test_confidence_scales_the_bar():
    low, high = (
        riesz.integrate(wave, CUBE, rtol=0, max_evals=16, confidence=level, rng=0).error
        for level in (0.8, 0.99)
    )
    assert high / low >= stats.norm.ppf(0.995) / stats.norm.ppf(0.9)


def test_missing_the_tolerance_warns():
    with pytest.warns(riesz.ConvergenceWarning, match="Raise max_evals"):
        riesz.integrate(wave, CUBE, max_evals=16, rng=0)
    with pytest.warns(riesz.ConvergenceWarning, match="rounding"):
        riesz.integrate(lambda x: 1 + x[:, 0], CUBE, rtol=1e-17, rng=0)


@pytest.mark.parametrize(
    "options",
    [
        {"rtol": -1},
        {"atol": np.nan},
        {"max_evals": 7},
        {"min_evals": 100, "max_evals": 50},
        {"min_evals": "many"},
        {"confidence": 95},
        {"method": "sobol"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(riesz.InputError, match=next(iter(options))):
        riesz.integrate(wave, CUBE, **options)


def test_repr_and_plot():
    result = riesz.integrate(wave, CUBE, rtol=0, max_evals=128, rng=0)
    assert f"{WAVE_MEAN:.5f}"[:-1] in repr(result)
    assert result.plot().get_xscale() == "log"


def test_samples_beat_their_mean_by_far():
    U = np.random.default_rng(0).random((100, 8))
    X, y = models.BOREHOLE.points(U), models.BOREHOLE.on_cube(U)
    result = riesz.integrate_samples(X, y, models.BOREHOLE.inputs)
    assert abs(result.estimate - 73.73894) <= result.error < stats.sem(y) / 30


def test_samples_from_a_design_get_a_narrower_bar():
    X = sobol(3, np.random.default_rng(0)).points(0, 4096).round(7)
    ordered, shuffled = (
        riesz.integrate_samples(rows, rows.max(1), CUBE) for rows in (X, X[X[:, 0].argsort()])
    )
    assert abs(ordered.estimate - 0.75) <= ordered.error < shuffled.error / 2


def test_many_sorted_samples():
    X = np.sort(np.random.default_rng(0).normal(size=20_000))
    result = riesz.integrate_samples(X, np.exp(1j * X), stats.norm())
    assert abs(result.estimate - np.exp(-0.5)) <= result.error < 1e-4


@pytest.mark.parametrize("over", [stats.poisson(2), riesz.Empirical([0, 0, 1, 9]), riesz.Sphere(4)])
def test_samples_of_other_measures_raise_no_alarm(over):
    measure = riesz.measures.as_measure(over)
    X = measure.sample(300, np.random.default_rng(0))
    exact = measure.from_unit(sobol(measure.unit_dim, np.random.default_rng(0)).points(0, 2**16))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        result = riesz.integrate_samples(X, np.cos(X[:, 0]), over)
    assert abs(result.estimate - np.cos(exact[:, 0]).mean()) <= 1.5 * result.error


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.zeros((5, 3)), np.zeros(4), "shape"),
        (np.zeros((5, 2)), np.zeros(5), "columns"),
        (np.zeros((5, 3)), np.zeros(5), "same point"),
        (np.eye(3), [1, np.nan, np.nan], "2 of its 3 rows"),
    ],
)
def test_bad_samples(X, y, message):
    with pytest.raises(riesz.InputError, match=message):
        riesz.integrate_samples(X, y, CUBE)
