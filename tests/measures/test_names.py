"""Inputs given as a dict of laws."""

import pytest
from scipy import stats

import riesz
from riesz.measures import as_measure


def test_columns_follow_the_order_of_the_dict():
    laws = {"width": stats.uniform(10, 2), "load": stats.norm(3, 1), "cracks": stats.poisson(2)}
    assert as_measure(laws).names == ("width", "load", "cracks")
    assert as_measure(laws).describe() == as_measure(list(laws.values())).describe()
    result = riesz.integrate(lambda X: X, laws, rtol=1e-3, rng=0)
    assert result.estimate == pytest.approx([11, 3, 2], rel=3e-3)


def test_a_measure_in_a_dict_is_left_unnamed():
    law = riesz.Box(0, 1)
    assert as_measure({"x": law}).names == ("x",)
    assert law.names is None


def test_a_bad_law_is_named_by_its_key():
    with pytest.raises(riesz.InputError, match=r"over\['load'\] must be a measure"):
        as_measure({"width": stats.norm(), "load": 3})
