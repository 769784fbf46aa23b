"""Where a study's runs come from, and where they are kept."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import riesz
from tests.cluster import local_client

INPUTS = {"load": stats.norm(1, 0.5), "width": stats.uniform(1, 1)}
# E(load²)·E(width²) − mean²
MEAN, DEVIATION = 1.5, np.sqrt(1.25 * 7 / 3 - 1.5**2)


def model(x):
    return x[..., 0] * x[..., 1]


def assert_right(study, within=1e-4):
    for answer, truth in ((study.mean(), MEAN), (study.std(), DEVIATION)):
        assert answer.converged
        assert abs(answer.estimate - truth) <= max(answer.error, 1e-12) < within


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal([1, 1.5], [1, 1], (80, 2)),
        lambda rng: rng.uniform([-2, 0], [4, 3], (80, 2)),
        lambda rng: np.repeat(rng.uniform([-1, 1], [3, 2], (40, 2)), 3, axis=0),
    ],
    ids=["wider normal", "wider box", "repeated"],
)
def test_old_runs_from_another_law_are_used(draw):
    X = draw(np.random.default_rng(0))
    assert_right(riesz.Study(None, INPUTS, rng=0).add(X, model(X)))


def test_runs_from_a_narrower_law_are_flagged_until_more_are_made():
    X = np.random.default_rng(0).uniform([0.8, 1], [1.2, 2], (60, 2))
    study = riesz.Study(model, INPUTS, rng=0).add(X, model(X))
    with pytest.warns(riesz.ConvergenceWarning, match="law of load unexplored"):
        assert study.std().status == "mismatch"
    assert_right(study.run(92))


def test_ask_and_tell_continues_the_design_even_in_a_new_study():
    whole = riesz.Study(model, INPUTS, rng=0).run(48).points
    study = riesz.Study(None, INPUTS, rng=0)
    X = np.vstack([study.suggest(16), study.suggest(16)])
    np.testing.assert_array_equal(X, whole[:32])

    # A spreadsheet has rounded and sorted the rows, and swapped the columns.
    table = pd.DataFrame(X.round(4), columns=list(INPUTS)).sort_values("load")[["width", "load"]]
    study = riesz.Study(None, INPUTS, rng=0).add(table, table.load * table.width)
    np.testing.assert_array_equal(study.suggest(16), whole[32:])
    assert_right(study)


def test_workers_change_nothing():
    alone = riesz.Study(model, INPUTS, rng=0).run(32)
    with ThreadPoolExecutor(3) as pool, local_client() as client:
        for executor in (pool, client):
            study = riesz.Study(model, INPUTS, vectorized=False, executor=executor, rng=0).run(32)
            np.testing.assert_array_equal(study.values, alone.values)
    assert study.quantile(0.9).interval == alone.quantile(0.9).interval


def test_an_interrupt_keeps_the_finished_runs(tmp_path):
    calls = []

    def interrupted(x):
        calls.append(x)
        if len(calls) == 11:
            raise KeyboardInterrupt
        return model(x)

    options = {"vectorized": False, "checkpoint": tmp_path / "runs"}
    study = riesz.Study(interrupted, INPUTS, **options)
    with pytest.raises(KeyboardInterrupt):
        study.run(32)
    assert study.n_evals == 10
    resumed = riesz.Study(interrupted, INPUTS, **options).run(32)
    np.testing.assert_array_equal(study.run(32).points, resumed.points)
    assert len(calls) == 33


@pytest.mark.parametrize(
    "inputs",
    [
        INPUTS,
        riesz.Correlated(INPUTS, 0.5),
        [stats.truncate(stats.Normal(), -1, 2), stats.rv_discrete(values=([1, 3], [0.2, 0.8]))],
        riesz.Sphere(3),
    ],
    ids=["named", "correlated", "made of code", "sphere"],
)
def test_a_saved_study_gives_the_same_answers_and_goes_on(inputs, tmp_path):
    study = riesz.Study(model, inputs, confidence=0.9, rng=0).run(32)
    study.add(study.points[:1] * 1.0, [np.nan]).save(tmp_path / "a.riesz")
    loaded = riesz.load(tmp_path / "a.riesz")
    assert (loaded.names, loaded.reasons, loaded.model) == (study.names, study.reasons, None)
    np.testing.assert_allclose(loaded.std().interval, study.std().interval, rtol=1e-3)
    loaded.model = model
    np.testing.assert_allclose(loaded.run(40).points, study.run(40).points, atol=1e-8)


def test_a_study_of_the_first_format_opens():
    study = riesz.load(Path(__file__).with_name("study-format-3.riesz"))
    assert (study.n_evals, study.names, study.notes) == (32, tuple(INPUTS), {"by": "a test"})
    assert_right(study)


def test_a_long_batch_is_announced_unless_there_is_a_budget(monkeypatch):
    monkeypatch.setattr("riesz.study.experiment.PATIENCE", -1)

    def asked(**budget):
        study = riesz.Study(lambda x: x[:, 0], [stats.norm()] * 33, rng=0)
        return study.probability(above=2, rtol=0.5, **budget)

    with pytest.warns(riesz.ConvergenceWarning, match="next 960 will take about") as caught:
        announced = asked()
    assert len(caught) == 1
    assert asked(max_evals=2**20).interval == announced.interval
