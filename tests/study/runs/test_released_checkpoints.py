"""Checkpoints that release 0.2.0 wrote with seed 0, resumed under today's design."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import riesz

SQUARE = riesz.Uniform([0, 0], 1)


def resumed(name, f, folder, over=SQUARE, **options):
    """The result and the new evaluations of a first resumption, once a second has repeated it."""
    path, calls = folder / "runs", []
    shutil.copy(Path(__file__).with_name(f"release-0.2.0-{name}.checkpoint"), path)

    def counted(x):
        calls.append(len(x))
        return f(x)

    result, new = riesz.integrate(counted, over, checkpoint=path, **options), sum(calls)
    again = riesz.integrate(counted, over, checkpoint=path, **options)
    assert (again.estimate, again.n_evals, sum(calls)) == (result.estimate, result.n_evals, new)
    return result, new


@pytest.mark.parametrize(
    ("options", "most"),
    [({"rtol": 0, "max_evals": 100}, 0), ({"rtol": 0, "max_evals": 160}, 60), ({"rtol": 0.1}, 4)],
    ids=["the same budget", "a larger budget", "a tolerance that fewer would meet"],
)
def test_every_run_of_a_plain_sequence_counts(options, most, tmp_path):
    result, new = resumed("net", lambda x: np.abs(x[:, 0] - x[:, 1]), tmp_path, **options)
    assert result.n_evals - 100 == new <= most
    assert abs(result.estimate - 1 / 3) <= result.error


def test_runs_of_an_input_that_is_now_stratified_count(tmp_path):
    inputs = [stats.bernoulli(0.04), stats.uniform()]
    result, new = resumed("rare", lambda x: x.sum(1), tmp_path, inputs, rtol=0, max_evals=64)
    assert (result.n_evals, new) == (64, 0)
    assert abs(result.estimate - 0.54) <= result.error + 1e-12


def test_moved_runs_count_too(tmp_path):
    def f(x):
        return -((x - 0.3) ** 2).sum(1) / 2e-4

    result, new = resumed("moved", f, tmp_path, log=True, rtol=0.05)
    assert result.n_evals - 1177 == new < 1177
    assert abs(result.estimate - np.log(2e-4 * np.pi)) <= result.error
