"""A study's questions, against closed forms."""

import numpy as np
import pytest
from scipy import stats

import riesz
from riesz.study.questions.base import Interval, Question

ANGLES = [stats.uniform(-np.pi, 2 * np.pi)] * 3


def ishigami(x):
    return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


def holds(answer, truth, within):
    low, high = answer.interval
    assert np.shape(low) == np.shape(high) == np.shape(answer.estimate) == np.shape(truth)
    assert np.all((low <= truth) & (truth <= high)), (answer, truth)
    assert np.max(answer.error) < within
    assert answer.converged


@pytest.fixture(scope="module")
def study():
    return riesz.Study(ishigami, ANGLES, rng=0).run(128)


def test_the_variance_of_ishigamis_function_is_shared_as_published(study):
    own = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0])
    joint = 0.01 * np.pi**8 * (1 / 18 - 1 / 50)
    variance, pair = own.sum() + joint, np.array([1, 0, 1])
    holds(study.mean(), 3.5, 0.01)
    holds(study.std(), np.sqrt(variance), 0.02)
    indices = study.sobol()
    holds(indices.first, own / variance, 0.01)
    holds(indices.total, (own + joint * pair) / variance, 0.01)
    holds(indices.pairs, joint / variance * (np.outer(pair, pair) - np.diag(pair)), 0.01)
    holds(study.shapley(), (own + joint * pair / 2) / variance, 0.01)


def test_a_new_kind_of_question_needs_only_its_own_class():
    class MeanSquare(Question):
        name = "mean square"

        def estimate(self, analysis):
            _, rows, weights = analysis.plain
            value = rows**2 @ weights
            error = 3 * np.linalg.norm((rows**2 - value[:, None]) * weights, axis=1)
            return Interval(value, value - error, value + error, "runs")

    study = riesz.Study(lambda x: x, riesz.Uniform([0, 0], [1, 2]), rng=0)
    holds(study.ask(MeanSquare(), rtol=0.2), np.array([1, 4]) / 3, 0.2 * 4 / 3)
    assert 64 < study.n_evals < 1024
