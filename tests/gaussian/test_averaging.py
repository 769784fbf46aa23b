"""The parts of model averaging and of profile intervals, against direct sums and optimisation."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize

from riesz.gaussian.evidence import binned_log_evidence, log_evidence
from riesz.gaussian.gram import Features
from riesz.gaussian.grid_search import best_of, hill_climb
from riesz.gaussian.levels import whole_range
from riesz.gaussian.mixture import Candidate, Mixture, systematic_sample
from riesz.gaussian.model import LinearModel
from riesz.gaussian.nonnegative import NonNegative
from riesz.gaussian.spectrum import primal_spectrum

RNG = np.random.default_rng(0)
ROOTS = [RNG.normal(size=(30, 10)) * decay ** np.arange(10) for decay in (0.9, 0.8)]
ROOTS[1] = 0.97 * ROOTS[0] + 0.03 * ROOTS[1]
Y = ROOTS[0] @ RNG.normal(size=(10, 1)) + 0.3 * RNG.normal(size=(30, 1))
SPECTRA = [primal_spectrum(LinearModel.of(Features.of(F), Y, sigma=np.array([0.3]))) for F in ROOTS]


def test_the_weights_of_a_mixture_are_the_integrals_of_the_evidence():
    levels, totals = np.geomspace(1e-5, 1, 200), []
    for F in ROOTS:
        covariances = (0.09 * (np.eye(30) + F @ F.T / (30 * level)) for level in levels)
        totals.append(sum(stats.multivariate_normal(cov=C).pdf(Y[:, 0]) for C in covariances))
    mixture = Mixture([Candidate.of(i, spectrum) for i, spectrum in enumerate(SPECTRA)])
    weights = {part.candidate.prior: part.weight[0] for part in mixture.central}
    assert [weights[0], weights[1]] == pytest.approx(np.divide(totals, sum(totals)), abs=0.005)
    sample = systematic_sample(mixture.central, 0, 100)
    assert {part.candidate.prior: share for part, share in sample} == pytest.approx(
        weights, abs=0.01
    )


def test_binning_hardly_changes_the_evidence():
    F, y = RNG.normal(size=(400, 300)), RNG.normal(size=(400, 2))
    spectrum = primal_spectrum(LinearModel.of(Features.of(F), y))
    levels = whole_range(spectrum)
    np.testing.assert_allclose(
        binned_log_evidence(spectrum, levels), log_evidence(spectrum, levels), atol=0.1
    )


@pytest.mark.parametrize("start", [0, 12, 29])
def test_a_climb_finds_the_top_and_all_within_its_margin(start):
    tried = hill_climb(
        lambda v: SimpleNamespace(score=-((v - 12) ** 2)), range(30), start, margin=5
    )
    assert best_of(tried) == (12, 0)
    assert set(range(10, 15)) <= set(tried)
    assert len(tried) <= abs(start - 12) + 7


@pytest.mark.parametrize("seed", range(5))
def test_a_profile_interval_is_the_range_over_the_feasible_ellipsoid(seed):
    rng = np.random.default_rng(seed)
    mean, root, weights = rng.normal(1, size=(4, 1)), rng.normal(size=(4, 4)), rng.random(4)
    posterior = NonNegative(mean, root, 4)
    start = posterior.mode()[1][:, 0]
    limits = [
        {"type": "ineq", "fun": lambda z: mean[:, 0] + root @ z},
        {"type": "ineq", "fun": lambda z: start @ start + 4 - z @ z},
    ]
    ends = [
        minimize(lambda z, side=side: side * weights @ root @ z, start, constraints=limits).x
        for side in (1, -1)
    ]
    expected = [weights @ (mean[:, 0] + root @ z) for z in ends]
    found = posterior.profile_interval(lambda f: (weights @ f, weights), budget=4)
    assert found == pytest.approx(expected, abs=0.05 * np.ptp(expected))
