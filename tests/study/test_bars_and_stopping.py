import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import riesz
from riesz.kernels.polynomials import Polynomials
from riesz.points.sobol import sobol
from riesz.study import bars, tails
from riesz.study.goal import Goal
from riesz.study.moments.running import RunningMoments
from riesz.study.result import Interim
from riesz.study.stopping import next_count, reason_to_stop
from riesz.surrogates.base import Surrogate
from riesz.surrogates.design import Design


def interim(count, estimate, error, *, flat=False, swing=0.0):
    estimate, error, flat, swing = np.broadcast_arrays(estimate, error, flat, swing)
    return Interim(count, estimate, error, "mean", flat, swing, 1e-16 * np.abs(estimate))


@pytest.mark.parametrize("index", [0.25, 0.5, 0.7])
def test_tail_index_of_pareto_quantiles(index):
    deviations = ((np.arange(64, -1, -1) + 0.5) / 10_000) ** -index
    found = tails.estimate(deviations[None], 10_000).index
    assert index < found < 1.1 * index


def net_moments(f, dim, count):
    """One row for each of 400 scrambles."""
    moments = RunningMoments()
    moments.add(np.column_stack([f(sobol(dim, rng=seed).points(0, count)) for seed in range(400)]))
    return moments


@pytest.mark.parametrize(
    ("f", "count", "least", "most"),
    [
        (lambda x: 1 / x[:, 0], 16, 0.95, 1),
        (lambda x: np.tan(np.pi * (x[:, 0] - 0.5)), 32, 0.95, 1),
        (lambda x: x.prod(1) ** -0.9, 32, 0.9, 1),
        (lambda x: np.maximum(special.ndtri(x[:, 0]) - 1, 0), 100, 0, 0.05),
        (lambda x: np.exp(-10 * np.abs(x - 0.4).sum(1)), 256, 0, 0.05),
    ],
    ids=["1/x", "Cauchy", "infinite variance", "option", "peak"],
)
def test_the_share_of_infinite_bars(f, count, least, most):
    assert least <= np.isinf(net_moments(f, 2, count).mean().bar).mean() <= most


def test_a_trend_does_not_hide_slight_noise():
    noise = np.random.default_rng(0)
    moments = net_moments(lambda x: x.prod(1) + noise.normal(0, 0.02, len(x)), 2, 4096)
    mean, bar = moments.mean()
    assert np.mean(np.abs(mean - 0.25) <= bar) > 0.9  # three deviations below 94%


@pytest.mark.parametrize("count", [8, 12])
def test_a_peak_is_covered_from_very_few_points(count):
    moments = net_moments(lambda x: np.exp(-5 * np.abs(x - 0.5).sum(1)), 4, count)
    mean, bar = moments.mean()
    assert np.mean(np.abs(mean - (0.4 * -np.expm1(-2.5)) ** 4) <= bar) > 0.92


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("count", [8, 100, 1000])
def test_bars_cover_pure_noise_without_waste(ordered, count):
    moments = RunningMoments(ordered=ordered)
    moments.add(np.random.default_rng(0).normal(size=(count, 2000)))
    mean, bar = moments.mean()
    assert np.mean(np.abs(mean) <= bar) > 0.935  # three deviations below 95%
    assert np.median(bar) < 4 * mean.std()


@settings(max_examples=40, deadline=None)
@given(st.lists(st.integers(1, 3000), min_size=2, max_size=5), st.booleans())
def test_running_moments_do_not_depend_on_their_chunks(sizes, log):
    values = np.random.default_rng(0).normal(size=(sum(sizes), 2))
    whole, chunked = RunningMoments(ordered=False, log=log), RunningMoments(ordered=False, log=log)
    whole.add(values)
    for chunk in np.split(values, np.cumsum(sizes)[:-1]):
        chunked.add(chunk)
    found = chunked.interim(0.95)
    exact = special.logsumexp(values, axis=0, b=1 / len(values)) if log else values.mean(0)
    assert found.estimate == pytest.approx(exact, abs=1e-12)
    assert found.error == pytest.approx(whole.interim(0.95).error)


def test_merged_moments_equal_one():
    values = 1e6 + stats.t(5).rvs(3 * 8192 + 77, random_state=0)
    whole, merged = RunningMoments(), RunningMoments()
    whole.add(values)
    for start in range(0, len(values), 8192):
        piece = RunningMoments()
        piece.add(values[start : start + 8192])
        merged.merge(piece)
    assert np.ravel(merged.mean()) == pytest.approx(np.ravel(whole.mean()), rel=1e-9)


def test_values_may_turn_complex():
    moments = RunningMoments(ordered=False)
    moments.add(np.arange(8.0))
    moments.add(1j * np.arange(8.0))
    assert moments.interim(0.95).estimate == pytest.approx(1.75 + 1.75j)


@pytest.mark.parametrize(
    ("found", "goal", "reason"),
    [
        (interim(64, 2.0, 1e-3), Goal(), "converged"),
        (interim(64, [2.0, 0.5], 1e-3), Goal(), None),
        (interim(64, 2.0, 1e-3), Goal(min_evals=65), None),
        (interim(64, -5000.0, 1e-2), Goal(log=True), None),
        (interim(64, 2.0, 1.0), Goal(max_evals=64), "max_evals"),
        (interim(64, 2.0, 1.0), Goal(rtol=0, max_evals=64), "spent"),
        (interim(64, 2.0, np.inf), Goal(rtol=0, max_evals=64), "heavy_tailed"),
        (interim(64, 2.0, 0.1, flat=True), Goal(rtol=0.5), None),
        (interim(2**16, 1e-6, 1e-5, swing=1.0), Goal(), "zero"),
        (interim(2**16, 1e-6, 1e-5), Goal(), None),
        (interim(2**15, 0.0, 1e-4, flat=True), Goal(), None),
        (interim(2**15, [2.0, 0.0], 1e-4, flat=[False, True]), Goal(), "flat"),
    ],
)
def test_the_reason_to_stop(found, goal, reason):
    assert (reason_to_stop(found, goal) or [None])[0] == reason


@pytest.mark.parametrize(
    ("error", "fitting", "count"),
    [(1.5e-3, True, 80), (1.5e-3, False, 128), (1.1e-3, False, 96), (0.1, True, 128)],
)
def test_steps_shrink_near_the_tolerance(error, fitting, count):
    interims = [interim(32, 1.0, 8 * error), interim(64, 1.0, error)]
    assert next_count(interims, Goal(), fitting, 32) == count


def test_a_fit_that_gives_its_misses_no_weight_is_no_surer_than_the_sample():
    values = 1.0 * (np.arange(100) < 5)
    design = Design(Polynomials(riesz.Uniform(0, 1)), np.linspace(-1, 1, 100)[None], False)
    blind = Surrogate(None, np.zeros(1), (1 - values) / 95, values[None])
    evidence = bars.Evidence.of(blind, design, values[None], random=False)
    assert evidence.jackknife == pytest.approx([np.sqrt(5) / 100])
