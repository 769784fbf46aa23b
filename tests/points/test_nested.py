import numpy as np
import pytest
from scipy import special

from riesz.points.nested import kronrod_levels, leja_levels


def jacobi(beside):
    return np.diag(beside, 1) + np.diag(beside, -1)


K = np.arange(1, 64)
LEGENDRE, HERMITE = jacobi(K / np.sqrt(4 * K**2 - 1)), jacobi(np.sqrt(K))


@pytest.mark.parametrize(("level", "degree"), [(1, 5), (2, 11), (3, 23), (4, 47)])
def test_uniform_levels_have_pattersons_degrees(level, degree):
    nodes = np.concatenate(kronrod_levels(LEGENDRE, -1, 1, 32)[: level + 1])
    table, means = np.polynomial.legendre.legvander(nodes, degree).T, np.eye(degree + 1)[0]
    weights = np.linalg.solve(table[: len(nodes)], means[: len(nodes)])
    assert len(nodes) == 2 ** (level + 1) - 1
    assert weights.min() > 0
    np.testing.assert_allclose(table @ weights, means, atol=1e-11)


def test_normal_levels_start_with_gauss_and_keep_to_their_range():
    within = kronrod_levels(HERMITE, -4.2, 4.2, 32)
    assert list(map(len, within)) == [1, 2, 6]
    gauss = special.roots_hermitenorm(3)[0]
    np.testing.assert_allclose(np.sort(np.concatenate(within[:2])), gauss, atol=1e-14)
    assert list(map(len, kronrod_levels(HERMITE, -7, 7, 32))) == [1, 2, 6, 10]


def test_leja_levels_start_at_the_mode_and_take_each_atom_once():
    atoms, masses = np.arange(6.0), np.array([0.1, 0.5, 0.2, 0.1, 0.1 - 1e-9, 1e-9])
    levels = leja_levels([], atoms, masses, 32)
    assert list(map(len, levels)) == [1, 2, 3]
    assert (levels[0][0], levels[-1][-1]) == (1, 5)
    assert sorted(np.concatenate(levels)) == list(atoms)
