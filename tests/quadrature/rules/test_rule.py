import contextlib
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from scipy.spatial.distance import pdist

import riesz
from riesz import Box, InputError, Normal, Rule, Sphere, Uniform, kernels, rules
from riesz.points import formats


def test_a_rule_sums_any_output_and_keeps_its_points():
    rule = Rule([[1.0], [2.0]], [0.25, 0.75], Uniform(1, 2))

    def f(x):
        x *= 2
        return np.stack([x, 1j * x], axis=1)

    np.testing.assert_array_equal(rule(f), [[3.5], [3.5j]])
    assert rule(lambda x: x[:, 0] > 1) == 0.75
    assert rule.sum_of_squared_weights == 0.625


@pytest.mark.parametrize("shape", [(3000, 2), (300, 30)])
def test_the_separation_radius_is_the_least_distance(shape):
    rule = rules.monte_carlo(shape[0], Normal(np.zeros(shape[1]), 1), rng=0)
    assert rule.separation_radius == pytest.approx(pdist(rule.points).min())
    assert Rule([1, 1, 2], [1, 1, 1], Box(0, 3)).separation_radius == 0
    assert Rule([1], [1], Box(0, 3)).separation_radius == math.inf


@pytest.mark.parametrize(
    ("over", "f", "expected"),
    [
        (Box([0, 2], [3, 0]), lambda x: x[:, 0], -9),
        (Box([0, -np.inf], np.inf), lambda x: np.exp(-(x**2).sum(1)), np.pi / 2),
        ([stats.gamma(3), stats.poisson(2)], lambda x: x.prod(1), 6),
        (Sphere(3), lambda x: x[:, 0] ** 2, 1 / 3),
    ],
)
def test_a_rule_is_carried_to_a_measure(over, f, expected):
    assert rules.digital_net(2**13, 2, rng=0).to(over)(f) == pytest.approx(expected, rel=2e-3)


def test_the_origin_does_not_swamp_a_carried_rule():
    for rule in rules.lattice(1024, 1, shift=False), rules.digital_net(1024, 1, scramble="none"):
        assert rule.to(stats.t(3))(lambda x: x[:, 0]) == pytest.approx(0, abs=0.02)
        mean = rule.to(Normal(0, 1))(lambda x: np.exp(-x[:, 0]))
        assert mean == pytest.approx(np.exp(0.5), rel=0.02)


@pytest.mark.parametrize(
    ("dim", "expected", "rtol"), [(3, 2.168309102165481, 1e-4), (25, -1356914.0979, 1e-3)]
)
def test_keisters_integral(dim, expected, rtol):
    assert np.pi ** (dim / 2) * special.hyp1f1(dim / 2, 0.5, -0.25) == pytest.approx(
        expected, 1e-10
    )
    rule = rules.digital_net(2**16, dim, rng=0).to(Normal(np.zeros(dim), 0.5))
    estimate = np.pi ** (dim / 2) * rule(lambda x: np.cos(np.linalg.norm(x, axis=1)))
    assert estimate == pytest.approx(expected, rel=rtol)


def test_the_geometric_asian_call():
    t = np.arange(1, 11) / 10
    paths = Normal(np.log(100) + (0.06 - 0.03 - 0.02) * t, 0.04 * np.minimum.outer(t, t))
    rule = rules.lattice(2**16, 10, importance=0.5 ** np.arange(10), tent=True, rng=0).to(paths)
    price = np.exp(-0.06) * rule(lambda x: np.maximum(np.exp(x.mean(axis=1)) - 100, 0))
    assert price == pytest.approx(5.3425606635, rel=2e-4)


def test_the_borehole_flow():
    ends = [(63070, 115600), (990, 1110), (63.1, 116), (700, 820), (1120, 1680), (9855, 12045)]
    laws = [stats.norm(0.1, 0.0161812), stats.lognorm(1.0056, scale=np.exp(7.71))]
    laws += [Uniform(*pair) for pair in ends]

    def flow(x):
        rw, r, tu, hu, tl, hl, length, kw = x.T
        log = np.log(r / rw)
        return (
            2
            * np.pi
            * tu
            * (hu - hl)
            / (log * (1 + 2 * length * tu / (log * rw**2 * kw) + tu / tl))
        )

    assert rules.digital_net(2**16, 8, rng=0).to(laws)(flow) == pytest.approx(73.739, abs=2e-3)


def test_irradiance_from_a_sky_on_the_sphere():
    def lit(direction):
        return 4 * np.pi * (1 + 2 * direction[:, 2]) / 3 * np.maximum(direction[:, 2], 0)

    results = [riesz.integrate(lit, Sphere(), rtol=1e-4, rng=seed) for seed in range(12)]
    # True 95% intervals miss three times or more in 2% of such dozens.
    assert sum(abs(found.estimate - 7 * np.pi / 9) > found.error for found in results) <= 2


RULES = {
    "lattice": lambda: rules.lattice(64, 3, rng=0),
    "tent": lambda: rules.lattice(61, 2, tent=True, rng=0),
    "unshifted": lambda: rules.lattice(2, 2, shift=False),
    "net": lambda: rules.digital_net(32, 2, order=2, rng=0),
    "two points": lambda: rules.digital_net(2, 2, rng=0),
    "one point": lambda: rules.digital_net(1, 3, rng=0),
    "nested": lambda: rules.digital_net(8, 1, scramble="nested", rng=0),
    "weighted": lambda: rules.bach(9, kernels.Gaussian(), Uniform([0, 0], 1), rng=0),
}


@pytest.mark.parametrize("name", ["rule.txt", "rule.csv", "rule.txt.gz"])
@pytest.mark.parametrize("make", RULES.values(), ids=RULES)
def test_files_and_pickles_give_the_same_rule(make, name, tmp_path):
    rule = make()
    rule.write(tmp_path / name)
    for copy in rules.read(tmp_path / name), pickle.loads(pickle.dumps(rule)):
        np.testing.assert_array_equal(copy.points, rule.points)
        np.testing.assert_array_equal(copy.weights, rule.weights)
        assert copy.worst_case_error(kernels.Korobov()) == pytest.approx(
            rule.worst_case_error(kernels.Korobov())
        )


def test_a_table_outside_the_cube_needs_its_measure_to_be_judged(tmp_path):
    rule, path, kernel = (
        rules.monte_carlo(9, Normal(0, 1), rng=0),
        tmp_path / "r.csv",
        kernels.Gaussian(),
    )
    rule.write(path)
    assert rules.read(path, over=rule.over).worst_case_error(kernel) == rule.worst_case_error(
        kernel
    )
    with pytest.raises(InputError, match="over="):
        rules.read(path).worst_case_error(kernel)


def test_files_have_qmcpys_layout(tmp_path):
    def numbers(rule):
        rule.write(tmp_path / "file.txt")
        lines = (tmp_path / "file.txt").read_text().splitlines()
        return [[int(v) for v in line.split("#")[0].split()] for line in lines if line[0] != "#"]

    assert numbers(rules.lattice(256, 2, importance=0.7)) == [[2], [256], [1], [75]]
    net = numbers(rules.digital_net(4, 2, scramble="none"))
    assert net == [[2], [2], [4], [52], [2**51, 2**50], [2**51, 3 * 2**50]]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.integers(0, 4) | st.just(2**70), max_size=2), max_size=7),
    st.text("1.-e ", max_size=4),
)
def test_the_parser_gives_points_or_a_clear_error(rows, shift):
    text = f"# shift: {shift}\n" + "\n".join(" ".join(map(str, row)) for row in rows)
    with contextlib.suppress(InputError):
        points = formats.parse(text, "file").points(0, 1)
        assert ((points >= 0) & (points <= 1)).all()


@pytest.mark.parametrize(
    "text",
    [
        "3\n64\n1 19 29\n",
        "3,\n64,\n1,\n19,\n29,\n",
        "3.0e+00\n6.4e+01\n1.0e+00\n1.9e+01\n2.9e+01\n",
        "1 1\n2 83\n3 157\n",
        "1\n19\n29\n",
        "# no # tent transform\n1, 19, 29",
    ],
)
def test_lattices_as_people_save_them(text, tmp_path):
    (tmp_path / "saved").write_text(text)
    points = rules.read(tmp_path / "saved", n=64).points
    expected = np.arange(64)[:, None] * [1, 19, 29] % 64 / 64
    np.testing.assert_array_equal(points[np.argsort(points[:, 0])], expected)


def test_a_numbered_vector_is_not_taken_for_a_net(tmp_path):
    (tmp_path / "saved").write_text("1 1\n2 3\n3 5\n4 7\n")
    with pytest.raises(InputError, match="Pass n"):
        rules.read(tmp_path / "saved")


@pytest.mark.parametrize(
    "text",
    [
        "# Gauss\nx,weight\n0.21,0.5\n0.79,0.5\n",
        ",x,weight\n0,0.21,0.5\n1,0.79,0.5\n",
        "# x weight\n2.1e-01 5.0e-01\n7.9e-01 5.0e-01\n",
    ],
    ids=["with a title", "from pandas", "from numpy"],
)
def test_tables_that_other_programs_write(tmp_path, text):
    (tmp_path / "saved").write_text(text)
    assert rules.read(tmp_path / "saved").points.tolist() == [[0.21], [0.79]]


def test_a_cut_file_is_refused(tmp_path):
    (tmp_path / "cut.txt").write_text("3\n64\n1\n19\n")
    with pytest.raises(InputError, match="complete"):
        rules.read(tmp_path / "cut.txt")
    with pytest.raises(InputError, match="Cannot read"):
        rules.read(tmp_path / "absent.txt")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Rule([1, 2], [1], Box(0, 1)), "weights has shape"),
        (lambda: Rule([[1, 2]], [1], Box(0, 1)), "column for each"),
        (lambda: Rule([np.nan], [1], Box(0, 1)), "NaN"),
        (lambda: rules.lattice(8, 2)(lambda x: x[0]), r"shape \(2,\)"),
        (lambda: rules.lattice(8, 2)(lambda x: x[:, 0] * np.nan), "NaN at row 0"),
        (lambda: rules.lattice(8, 3).to(Sphere(3)), "dim=2"),
        (lambda: rules.monte_carlo(8, Normal(0, 1)).to(Normal(0, 1)), "unit cube"),
        (lambda: rules.lattice(8, 2).worst_case_error("korobov"), "kernel must"),
        (lambda: rules.lattice(8, 900).worst_case_error(kernels.Korobov()), "overflows"),
        (lambda: rules.digital_net(2**32, 999).points, "GB"),
        (lambda: rules.lattice(8, 2, shift=[0.1, 0.2]), "True or False"),
        (lambda: riesz.compress([1, 2, 99], 2, kernel=kernels.Polynomial(300)), "overflows"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
