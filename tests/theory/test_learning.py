import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from examples.learning_rates import study
from riesz import InputError, theory

# Over seeds the slopes scatter by about 0.015, and sizes this small bias them by up to 0.02.
TOLERANCE = 0.055


def test_one_level_gives_the_minimax_rate_in_both_errors():
    reconstruction, prediction = study(0.5, "iterated_tikhonov")
    assert -reconstruction.slope == pytest.approx(0.2, abs=TOLERANCE)
    assert -prediction.slope == pytest.approx(0.4, abs=TOLERANCE)


def test_tikhonov_saturates_and_cutoff_does_not():
    tikhonov, cutoff = study(3, "tikhonov")[0], study(3, "cutoff")[0]
    assert -tikhonov.slope == pytest.approx(2 / 7, abs=TOLERANCE)
    assert 0.4 - TOLERANCE < -cutoff.slope < 0.55  # whole components make it scatter upwards


@pytest.mark.parametrize(("source", "rate"), [(0.5, 0.2), (1.5, 1 / 3)])
def test_lepskii_adapts_to_unknown_smoothness(source, rate):
    adaptive = study(source, "iterated_tikhonov", rule="lepskii", repeats=2)[0]
    informed = study(source, "iterated_tikhonov")[0]
    assert (adaptive.errors < 2 * informed.errors).all()
    assert -adaptive.slope == pytest.approx(rate, abs=2 * TOLERANCE)  # from two draws, not twenty


def test_the_prediction_error_saturates_earlier():
    assert theory.learning_rate(2, 3, norm=0.5, filter="tikhonov") == pytest.approx(0.4)
    assert theory.learning_rate(2, 3, norm=0.5) == pytest.approx(7 / 15)


@given(st.lists(st.floats(1e-6, 1), min_size=1), st.floats(0, 3), st.floats(1, 1e6))
@settings(max_examples=40, deadline=None, derandomize=True)
def test_the_level_of_an_irregular_spectrum_is_the_generalised_inverse(eigenvalues, source, n):
    def growth(t):
        count = np.sum(np.array(eigenvalues) >= t)
        return t ** (2 * source + 1) / count if count else np.inf

    level = theory.a_priori_regularization(n, eigenvalues, source, noise=0.5, radius=2)
    assert growth(level * (1 - 1e-9)) <= 1 / (16 * n) < growth(level * (1 + 1e-9))


def test_effective_dimension_matches_its_closed_form():
    levels = np.array([0.1, 0.01])
    exact = (np.pi / np.sqrt(levels) / np.tanh(np.pi / np.sqrt(levels)) - 1) / 2
    found = theory.effective_dimension(1 / np.arange(1, 200_000) ** 2, levels)
    np.testing.assert_allclose(found, exact, rtol=1e-4)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: theory.learning_rate(1, 1), "exceed 1"),
        (lambda: theory.learning_rate(2, 1, norm=1), "between 0"),
        (lambda: theory.a_priori_regularization(0, 2, 1), "n must be"),
        (lambda: theory.effective_dimension([1, -1], 1), "none negative"),
        (lambda: theory.effective_dimension([1], 0), "must be positive"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(InputError, match=words):
        call()
