"""The generated integrands' truths, against SciPy's scrambled Sobol' points and closed forms."""

from functools import cache

import numpy as np
import pytest
from scipy import special, stats

from calibration.integrands import laws, means, published
from calibration.integrands.integrand import in_random_units
from calibration.integrands.kinds import KINDS

SEEDS, SCRAMBLES = 2, 16
# For the whole file, if the scrambles' means are normal. Rare events get enough points for that.
FALSE_ALARM = 1e-3
MODELS = published.OPEN + published.SEALED
LIMIT = stats.t.isf(FALSE_ALARM / (2 * (SEEDS * len(KINDS) + len(MODELS))), SCRAMBLES - 1)
RARE = ("tails", "discrete", "peaks")


@cache
def nets(dim, size):
    return np.vstack([stats.qmc.Sobol(dim, rng=seed).random(size) for seed in range(SCRAMBLES)])


def sampled(integrand, size):
    """The mean and its standard error."""
    U = nets(len(integrand.inputs), size) + 2.0**-31
    if integrand.finite_variance:
        values = integrand.on_cube(U)
    else:
        # Points that crowd the edges, with weights, give the values a variance.
        crowded = special.betainc(3, 3, U).clip(max=1 - 2.0**-53)
        values = integrand.on_cube(crowded) * stats.beta.pdf(U, 3, 3).prod(1)
    estimates = values.reshape(SCRAMBLES, size).mean(1)
    return estimates.mean(), stats.sem(estimates)


def assert_true(integrand):
    mean, error = sampled(integrand, 4096 if integrand.family in RARE else 1024)
    assert abs(mean - integrand.truth) <= LIMIT * error + integrand.uncertainty
    assert integrand.uncertainty < 1e-3 * integrand.scale


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_the_truth_agrees_with_sampling(kind):
    if kind.name.startswith("uqtestfuns"):
        pytest.importorskip("uqtestfuns")
    for seed in range(SEEDS):
        assert_true(kind.draw(np.random.default_rng([seed, *kind.name.encode()])))


@pytest.mark.parametrize("name", MODELS)
def test_a_published_mean_agrees_with_sampling(name):
    pytest.importorskip("uqtestfuns")
    assert_true(in_random_units(np.random.default_rng(0), published.form(name), "published"))


@pytest.mark.parametrize("name", MODELS)
def test_a_published_model_keeps_its_laws(name):
    marginals = getattr(pytest.importorskip("uqtestfuns"), name)().prob_input.marginals
    levels = np.array([0.01, 0.4, 0.9])
    for law, marginal in zip(published.model(name)[1], marginals, strict=True):
        np.testing.assert_allclose(law.ppf(levels), marginal.icdf(levels), rtol=1e-12)


def test_sealed_kinds_share_no_name_or_model_with_the_rest():
    assert len({kind.name for kind in KINDS}) == len(KINDS)
    assert not set(published.OPEN) & set(published.SEALED)


@pytest.mark.parametrize("law", laws.STANDARD, ids=lambda law: law.dist.name)
def test_the_rules_of_a_law_are_exact_to_rounding(law):
    for nodes, weights in (means.rule(law), means.gauss(law, 12)):
        moments = np.vander(nodes, 4, increasing=True).T @ weights
        np.testing.assert_allclose(moments, [1, 0, 1, law.stats("s")], rtol=0, atol=1e-13)


@pytest.mark.parametrize("power", [0.1, 1, 2.4])
def test_inverse_moments_are_exact_to_rounding(power):
    expected = special.gamma(6 - power) / special.gamma(6)  # for a gamma law of shape 6
    found = means.inverse_moment(lambda t: -6 * np.log1p(t), power)
    assert found == pytest.approx(expected, rel=1e-13, abs=0)
