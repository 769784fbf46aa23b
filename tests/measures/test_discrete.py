import pickle

import numpy as np
import pytest
from scipy import stats

import riesz
from riesz.kernels.polynomials import Polynomials
from riesz.measures import as_measure

FAMILIES = [
    (stats.poisson, (3,)),
    (stats.poisson, (1e7,)),
    (stats.randint, (-4, 10)),
    (stats.bernoulli, (0.3,)),
    (stats.rv_discrete(values=([-0.3, 0.2, 1.1, 4], [0.1, 0.2, 0.3, 0.4])), ()),
]
SHIFTS = [0.1, -0.7, 1 / 3, 1e9 + 0.1, *np.random.default_rng(0).normal(0, 10, 4)]


def as_saved(X):
    """The values after a trip through a spreadsheet."""
    return np.char.mod("%.15g", X).astype(float)


@pytest.mark.parametrize(("family", "shapes"), FAMILIES)
def test_a_shift_moves_the_atoms_and_changes_nothing_else(family, shapes):
    law, U = family(*shapes), np.r_[np.random.default_rng(1).random(60), 1e-7, 1 - 1e-7][:, None]
    plain, K = as_measure(law), law.ppf(U)
    for loc in SHIFTS:
        measure = as_measure(family(*shapes, loc=loc))
        X = measure.from_unit(U)
        assert np.array_equal(X, K + loc)
        for values in (X, as_saved(X)):
            assert measure.contains(values).all()
            assert np.array_equal(measure.to_unit(values), law.cdf(K) - law.pmf(K) / 2)
        assert not measure.contains(X + 0.01).any()
        assert (measure.all_atoms is None) == (plain.all_atoms is None)
        if plain.atoms:
            assert np.array_equal(measure.atoms[0], plain.atoms[0] + loc)
            assert np.array_equal(measure.atoms[1], plain.atoms[1])


@pytest.mark.parametrize(
    ("law", "mean"), [(stats.poisson(3, loc=0.1), 3.1), (stats.randint(0, 10, loc=0.1), 4.6)]
)
def test_the_mean_of_a_shifted_law(law, mean):
    result = riesz.integrate(lambda X: X[:, 0], law, rng=0)
    assert result.estimate == pytest.approx(mean, rel=2e-3)
    X = as_saved(law.ppf(np.random.default_rng(0).random((200, 1))))
    assert riesz.integrate_samples(X, X[:, 0], law).estimate == pytest.approx(mean, rel=2e-3)


def test_rare_atoms_are_known_to_be_left_out_however_far_the_shift():
    assert as_measure(stats.binom(100, 0.5, loc=1e9)).all_atoms is None


def test_rounded_values_count_as_their_atoms():
    measure = as_measure(stats.randint(0, 10, loc=1 / 3))
    basis = Polynomials(measure)
    T = basis.coordinates(as_saved(np.arange(9.0)[:, None] + 1 / 3))
    assert basis.unseen_mass(T) == pytest.approx(0.1)


def test_listed_probabilities_that_fall_short_of_one_still_end_at_the_last_value():
    measure = as_measure(stats.rv_discrete(values=([1, 2, 3], [0.333333] * 3)))
    assert measure.from_unit(np.array([[1 - 1e-9]])) == 3


def test_many_unequal_trials():
    p = np.linspace(0.01, 0.9, 200)
    measure = pickle.loads(pickle.dumps(as_measure(stats.poisson_binom(p))))
    counts, masses = measure.all_atoms
    np.testing.assert_allclose(masses, stats.poisson_binom.pmf(counts, p), rtol=1e-10)
    assert measure.from_unit(np.array([[0.5]])) == round(p.sum())
