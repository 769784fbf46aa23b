"""A new surrogate, and the example noise model and factorization, each in an integral."""

import numpy as np
import pytest
from scipy import optimize

import riesz
from riesz.gaussian import hyperparameters
from riesz.gaussian.factorizations import choice
from riesz.kernels.polynomials import Polynomials
from riesz.points.sobol import sobol
from riesz.surrogates import kernel, process, selection
from riesz.surrogates.design import Design
from tests.gaussian.autoregressive import Autoregressive
from tests.gaussian.implicit_qr import ImplicitQR
from tests.surrogates import fourier

SQUARE = riesz.Uniform([0, 0], 1)
SMOOTH_MEAN = 1.3179021514544038  # Ei(1) − γ


def smooth(x):
    return np.exp(x[:, 0] * x[:, 1])


def waves(x):
    return 3 + np.cos(22 * np.pi * x[:, 0]) + np.sin(18 * np.pi * x[:, 1] + 1)


def uneven_and_correlated(count):
    """Every third run is a hundred times as noisy."""
    return Autoregressive(np.arange(count), 0.4, np.resize([1, 1, 1e-4], count))


@pytest.fixture
def only_the_kernel(monkeypatch):
    monkeypatch.setattr(selection, "FAMILIES", [kernel.FAMILY])


def test_a_new_surrogate_is_chosen_where_it_suits(monkeypatch):
    monkeypatch.setattr(selection, "FAMILIES", [*selection.FAMILIES, fourier.FAMILY])
    result = riesz.integrate(waves, SQUARE, rtol=1e-9, rng=0)
    assert (result.method, result.n_evals <= 256) == ("fourier", True)
    assert abs(result.estimate - 3) <= result.error
    assert riesz.integrate(smooth, SQUARE, rtol=1e-6, rng=0).method != "fourier"


def test_a_new_surrogate_is_frozen_as_a_control_variate(monkeypatch):
    monkeypatch.setattr(selection, "FAMILIES", [fourier.FAMILY])
    X = np.random.default_rng(0).random((2000, 2))
    result = riesz.integrate_samples(X, waves(X) + X.prod(1) / 100, SQUARE)
    assert abs(result.estimate - 3.0025) <= result.error < 1e-3  # the mean's bar is 0.05


@pytest.mark.usefixtures("only_the_kernel")
def test_the_true_noise_model_gives_a_better_integral(monkeypatch):
    def errors():
        for seed in range(4):
            draws = np.random.default_rng(seed).normal(size=64)
            noise = 3e-3 * np.linalg.cholesky(uneven_and_correlated(64).covariance) @ draws
            X = sobol(2, seed).points(0, 64)
            result = riesz.integrate_samples(X, smooth(X) + noise, SQUARE)
            yield result.estimate - SMOOTH_MEAN, result.error

    white = np.array(list(errors()))
    monkeypatch.setattr(process, "noise_model", uneven_and_correlated)
    true = np.array(list(errors()))
    assert (np.abs(true[:, 0]) <= true[:, 1]).all()
    assert (np.linalg.norm(true, axis=0) < np.linalg.norm(white, axis=0) / [10, 2]).all()


def test_the_spectrum_is_learned_with_the_right_gradient_under_that_noise(monkeypatch):
    gaps = []

    def minimize(objective, start, **options):
        point = start + np.random.default_rng(0).normal(size=len(start))
        gradient = objective(point)[1]
        differences = optimize.approx_fprime(point, lambda x: objective(x)[0], 1e-5)
        gaps.append(np.abs(gradient - differences).max() / np.abs(gradient).max())
        return optimize.OptimizeResult(x=start, fun=0.0)

    monkeypatch.setattr(process, "noise_model", uneven_and_correlated)
    monkeypatch.setattr(hyperparameters, "minimize", minimize)
    X, polynomials = np.random.default_rng(0).random((30, 2)), Polynomials(SQUARE)
    kernel.fit(Design(polynomials, polynomials.coordinates(X)), smooth(X)[None], None)
    assert gaps[0] < 1e-3


@pytest.mark.usefixtures("only_the_kernel")
def test_the_example_factorization_gives_the_same_integral(monkeypatch):
    def run():
        X = sobol(2, 0).points(0, 64)
        return riesz.integrate_samples(X, X.max(1), SQUARE)

    usual, made = run(), []

    class Counted(ImplicitQR):
        def __init__(self, model, request):
            super().__init__(model, request)
            made.append(len(model))

    monkeypatch.setattr(choice, "FACTORIZATIONS", [Counted])
    found = run()
    assert set(made) == {32, 64}
    assert found.method == usual.method == "kernel"
    assert found.estimate == pytest.approx(usual.estimate, abs=1e-3 * usual.error)
    assert found.error == pytest.approx(usual.error, rel=1e-3)
