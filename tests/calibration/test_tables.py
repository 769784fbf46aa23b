"""A quick slice of the tables, and checks that their kinds, switches and rehearsals are sound."""

from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from calibration.scores import score
from calibration.tables import JOB, real
from calibration.tables.table import ALL_ROWS, NEW_ROWS, by_noise
from riesz import factors

KINDS = {kind.name: kind for kind in JOB.kinds}
SWITCHES = {switch.name: switch for switch in JOB.switches}
# The chance that either side of the slice fails on intervals whose coverage is within these ends.
FALSE_ALARM, RIGHT = 1e-3, (0.95, 0.97)


@cache
def rehearsals():
    names = ("smooth", "rough", "labels", "repeats")
    return [KINDS[name].problem(seed).rehearse() for name in names for seed in range(8)]


def verdict(stretch=1.0):
    """Student's test on each table's coverage: rows of one table share its fit, tables do not."""
    coverages = []
    for again in rehearsals():
        answer = again()[ALL_ROWS]
        low, high = (answer.estimate + stretch * (end - answer.estimate) for end in answer[2:4])
        coverages.append(score(answer._replace(low=low, high=high)).covered)
    for coverage, side, name in zip(RIGHT, ("less", "greater"), ("narrow", "wide"), strict=True):
        if stats.ttest_1samp(coverages, coverage, alternative=side).pvalue < FALSE_ALARM:
            return name
    return "right"


def test_intervals_are_neither_too_narrow_nor_too_wide():
    assert verdict() == "right"


def test_the_slice_would_notice_wrong_intervals():
    assert (verdict(stretch=0.75), verdict(stretch=1.5)) == ("narrow", "wide")


@pytest.mark.parametrize("name", KINDS)
def test_a_seed_fixes_a_well_formed_table(name):
    table, again, other = map(KINDS[name].problem, (0, 0, 1))
    pd.testing.assert_frame_equal(pd.DataFrame(table.X), pd.DataFrame(again.X))
    np.testing.assert_array_equal(table.y_new, again.y_new)
    assert not np.array_equal(table.y_new, other.y_new)
    assert (len(table.X), len(table.X_new)) == (len(table.y), len(table.y_new))
    assert np.isfinite(np.r_[table.y, table.y_new]).all()
    for rows in table.subsets.values():
        assert 0 < len(table.y_new[rows]) < len(table.y_new)


@pytest.mark.parametrize("seed", range(5))
def test_new_groups_and_later_dates_were_never_seen(seed):
    groups, drift, panel = (KINDS[name].problem(seed) for name in ("groups", "drift", "panel"))
    assert not groups.X_new.subject.isin(groups.X.subject).any()
    assert drift.X_new.date.min() > drift.X.date.max()
    assert panel.X_new.date.min() > panel.X.date.max()
    np.testing.assert_array_equal(panel.X_new.shop.isin(panel.X.shop), ~panel.subsets["new groups"])


def test_the_noisiest_fifth_is_the_noisiest():
    deviations = np.random.default_rng(0).random(NEW_ROWS + 30)
    new, fifths = deviations[30:], by_noise(deviations)
    np.testing.assert_array_equal(fifths["noisiest fifth"], new > np.quantile(new, 0.8))
    np.testing.assert_array_equal(fifths["quietest fifth"], new < np.quantile(new, 0.2))


def test_no_real_table_is_both_open_and_sealed():
    names = [tuple(entry.split()[:2]) for entry in real.OPEN + real.SEALED + real.SEALED_CLASSES]
    assert len(set(names)) == len(names)


@cache
def widened_table():
    """One on which the factors act through the intervals alone."""
    for table in map(KINDS["smooth"].problem, range(10)):
        if (model := table.fit()).optimism_ > 1.05 and not model.readout_.forest:
            return table
    pytest.fail("no interval was widened")


@pytest.mark.parametrize("name", JOB.factors)
def test_a_rehearsal_answers_as_a_new_fit_would_when_a_factor_moves(name):
    table = widened_table()
    again = table.rehearse()
    before = again()[ALL_ROWS]
    with patch.object(factors, name, 0.01):
        rehearsed, solved = again()[ALL_ROWS], table.solve()[ALL_ROWS]
    np.testing.assert_allclose(rehearsed[:4], solved[:4], rtol=1e-12)
    assert (rehearsed.high < before.high).all()


def test_a_fitted_model_keeps_its_intervals_when_the_factors_move():
    table = widened_table()
    model = table.fit()
    before = model.predict_interval(table.X_new)
    with patch.multiple(factors, **dict.fromkeys(JOB.factors, 0.01)):
        np.testing.assert_array_equal(model.predict_interval(table.X_new), before)


@cache
def tables():
    """Open tables, the smallest first."""
    kinds = [kind for kind in JOB.kinds if not kind.sealed and kind.name != "real"]
    return sorted((k.problem(seed) for k in kinds for seed in range(4)), key=lambda t: len(t.y))


@pytest.mark.parametrize("name", SWITCHES)
def test_the_regressor_runs_without_each_part(name):
    switch = SWITCHES[name]
    table = next(filter(switch.concerns, tables()))
    with switch.off():
        # For a part of large tables alone, it is enough here that its name still exists.
        answers = (table if len(table.y) < 200 else tables()[0]).solve()
    assert all(np.isfinite(answer.estimate).all() for answer in answers.values())
