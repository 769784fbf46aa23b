"""A study with a cheap model beside the fine one."""

import numpy as np
import pytest
from scipy.special import ndtr

import riesz

INPUTS = riesz.Normal(np.zeros(3), 1)
RATES = np.array([[1.4, -0.6, 0.2], [0.3, 1.3, 0.9], [-0.8, 0.1, 1.5]])


def coarse(X):
    return np.cos(X @ RATES).sum(1)


def fine(X):
    return 2 * coarse(X) + 0.3 * X[:, 0] + 1


def known():
    """The fine model's mean and deviation, from E cos(a·x) = exp(−|a|²/2)."""
    first = np.exp(-(RATES**2).sum(0) / 2).sum()
    sums = (RATES[:, :, None] + sign * RATES[:, None] for sign in (-1, 1))
    second = sum(np.exp(-(rates**2).sum(0) / 2).sum() for rates in sums) / 2
    return 2 * first + 1, np.sqrt(4 * (second - first**2) + 0.09)


def test_a_coarse_model_cuts_the_error_even_if_some_of_its_runs_fail(tmp_path):
    def failing(X):
        return np.where(X[:, 0] * 1e6 % 1 < 0.02, np.nan, coarse(X))

    study = riesz.Study(fine, INPUTS, cheap=failing, cheap_cost=0.1, rng=0).run(32)
    assert study.n_evals == 32
    assert 32 < study.cost == 32 + 0.1 * study.n_cheap <= 64
    alone = riesz.Study(fine, INPUTS, rng=0).run(round(study.cost))
    for question, truth in zip(("mean", "std"), known(), strict=True):
        ours, theirs = getattr(study, question)(), getattr(alone, question)()
        assert abs(ours.estimate - truth) <= 1.7 * ours.error < 1.7 * theirs.error / 2
    study.save(tmp_path / "study.riesz")
    loaded = riesz.load(tmp_path / "study.riesz")
    assert loaded.cost == study.cost
    assert loaded.std().interval == study.std().interval


def test_a_useless_one_changes_no_answer():
    def useless(X):
        return np.sin(40 * X[:, 1])

    study = riesz.Study(fine, INPUTS, cheap=useless, cheap_cost=0.01, rng=0).run(32)
    assert study.n_cheap == 32
    assert study.std().interval == riesz.Study(fine, INPUTS, rng=0).run(32).std().interval


def test_one_that_always_fails_is_reported():
    with pytest.warns(riesz.ConvergenceWarning, match="cheap failed.*ZeroDivisionError"):
        study = riesz.Study(fine, INPUTS, cheap=lambda X: 1 / 0, cheap_cost=0.01, rng=0).run(16)
    assert not study.failed.any()


def test_coarse_runs_are_checkpointed(tmp_path):
    calls = []

    def counted(X):
        calls.append(len(X))
        return coarse(X)

    for _ in range(2):
        study = riesz.Study(fine, INPUTS, cheap=counted, cheap_cost=0.2, checkpoint=tmp_path / "c")
        assert study.run(16).n_cheap == sum(calls) > 16


def test_it_guides_a_search_for_a_probability():
    def wavy(X):
        return X[:, 0] + np.sin(2 * X[:, 1]) / 2

    study = riesz.Study(wavy, INPUTS, cheap=lambda X: 1 - 2 * wavy(X), cheap_cost=0.01, rng=0)
    answer = study.probability(above=4, rtol=0.1)
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    truth = ndtr(np.sin(2 * nodes) / 2 - 4) @ weights / weights.sum()
    assert answer.converged
    assert abs(answer.estimate - truth) <= 1.7 * answer.error
    assert study.n_cheap > 32


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cheap": coarse}, "together with cheap_cost"),
        ({"cheap_cost": 0.01}, "together with cheap_cost"),
        ({"cheap": coarse, "cheap_cost": 100}, "below 1"),
        ({"cheap": coarse, "cheap_cost": 0}, "cheap_cost"),
        ({"cheap": lambda X: X, "cheap_cost": 0.01}, "same outputs"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(riesz.InputError, match=words):
        riesz.Study(fine, INPUTS, rng=0, **options).run(16)
