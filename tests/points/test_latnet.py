"""LatNet Builder's styles of output, against SciPy's Sobol' points and the definitions."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import qmc

from riesz import InputError, kernels, rules
from riesz.points import formats

# Joe and Kuo's degree, inner coefficients and initial numbers, from the second coordinate.
JOE_AND_KUO = [(1, 0, "1"), (2, 1, "1 3"), (3, 1, "1 3 1"), (3, 2, "1 1 1"), (4, 1, "1 1 3 3")]


def header(title, dim, m, order=1):
    lines = ["# Merit: 5", title, f"{dim}    # s = {dim} dimensions"]
    if order > 1:
        lines.append(f"{order}    # Interlacing factor")
        lines.append(f"{dim * order}    # Number of components = interlacing factor x dimension")
    return [*lines, f"{m}    # k = {m},  n = 2^{m} = {2**m} points"]


def sobol_file(dim, order=1):
    rows = [numbers for *_, numbers in JOE_AND_KUO[: dim * order - 1]]
    return header("# Initial direction numbers m_{j,c} for Sobol points", dim, 6, order) + rows


def joe_and_kuo_file(dim, order=1):
    rows = [f"{j}  {s}  {a}  {m}" for j, (s, a, m) in enumerate(JOE_AND_KUO[: dim * order - 1], 2)]
    return header("# Parameters for Sobol points, in JK format", dim, 6, order) + rows


def polynomial_file(modulus, vector, order=1):
    title, m = "# Parameters for a polynomial lattice rule in base 2", modulus.bit_length() - 1
    lines = header(title, len(vector) // order, m, order)
    return [*lines, f"{modulus}   # polynomial modulus", *map(str, vector)]


@pytest.fixture
def read(tmp_path):
    def read(lines, ending="\n", **options):
        (tmp_path / "output.txt").write_bytes(ending.join(lines).encode())
        return rules.read(tmp_path / "output.txt", **options)

    return read


def as_set(points):
    """The points to 40 binary digits: riesz puts each in the middle of its cell of 2^−52."""
    return set(map(tuple, (np.floor(points * 2**40) / 2**40).tolist()))


def interlace(points, order, m):
    """Digit k of the r-th of `order` coordinates becomes digit (k − 1)·order + r."""
    return sum(
        np.floor(points[:, r - 1 :: order] * 2**k) % 2 / 2 ** ((k - 1) * order + r)
        for k in range(1, m + 1)
        for r in range(1, order + 1)
    )


@pytest.mark.parametrize("style", [sobol_file, joe_and_kuo_file])
@pytest.mark.parametrize(("dim", "order"), [(1, 1), (2, 1), (3, 1), (6, 1), (3, 2), (2, 3)])
def test_direction_numbers_give_scipys_points(read, style, dim, order):
    expected = interlace(qmc.Sobol(dim * order, scramble=False).random(64), order, 6)
    assert as_set(read(style(dim, order)).points) == as_set(expected)
    assert as_set(read(style(dim, order), "\r\n").points) == as_set(expected)


def test_a_file_may_bring_its_own_polynomials(read):
    lines = [*header("# Parameters for Sobol points, in JK format", 2, 6), "2 3 2 1 1 1"]
    assert as_set(read(lines).points) == as_set(qmc.Sobol(5, scramble=False).random(64)[:, [0, 4]])


def test_direction_numbers_with_no_size_take_n(read):
    lines = ["# Parameters m_{j,c} for Sobol points", "# 3 dimensions", "1", "1 3"]
    assert as_set(read(lines, n=16).points) == as_set(qmc.Sobol(3, scramble=False).random(16))
    with pytest.raises(InputError, match="their number as n"):
        read(lines)


@pytest.mark.parametrize(("modulus", "order"), [(0b10011, 1), (0b100101, 2), (0b1000000, 1)])
def test_polynomial_lattices_follow_their_definition(read, modulus, order):
    m, vector = modulus.bit_length() - 1, [1, 7, 11, 13]

    def coordinate(h, q):
        """The first m digits of h·q/p are the last m coefficients of the quotient of z^m·h·q."""
        rest = np.bitwise_xor.reduce([(h >> k & 1) * q << k + m for k in range(m)]).item()
        quotient = 0
        while (excess := rest.bit_length() - m - 1) >= 0:
            quotient, rest = quotient | 1 << excess, rest ^ modulus << excess
        return quotient % 2**m / 2**m

    points = np.array([[coordinate(h, q) for q in vector] for h in range(2**m)])
    found = read(polynomial_file(modulus, vector, order)).points
    assert as_set(found) == as_set(interlace(points, order, m))


def test_a_polynomial_lattice_is_the_net_that_latnet_builder_wrote(read, shared_data):
    net = rules.read(shared_data / "lattices" / "net_1024x10.txt", dim=3)
    lattice = read(polynomial_file(1033, [1, 800, 839]))
    np.testing.assert_array_equal(lattice.points, net.points)
    assert lattice.worst_case_error(kernels.Walsh()) == net.worst_case_error(kernels.Walsh())


def test_scrambled_and_interlaced_nets(read):
    title, digits = "# Parameters for a digital net in base 2", "2    # r = 2 binary output digits"
    original, scrambles, products = ["2 1", "2 3"], ["3 1", "2 1"], ["3 1", "2 3"]
    blocks = ["# Columns of original gen. matrices", *original, *scrambles, *products]
    scrambled = read([*header(title, 2, 2), digits, *blocks])
    assert as_set(4 * scrambled.points) == {(0, 0), (3, 2), (1, 3), (2, 1)}
    interlaced = read([*header(title, 1, 2, order=2), digits, *original])
    assert as_set(16 * interlaced.points) == {(0,), (0b1100,), (0b0111,), (0b1011,)}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (sobol_file(4)[:-1], "2 lines after its header, not 3"),
        ([*sobol_file(3)[:-1], "1 2"], "coordinate 3 needs 2 odd direction numbers"),
        ([*joe_and_kuo_file(2)[:-1], "2 1"], "no valid polynomial"),
        (polynomial_file(19, [1, 16]), "each component a lower one"),
        (["3", "10", "1", "1 3"], "direction numbers without their comments"),
        (["1", "1 1", "1 3 7"], "direction numbers without their comments"),
        (["10  // Number of columns"], "prints on the screen"),
    ],
)
def test_refusals_name_the_cause(read, lines, message):
    with pytest.raises(InputError, match=message):
        read(lines, n=4)


def test_a_lattice_may_be_wrapped_unevenly(read):
    assert read(["3", "64", "1", "19 29"]).generator.vector.tolist() == [1, 19, 29]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.sampled_from([sobol_file(2, 2), joe_and_kuo_file(3), polynomial_file(19, [1, 7], 2)]),
    st.integers(2, 7),
    st.lists(st.sampled_from([0, 1, 2, 3, 5, 33, 64, 2**70]), max_size=4),
)
def test_a_damaged_line_gives_points_or_a_clear_error(lines, place, numbers):
    lines, place = lines.copy(), min(place, len(lines) - 1)
    lines[place] = " ".join(map(str, numbers)) + " #" + lines[place].partition("#")[2]
    with contextlib.suppress(InputError):
        points = formats.parse("\n".join(lines), "file").points(0, 2)
        assert ((points >= 0) & (points <= 1)).all()
