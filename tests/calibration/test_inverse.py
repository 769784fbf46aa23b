"""The generated inverse problems, and a slice of the report on them."""

from unittest.mock import patch

import numpy as np
import pytest

from calibration.inverse import JOB, instruments, kinds, shapes
from calibration.inverse.instruments import U, length, places
from calibration.scores import most_misses, score, summary
from riesz import factors

KINDS = {kind.name: kind for kind in JOB.kinds}
# These take seconds each. The tests of planes and of tall data stand for them.
SLOW = {
    "many points",
    "rough with memory",
    "stated noise",
    "recoveries+",
    "blurred images",
    "decay maps+",
    "recovery maps",
}
INSTRUMENTS = {
    instrument.__name__: instrument
    for kind in JOB.kinds
    for instrument in getattr(kind.draw, "instruments", ())
}


def test_a_third_of_the_kinds_is_sealed():
    assert np.mean([kind.sealed for kind in JOB.kinds]) == pytest.approx(1 / 3, abs=0.02)


def test_every_factor_of_inversion_is_fitted():
    named = {name for name in vars(factors) if name.startswith(("BAND_", "PLANE_"))}
    assert set(JOB.factors) == named


@pytest.mark.parametrize("name", INSTRUMENTS)
def test_each_quadrature_agrees_with_the_operator(name):
    operator, x, matrix = INSTRUMENTS[name](np.random.default_rng(0), 6)
    if operator.unknowns(x, x):
        # The quadrature has a factor of its own, which the shortest time shows at the longest T.
        decay = np.exp(-x[0] / places(operator, U[-1]))
        operator = operator.given(
            factor=(1 - matrix[0, -1] / instruments.WEIGHTS[-1] / length(operator)) / decay
        )
    f, scale = shapes.hills(np.random.default_rng(1)), np.log if operator.log else np.asarray
    expected = operator(lambda t: f((scale(t) - scale(operator.domain[0])) / length(operator)), x)
    np.testing.assert_allclose(matrix @ f(U), expected, atol=2e-5 * abs(expected).max())


def test_the_area_of_discs_and_hills_is_that_of_each_projection():
    for seed in range(3):
        problem = kinds.tomography(np.random.default_rng(seed))
        error = 2 * problem.y.std() / np.sqrt(len(problem.y))
        assert 2 * problem.y.mean() == pytest.approx(problem.truth.area, abs=4 * error)


def test_bands_and_intervals_hold_and_are_not_far_too_wide():
    names = [name for name in kinds.OPEN if name not in SLOW]
    answers = [KINDS[name].problem(seed).solve() for name in names for seed in (100, 101)]
    for quantity in ("curve", "area", "mean"):
        scores = [score(each[quantity]) for each in answers if quantity in each]
        # The points of one band may all miss together, so each band counts as one interval.
        assert sum(1 - each.covered for each in scores) <= most_misses(len(scores))
        # An exact normal interval has a half-width of 2.9 median errors. Most of a curve can be
        # empty and all but free of error, so there the root mean square stands for the median.
        typical = summary(scores)
        assert (typical.width / typical.error if quantity == "curve" else typical.waste) < 3 * 2.9


@pytest.mark.parametrize("name", ["half seen", "no noise", "short decays+", "blurred images"])
def test_a_rehearsal_answers_as_a_new_fit_does(name):
    problem = KINDS[name].problem(0)
    again = problem.rehearse()
    before = again()["curve"]
    with patch.multiple(factors, **{each: 0.6 * getattr(factors, each) for each in JOB.factors}):
        replayed, solved = again(), problem.solve()
    assert not np.array_equal(before.high, replayed["curve"].high)
    for quantity, answer in solved.items():
        np.testing.assert_allclose(replayed[quantity][1:4], answer[1:4], 1e-3, 1e-9 * answer.scale)


@pytest.mark.parametrize("switch", JOB.switches, ids=lambda switch: switch.name)
def test_each_switch_finds_its_part_and_concerns_some_kind(switch, problems):
    with switch.off():
        assert any(map(switch.concerns, problems))


@pytest.fixture(scope="module")
def problems():
    return [KINDS[name].problem(0) for name in kinds.OPEN]
