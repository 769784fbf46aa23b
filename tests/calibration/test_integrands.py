"""A quick slice of the integrands, and checks that their switches and rehearsals are sound."""

from functools import cache
from unittest.mock import patch

import numpy as np
import pytest

from calibration.integrands import JOB
from calibration.scores import most_misses, score, summary
from riesz import factors

pytestmark = pytest.mark.filterwarnings("ignore::riesz.ConvergenceWarning")
KINDS = {kind.name: kind for kind in JOB.kinds}
SLICE = ("random_field", "bumps", "rational", "pairs", "hinges", "cone", "ball", "categories")
SEEDS = 12


@cache
def rehearsals():
    return [KINDS[name].problem(seed).rehearse() for name in SLICE for seed in range(SEEDS)]


def scores():
    return [score(answer) for again in rehearsals() for answer in again().values()]


def misses(found):
    return sum(each.covered < 1 for each in found)


def test_bars_hold_and_are_not_far_too_wide():
    found = scores()
    assert misses(found) <= most_misses(len(found))
    assert summary(found).waste < 3 * 2.9  # an exact interval is 2.9 median errors wide


def test_the_slice_would_notice_bars_of_a_quarter_the_width():
    # A smaller power of precedence blends in poorer estimates, which widens a bar.
    scales = [name for name in JOB.factors if name != "SURROGATE_PRECEDENCE"]
    with patch.multiple(factors, **{name: getattr(factors, name) / 4 for name in scales}):
        found = scores()
    assert misses(found) > most_misses(len(found))


@pytest.mark.parametrize("seed", range(6))
def test_a_rehearsal_answers_as_a_new_run_would_when_the_factors_move(seed):
    problem = next(p for p in map(KINDS["bumps"].problem, range(9 * seed, 99)) if fixed_count(p))
    again = problem.rehearse()
    before = again()
    scales = [name for name in JOB.factors if not name.startswith("TAIL")]
    with patch.multiple(factors, **{name: 1.1 * getattr(factors, name) for name in scales}):
        (rehearsed,), (solved,) = again().values(), problem.solve().values()
    assert rehearsed.high > before[problem.way].high or problem.way == "samples"
    np.testing.assert_allclose(rehearsed[:4], solved[:4], rtol=1e-12)


def fixed_count(problem):
    return problem.way != "tolerance" and problem.options["max_evals"] <= 64


@cache
def small_problems():
    drawn = [KINDS[name].problem(seed) for name in ("categories", "one_mode") for seed in range(9)]
    return sorted(drawn, key=lambda p: p.options["max_evals"] if hasattr(p, "options") else 1e9)


@pytest.mark.parametrize("switch", JOB.switches, ids=lambda switch: switch.name)
def test_an_integral_runs_without_each_part(switch):
    problem = next(filter(switch.concerns, small_problems()))
    with switch.off():
        (answer,) = problem.solve().values()
    assert np.isfinite(answer.estimate)


@pytest.mark.parametrize("name", ["one_mode", "several_modes", "bent_mode"])
def test_a_likelihood_has_the_mean_that_it_states(name):
    problems = (problem for problem in map(KINDS[name].problem, range(400)) if problem.dim == 2)
    nodes = np.linspace(-5, 5, 801)
    grid = np.stack(np.meshgrid(nodes, nodes), -1).reshape(-1, 2)
    weights = np.exp(-(grid**2).sum(1) / 2) * (nodes[1] - nodes[0]) ** 2 / (2 * np.pi)
    for problem in problems:
        terms = weights * np.exp(problem.log_likelihood(grid) - problem.truth)
        if 0 < terms.max() < 2e-3 * terms.sum():  # the grid resolves every peak
            assert terms.sum() == pytest.approx(1, rel=1e-3)
            return
    pytest.fail("no likelihood was wide enough for the grid")
