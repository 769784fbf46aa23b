import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from riesz.quadrature.integration import bars
from riesz.quadrature.integration.goal import Goal
from riesz.quadrature.integration.result import Finding
from riesz.quadrature.integration.stopping import next_count, verdict
from riesz.quadrature.integration.tally import Tally


def finding(count, estimate, error, *, flat=False, swing=0.0):
    estimate, error, flat, swing = np.broadcast_arrays(estimate, error, flat, swing)
    return Finding(count, estimate, error, "mean", flat, swing, 1e-16 * np.abs(estimate))


@pytest.mark.parametrize("index", [0.25, 0.5, 0.7])
def test_tail_index_of_pareto_quantiles(index):
    deviations = ((np.arange(65) + 0.5) / 10_000) ** -index
    assert bars.tail_index(deviations, 10_000) == pytest.approx(index, rel=0.05)


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("count", [8, 100, 1000])
def test_bars_cover_pure_noise_without_waste(ordered, count):
    tally = Tally(ordered=ordered)
    tally.add(np.random.default_rng(0).normal(size=(count, 2000)))
    mean, bar = tally.mean()
    assert np.mean(np.abs(mean) <= bar) > 0.935  # three deviations below 95%
    assert np.median(bar) < 4 * mean.std()


@settings(max_examples=40, deadline=None)
@given(st.lists(st.integers(1, 3000), min_size=2, max_size=5), st.booleans())
def test_a_tally_does_not_depend_on_its_chunks(sizes, log):
    values = np.random.default_rng(0).normal(size=(sum(sizes), 2))
    whole, chunked = Tally(ordered=False, log=log), Tally(ordered=False, log=log)
    whole.add(values)
    for chunk in np.split(values, np.cumsum(sizes)[:-1]):
        chunked.add(chunk)
    found = chunked.finding(0.95)
    exact = special.logsumexp(values, axis=0, b=1 / len(values)) if log else values.mean(0)
    assert found.estimate == pytest.approx(exact, abs=1e-12)
    assert found.error == pytest.approx(whole.finding(0.95).error)


def test_merged_tallies_equal_one():
    values = 1e6 + stats.t(5).rvs(3 * 8192 + 77, random_state=0)
    whole, merged = Tally(), Tally()
    whole.add(values)
    for start in range(0, len(values), 8192):
        piece = Tally()
        piece.add(values[start : start + 8192])
        merged.merge(piece)
    assert np.ravel(merged.mean()) == pytest.approx(np.ravel(whole.mean()), rel=1e-9)


def test_values_may_turn_complex():
    tally = Tally(ordered=False)
    tally.add(np.arange(8.0))
    tally.add(1j * np.arange(8.0))
    assert tally.finding(0.95).estimate == pytest.approx(1.75 + 1.75j)


@pytest.mark.parametrize(
    ("found", "goal", "reason"),
    [
        (finding(64, 2.0, 1e-3), Goal(), "converged"),
        (finding(64, [2.0, 0.5], 1e-3), Goal(), None),
        (finding(64, 2.0, 1e-3), Goal(min_evals=65), None),
        (finding(64, -5000.0, 1e-2), Goal(log=True), None),
        (finding(64, 2.0, 1.0), Goal(max_evals=64), "max_evals"),
        (finding(64, 2.0, 1.0), Goal(rtol=0, max_evals=64), "spent"),
        (finding(64, 2.0, np.inf), Goal(rtol=0, max_evals=64), "heavy_tailed"),
        (finding(64, 2.0, 0.1, flat=True), Goal(rtol=0.5), None),
        (finding(2**16, 1e-6, 1e-5, swing=1.0), Goal(), "zero"),
        (finding(2**16, 1e-6, 1e-5), Goal(), None),
    ],
)
def test_verdict(found, goal, reason):
    assert (verdict(found, goal) or [None])[0] == reason


@pytest.mark.parametrize(
    ("error", "fitting", "count"), [(1.5e-3, True, 80), (1.5e-3, False, 128), (0.1, True, 128)]
)
def test_steps_shrink_near_the_tolerance(error, fitting, count):
    findings = [finding(32, 1.0, 8 * error), finding(64, 1.0, error)]
    assert next_count(findings, Goal(), fitting, 32) == count
