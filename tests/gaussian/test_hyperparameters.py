"""Both searches find the mode of a posterior whose parameters can be solved for one by one."""

import numpy as np
import pytest
from scipy import stats

from riesz.gaussian.hyperparameters import Group, Prior, maximise
from riesz.gaussian.stochastic_ascent import StochasticAscent

GROUPS = {
    "narrow": Group((2, 2), 0.1, np.array([0.2, 1.0])),
    "flat": Group((), 0.3, np.inf),
    "bounded": Group((2,), 0.1, 2.0, bounds=(-0.5, np.array([0.25, 9]))),
    "empty": Group((0,)),
}
OBSERVED, ERROR = np.array([0.3, -1.0, -0.4, 2.0, -3.0, 1.0, 1.0]), 0.2


def cost(values):
    errors = (Prior(GROUPS).flatten(values) - OBSERVED) / ERROR
    # The constant would end a search whose tolerance was relative.
    return 1e6 + errors @ errors / 2, Prior(GROUPS).named(errors / ERROR)


def by_gradients(prior):
    return maximise(cost, prior).values


def by_differences(prior):
    return maximise(lambda values: cost(values)[0] - 1e6, prior, gradients=False).values


def by_noisy_gradients(prior):
    ascent, rng = StochasticAscent(prior), np.random.default_rng(0)
    for pace in np.linspace(1, 0, 300):
        gradient = prior.flatten(cost(ascent.values)[1]) + rng.standard_normal(len(OBSERVED))
        ascent.step(gradient, pace, exact=False)
    return ascent.values


@pytest.mark.parametrize("tails", [4, np.inf])
@pytest.mark.parametrize("search", [by_gradients, by_differences, by_noisy_gradients])
def test_a_search_finds_the_mode(search, tails):
    prior, grid = Prior(GROUPS, tails), np.linspace(-4, 4, 1601)[:, None]
    density = stats.t.logpdf(grid / [0.2, 1, 0.2, 1, np.inf, 2, 2], tails)
    density += stats.norm.logpdf(grid, OBSERVED, ERROR)
    density[grid[:, 0] > 0.25, 5] = -np.inf
    expected = grid[density.argmax(axis=0), 0]
    assert prior.flatten(search(prior)) == pytest.approx(expected, abs=ERROR / 4)


def test_a_budget_cuts_the_search_short_and_a_warm_start_resumes_it():
    prior = Prior(GROUPS)
    first, best = maximise(cost, prior, steps=1), maximise(cost, prior)
    second = maximise(cost, prior, first.values, steps=1)
    assert first.cost > second.cost > best.cost
