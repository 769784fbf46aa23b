"""The tests for copies keep their level on independent rows, and find copies."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from riesz.gaussian.repeats import gaps
from riesz.gaussian.repeats.families import Families
from riesz.gaussian.repeats.scatter import originals
from riesz.gaussian.significance import FALSE_ALARMS


def test_families_are_the_groups_of_pandas():
    rng = np.random.default_rng(0)
    labels, y = rng.integers(20, size=50), rng.normal(size=(50, 2))
    families, groups = Families.of(labels), pd.DataFrame(y).groupby(labels, sort=False)
    np.testing.assert_array_equal(families.rows, groups.head(1).index)
    np.testing.assert_allclose(families.means(y), groups.mean())
    np.testing.assert_allclose(families.totals(y[:, 0]), groups.sum()[0])


def test_points_on_a_line_seldom_have_enough_gaps(monkeypatch):
    monkeypatch.setattr(gaps, "FEWEST_WITH_WIDE_GAP", 2)
    tables = np.random.default_rng(0).random((300, 24, 1))
    alarms = sum(gaps.radius_of_copies(points) > 0 for points in tables)
    assert alarms <= stats.binom.isf(1e-3, len(tables), FALSE_ALARMS)


@pytest.mark.parametrize("repeated", [1, 2, 4, 12])
def test_a_few_replicates_are_kept_and_as_many_copies_are_not(repeated):
    rng, rows = np.random.default_rng(0), np.r_[:60, :repeated]
    x, curves = np.linspace(0, 1, 60)[rows], rng.normal(size=(200, len(rows), 1))
    alarms = sum(len(originals(x, y).rows) < len(x) for y in curves)
    assert alarms <= stats.binom.isf(1e-3, len(curves), FALSE_ALARMS)
    np.testing.assert_array_equal(originals(x, curves[0][rows]).positions, rows)
