"""What must hold for every integrand, through each way of integrating."""

import numpy as np
import pytest
from scipy import stats

import riesz

pytestmark = [
    pytest.mark.filterwarnings("ignore::riesz.ConvergenceWarning"),
    pytest.mark.parametrize("seed", range(6)),
]
WAYS = ("auto", "net", "lattice", "monte_carlo", "samples", "chain")


def integral(way, f, dim, seed, *, centre=0.0, spread=1.0):
    """The mean of f over independent normal inputs, from a number of runs set by the seed."""
    rng = np.random.default_rng(seed)
    count = int(rng.integers(40, 200))
    if way not in ("samples", "chain"):
        over = [stats.norm(centre, spread)] * dim
        return riesz.integrate(f, over, rtol=0, max_evals=count, method=way, rng=seed)
    X = centre + spread * rng.normal(size=(count, dim))
    if way == "chain":
        over = riesz.Unnormalized(lambda x: (centre - x) / spread**2)
    else:
        over = riesz.Normal(np.full(dim, centre), spread**2)
    return riesz.integrate_samples(X, f(X), over)


def random_function(seed):
    rng = np.random.default_rng([seed, 1])
    dim = int(rng.integers(1, 6))
    directions, phases = rng.normal(size=(dim, 2)) / np.sqrt(dim), rng.normal(size=2)
    return lambda x: np.sin(x @ directions + phases).sum(1), dim


@pytest.mark.parametrize("way", WAYS)
def test_the_mean_of_a_bounded_output_keeps_its_bounds_and_its_interval(way, seed):
    f, dim = random_function(seed)
    level = np.quantile(f(np.random.default_rng(0).normal(size=(999, dim))), [0.02, 0.85])

    def bounded(x):
        return np.column_stack([f(x) > level[0], f(x) > level[1], (f(x) - level[1]).clip(0, 0.1)])

    result = integral(way, bounded, dim, seed)
    assert ((result.estimate >= 0) & (result.estimate <= [1, 1, 0.1])).all()
    assert (np.diff([result.interval[0], result.estimate, result.interval[1]], axis=0) >= 0).all()


@pytest.mark.parametrize("way", WAYS)
def test_the_answer_follows_the_units_of_the_output(way, seed):
    f, dim = random_function(seed)
    first = integral(way, f, dim, seed)
    scaled = integral(way, lambda x: 2.0**-40 * f(x), dim, seed)
    assert 2.0**40 * scaled.estimate == pytest.approx(first.estimate, abs=0.01 * first.error)
    assert 2.0**40 * scaled.error == pytest.approx(first.error, rel=0.01)
    # Another offset may lead a fit to another optimum, so here the intervals need only agree.
    moved = integral(way, lambda x: 273.15 - 1.8 * f(x), dim, seed)
    gap = abs((273.15 - moved.estimate) / 1.8 - first.estimate)
    assert gap <= max(first.error, moved.error / 1.8) < np.inf


@pytest.mark.parametrize("way", WAYS)
def test_the_answer_ignores_the_units_of_the_inputs(way, seed):
    f, dim = random_function(seed)
    first = integral(way, f, dim, seed)
    scaled = integral(way, lambda x: f(x / 2**20), dim, seed, spread=2.0**20)
    assert scaled.estimate == pytest.approx(first.estimate, abs=0.01 * first.error)
    assert scaled.error == pytest.approx(first.error, rel=0.01)
    # A shift rounds the points, which may also lead a fit to another optimum.
    moved = integral(way, lambda x: f((x - 3e4) / 250), dim, seed, centre=3e4, spread=250)
    assert abs(moved.estimate - first.estimate) <= min(first.error, moved.error) < np.inf
