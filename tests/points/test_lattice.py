import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riesz import InputError, kernels, rules
from riesz.points.lattice import Lattice
from riesz.points.stock import stock_lattice


def merit(vector, n, importance):
    """The squared worst-case error at order 1, straight from its definition."""
    x = np.outer(np.arange(n), np.asarray(vector) % n) % n / n
    return (1 + importance * 2 * np.pi**2 * (x * x - x + 1 / 6)).prod(axis=1).mean() - 1


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from([1, 2, 97, 1000, 1024, 4099]), st.integers(1, 90), st.data())
def test_any_range_gives_the_points_of_the_definition(n, dim, data):
    start = data.draw(st.integers(0, n))
    stop = data.draw(st.integers(start, n))
    rng = np.random.default_rng(n)
    lattice = Lattice(rng.integers(n, size=dim), n).shifted(rng)
    width = n.bit_length() - 1
    order = [int(f"{i:0{width}b}"[::-1], 2) if n == 2**width else i for i in range(start, stop)]
    expected = (np.outer(order, lattice.vector) % n / n + lattice.shift) % 1
    points = lattice.points(start, stop)
    np.testing.assert_allclose(points, expected, atol=1e-15, rtol=0)
    np.testing.assert_array_equal(points, lattice.points(0, n)[start:stop])
    assert ((points > 0) & (points < 1)).all()


def test_the_tent_folds_the_shifted_points_and_speeds_up_a_function_that_is_not_periodic():
    plain, folded = (rules.lattice(4096, 2, tent=tent, rng=1) for tent in (False, True))
    np.testing.assert_allclose(folded.points, 1 - np.abs(2 * plain.points - 1), atol=1e-15)
    errors = [abs(rule(lambda x: np.exp(x.sum(1))) - (math.e - 1) ** 2) for rule in (plain, folded)]
    assert errors[1] < errors[0] / 20


@pytest.mark.parametrize("n", [8, 31, 64, 101, 256, 257])
def test_each_component_is_the_best_unused_one(n):
    importance = 0.8 ** np.arange(5)
    vector = rules.lattice(n, 5, importance=importance).generator.vector.tolist()
    units = [z for z in range(1, n // 2 + 1) if math.gcd(z, n) == 1]
    for j in range(1, min(5, len(units))):
        options = [[*vector[:j], z] for z in units if z not in vector[:j]]
        best = min(merit(option, n, importance[: j + 1]) for option in options)
        assert merit(vector[: j + 1], n, importance[: j + 1]) == pytest.approx(best, rel=1e-10)


def test_the_search_matches_latnet_builder():
    rule = rules.lattice(2**16, 10, importance=0.1)
    assert merit(rule.generator.vector, 2**16, 0.1) <= 1.1 * 2.66627e-5


def test_the_search_keeps_its_rate_where_float64_cannot_tell_candidates_apart():
    kernel = kernels.Korobov(3)
    errors = [rules.lattice(n, 2, smoothness=3).worst_case_error(kernel) for n in (2**8, 2**14)]
    assert errors[1] < errors[0] * 64**-2.8


def test_the_search_survives_products_that_overflow():
    vector = rules.lattice(4096, 700).generator.vector
    assert len(set(vector)) == 700


def test_an_extensible_lattice_is_good_at_every_size():
    rule = rules.lattice(2**13, 6, importance=0.1, extensible=True, shift=False)
    for n in 2 ** np.arange(5, 14):
        best = merit(rules.lattice(n, 6, importance=0.1).generator.vector, n, 0.1)
        first = rules.Rule(rule.points[:n], np.full(n, 1 / n), rule.over)
        assert first.worst_case_error(kernels.Korobov(1, 0.1)) ** 2 < 2 * best


def test_the_stock_lattice_is_near_the_best_and_the_same_in_any_dimension():
    importance, vector = 0.3 / np.arange(1, 21), stock_lattice(20).vector
    for n in 2**8, 2**11, 2**14:
        best = rules.lattice(n, 20, importance=importance).generator.vector
        assert merit(vector, n, importance) < 1.6 * merit(best, n, importance)
    wide = stock_lattice(3000).vector
    assert (wide[:20] == vector).all()
    assert (wide % 2 == 1).all()


@pytest.mark.parametrize(
    ("n", "options", "message"),
    [
        (1000, {}, "1009 or 1024"),
        (101, {"extensible": True}, "power of two"),
        (0, {}, "n must"),
        (2**40, {}, "limit"),
        (64, {"smoothness": 0.5}, "above 0.5"),
        (64, {"importance": [1, 2]}, "importance has 2"),
    ],
)
def test_bad_requests_are_named(n, options, message):
    with pytest.raises(InputError, match=message):
        rules.lattice(n, 3, **options)
