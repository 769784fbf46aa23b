import numpy as np
import pytest

from riesz import InputError, rules, theory


@pytest.mark.parametrize("scramble", ["none", "shift", "linear", "nested"])
def test_every_dyadic_box_holds_one_point(scramble):
    x, y = rules.digital_net(256, 2, scramble=scramble, rng=0).points.T
    for k in range(9):
        assert len(set(zip(x * 2**k // 1, y * 2 ** (8 - k) // 1, strict=True))) == 256


@pytest.mark.parametrize("scramble", ["shift", "linear", "nested"])
def test_a_longer_net_starts_with_the_shorter(scramble):
    short, long = (rules.digital_net(n, 3, order=2, scramble=scramble, rng=4) for n in (16, 64))
    np.testing.assert_array_equal(short.points, long.points[:16])


def test_the_nested_scramble_has_owens_variance():
    # On a line it is stratified sampling: the mean of x has variance 1 / (12 n³). A digital shift
    # has n times that. With 1,000 normal runs, the ratio is within 15% in all but 0.1% of trials.
    means = [rules.digital_net(16, 1, scramble="nested", rng=i).points.mean() for i in range(1000)]
    errors = (np.array(means) - 0.5) * np.sqrt(12 * 16**3)
    assert np.mean(errors**2) == pytest.approx(1, abs=0.15)
    assert np.mean(errors**4) < 4  # A linear scramble has the same variance, and long tails.


@pytest.mark.parametrize("order", [2, 3, 5])
def test_interlacing_takes_digits_in_turn(order):
    source = rules.digital_net(8, 2 * order, scramble="nested", rng=0).points
    result = rules.digital_net(8, 2, order=order, scramble="nested", rng=0).points
    for parts, merged in zip(source.reshape(-1, order), result.ravel(), strict=True):
        digits = zip(*(f"{int(part * 2**52):052b}" for part in parts), strict=True)
        assert f"{int(merged * 2**52):052b}" == "".join(map("".join, digits))[:52]


@pytest.mark.parametrize(
    ("order", "scramble"), [(1, "nested"), (2, "nested"), (3, "nested"), (2, "shift")]
)
def test_higher_orders_converge_faster(order, scramble):
    def error(n, rng):
        rule = rules.digital_net(n, 1, order=order, scramble=scramble, rng=rng)
        return rule(lambda x: x[:, 0] * np.exp(x[:, 0])) - 1

    slope = theory.convergence_study(error, 2 ** np.arange(5, 12), repeats=15).slope
    assert slope == pytest.approx(-order - 0.5 * (scramble == "nested"), abs=0.35)


@pytest.mark.parametrize(
    ("n", "options", "message"),
    [(100, {}, "128"), (8, {"order": 9}, "order"), (8, {"scramble": "owen"}, "nested")],
)
def test_bad_requests_are_named(n, options, message):
    with pytest.raises(InputError, match=message):
        rules.digital_net(n, 2, **options)


def test_a_nested_scramble_is_the_same_in_any_tiles(monkeypatch):
    def generator():
        return rules.digital_net(256, 2, order=2, scramble="nested", rng=0).generator

    whole = generator().coordinates(0, 256)
    monkeypatch.setattr("riesz.points.nets._TILE", 7)
    np.testing.assert_array_equal(generator().coordinates(5, 200), whole[:, 5:200])
